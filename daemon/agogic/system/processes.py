"""What it takes to start child processes."""

import os
import subprocess
import sys
from typing import Any


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def apart_from_terminal() -> dict[str, Any]:
    """Arguments for Popen, with which neither Ctrl-C nor closing the terminal reaches the child."""
    if sys.platform == "win32":
        # Both go to every process of a console, so it gets a console of its own, with no window.
        return {"creationflags": subprocess.CREATE_NO_WINDOW}
    return {"start_new_session": True}
