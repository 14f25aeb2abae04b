"""Fills the cache of machine code from a process on each core, since one process can compile on only one.

Run as a program, this is one of them.
"""

import gc
import os
import subprocess
import sys
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from importlib import import_module
from typing import BinaryIO

from agogic.system.processes import usable_cores

_MOST_COMPILERS = 8  # each takes 200 MB, and more would only wait for the longest kernel
_NAME_BYTES = 96  # they all read one pipe, so each name is padded to be taken by one read


def compile_kernels(names: Sequence[str]) -> None:
    """Takes them as `module:name`, in the order to begin them. Any that fails is left to its caller."""
    program = os.path.basename(sys.executable or "").lower()
    if getattr(sys, "frozen", False) or not program.startswith("python"):
        return  # it is a program with Python inside, such as a DAW, and must not be started again
    reading, writing = os.pipe()
    with ExitStack() as stack, suppress(OSError):
        with open(writing, "wb") as queue, open(reading, "rb") as shared:
            compilers = []
            for _ in range(min(usable_cores(), len(names), _MOST_COMPILERS)):
                compilers.append(compiler := stack.enter_context(_start_compiler(shared)))
                stack.callback(compiler.kill)
            queue.write(b"".join(name.encode().ljust(_NAME_BYTES) for name in names))
        for compiler in compilers:
            compiler.wait()


def _start_compiler(queue: BinaryIO) -> subprocess.Popen[bytes]:
    # The daemon's threads would not survive a fork, and multiprocessing would run the user's script again.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", __name__],
        stdin=queue,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),  # on Windows, the plug-in's daemon has none
    )


def _compile_from_queue() -> None:
    gc.disable()  # it would take a sixth of the time, and the process is short
    while name := os.read(sys.stdin.fileno(), _NAME_BYTES).decode().strip():
        module, _, function = name.partition(":")
        getattr(import_module(module), function).build()
        print(name, flush=True)  # fails, and so ends this process, if its parent has gone
    os._exit(0)  # taking numba apart would keep the parent waiting


if __name__ == "__main__":
    _compile_from_queue()
