"""Lets a process clean up before a signal ends it."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# Ctrl-C needs no help: Python raises KeyboardInterrupt for it.
_ENDING = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)]


@contextmanager
def unwinding_on_termination() -> Iterator[None]:
    """A signal that would end the process at once first unwinds the block, and then ends it."""
    caught: list[int] = []

    def unwind(number: int, frame: object) -> None:
        if not caught:  # a second signal must not cut the cleaning short
            caught.append(number)
            raise SystemExit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in _ENDING if is_main and signal.getsignal(number) == signal.SIG_DFL]
    try:
        for number in taken:
            signal.signal(number, unwind)
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)
        if caught:
            signal.raise_signal(caught[0])
