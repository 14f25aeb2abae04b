"""Starts a child that has work to finish when the user stops its parent."""

import subprocess
import sys
from typing import Any


def apart_from_terminal() -> dict[str, Any]:
    """Arguments for Popen, with which neither Ctrl-C nor closing the terminal reaches the child."""
    if sys.platform == "win32":
        # Both go to every process of a console, so it gets a console of its own, with no window.
        return {"creationflags": subprocess.CREATE_NO_WINDOW}
    return {"start_new_session": True}
