"""Shares work among processes that end with their parent, and clean up when they do."""

import multiprocessing
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from typing import Any, TypeVar

from agogic.errors import AgogicError
from agogic.system.processes import usable_cores
from agogic.system.signals import unwinding_on_termination

Item = TypeVar("Item")
Result = TypeVar("Result")

# A forked worker starts with all that its parent has loaded. macOS's libraries do not survive a fork.
START_METHOD = "fork" if sys.platform == "linux" else "spawn"
_MOST_WORKERS = 60  # Windows waits on no more handles at once
_DIED = "a worker process died, perhaps for lack of memory; close other programs, or render with --jobs 1"
_WORTH_A_WORKER_S = {"fork": 0.07, "spawn": 2.0}  # about twice what it takes to start one


def worthwhile_workers(work_s: float) -> int:
    """How many to start for work that would take one core about that long."""
    return min(usable_cores(), int(work_s // _WORTH_A_WORKER_S[START_METHOD]))


@contextmanager
def in_workers(
    work: Callable[[Item], Result], items: Sequence[Item], count: int
) -> Iterator[Iterator[Result]]:
    """Yields the results, in the order of `items`. Leaving the block stops every worker and waits for it.

    The standard pools either wait for running work or kill it outright, which on Windows leaves its
    scratch files and child processes behind.
    """
    context: Any = multiprocessing.get_context(START_METHOD)
    workers = []
    # Ctrl-C reaches the workers too. They inherit this, and leave it to their parent.
    on_interrupt = signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        for _ in range(min(count, _MOST_WORKERS)):
            (ours, theirs), (stopped, stop) = context.Pipe(), context.Pipe(duplex=False)
            process = context.Process(target=_serve, args=(work, theirs, stopped), daemon=True)
            process.start()
            theirs.close()
            stopped.close()
            workers.append((process, ours, stop))
    finally:
        signal.signal(signal.SIGINT, on_interrupt)
    with unwinding_on_termination():
        try:
            yield _results([ours for _, ours, _ in workers], items)
        finally:
            for _, _, stop in workers:
                with suppress(OSError):
                    stop.send(None)
            for process, _, _ in workers:
                process.join()


def _results(idle: list[Any], items: Sequence[Any]) -> Iterator[Any]:
    waiting = list(enumerate(items))[::-1]
    busy: dict[Any, int] = {}
    done: dict[int, Any] = {}
    for index in range(len(items)):
        while index not in done:
            try:
                while idle and waiting:
                    connection = idle.pop()
                    busy[connection], item = waiting.pop()
                    connection.send(item)
                ready: list[Any] = wait(list(busy))
                for connection in ready:
                    done[busy.pop(connection)] = connection.recv()
                    idle.append(connection)
            except (EOFError, OSError):
                raise AgogicError(_DIED) from None
        yield done.pop(index)


def _serve(work: Callable[[Any], Any], connection: Any, stopped: Any) -> None:
    def end_when_told() -> None:
        parent: Any = multiprocessing.parent_process()
        wait([stopped, parent.sentinel])
        signal.raise_signal(signal.SIGTERM)  # what is being written unwinds first

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=end_when_told, daemon=True).start()
    with suppress(EOFError, ConnectionError):  # the parent is gone
        while True:
            connection.send(work(connection.recv()))
