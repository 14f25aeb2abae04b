"""The whole speed suite, as one table: python benchmarks/run.py [FOLDER OF MIDI FILES]

It needs the environment that tests/run sets up, and a machine that is otherwise idle.
"""

import subprocess
import sys
from pathlib import Path

from figures import print_figures

_HEADER_LINES = 2


def main() -> None:
    print_figures([])
    # Each in a process of its own, so that none inherits another's heap, threads or priority.
    for name in ("files", "interfaces", "features", "engine", "serving", "timing", "steering", "plugin"):
        command = [
            sys.executable,
            Path(__file__).with_name(f"{name}.py"),
            *(sys.argv[1:] if name == "files" else ()),
        ]
        table = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
        print(*table.splitlines()[_HEADER_LINES:], sep="\n", flush=True)


if __name__ == "__main__":
    main()
