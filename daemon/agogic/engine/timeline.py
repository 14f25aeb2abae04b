"""The engine's agenda: what to decide next, in an order that does not depend on when it is asked."""

import math
from collections import deque
from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from typing import Any, TypeVar

from agogic.midi.events import Event

Subject = TypeVar("Subject")
Action = Callable[[float, Subject], None]
_Entry = tuple[float, int, int, int, Action[Any], Any]

# Ranks: what an input causes may come before or after the input itself.
BEFORE_INPUT, INPUT, AFTER_INPUT = range(3)


class Timeline:
    """An entry's place is a time on the input's line. It is decided one look-ahead later."""

    def __init__(self) -> None:
        # A file's note-ons come in order and by the thousand, and would make a heap deep and slow.
        self._in_order: deque[_Entry] = deque()
        self._heap: list[_Entry] = []
        self._count = 0

    def add(self, place_s: float, source: int, rank: int, action: Action[Subject], subject: Subject) -> None:
        """At one place, entries go by the id of their input, and then by rank."""
        self._count += 1
        heappush(self._heap, (place_s, source, rank, self._count, action, subject))

    def add_input(self, event: Event, action: Action[Subject], subject: Subject) -> None:
        """`add`, at the time and with the id of the latest input."""
        self._count += 1
        self._in_order.append((event.time_s, event.id, INPUT, self._count, action, subject))

    @property
    def next_place_s(self) -> float:
        place_s = self._in_order[0][0] if self._in_order else math.inf
        return min(place_s, self._heap[0][0]) if self._heap else place_s

    def take(self, look_ahead_s: float, now_s: float) -> Iterator[_Entry]:
        """The entries that are due, in order, with any that are added meanwhile."""
        in_order, heap = self._in_order, self._heap
        while True:
            if heap and (not in_order or heap[0] < in_order[0]):
                if heap[0][0] + look_ahead_s > now_s:
                    return
                yield heappop(heap)
            elif in_order and in_order[0][0] + look_ahead_s <= now_s:
                yield in_order.popleft()
            else:
                return
