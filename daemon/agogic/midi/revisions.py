"""The queue in which answers wait to be played, and in which the latest revision of each wins."""

import math
from collections.abc import Hashable, Iterator
from heapq import heappop, heappush
from itertools import count
from typing import Generic, TypeVar

Item = TypeVar("Item")


class RevisionQueue(Generic[Item]):
    """Items leave in the order of (time_s, serial). One that is put again under its name replaces itself."""

    def __init__(self) -> None:
        # A replaced item's row stays in the heap, and is known by no longer being its name's latest.
        self._heap: list[tuple[float, int, int, Hashable, Item]] = []
        self._latest: dict[Hashable, tuple[float, int, int, Hashable, Item]] = {}
        self._puts = count()  # breaks ties, so that items are never compared

    def __len__(self) -> int:
        return len(self._latest)

    def __iter__(self) -> Iterator[Item]:
        return (row[-1] for row in self._latest.values())

    @property
    def next_s(self) -> float:
        return self._heap[0][0] if self.peek() is not None else math.inf

    def put(self, name: Hashable, time_s: float, serial: int, item: Item) -> None:
        self._latest[name] = row = time_s, serial, next(self._puts), name, item
        heappush(self._heap, row)

    def withdraw(self, name: Hashable) -> Item | None:
        row = self._latest.pop(name, None)
        return None if row is None else row[-1]

    def peek(self) -> Item | None:
        heap = self._heap
        while heap and self._latest.get(heap[0][3]) is not heap[0]:
            heappop(heap)
        return heap[0][-1] if heap else None

    def take_due(self, delay_s: float, now_s: float) -> list[Item]:
        """All that `pop` would give for as long as `next_s + delay_s <= now_s`."""
        heap, latest, due = self._heap, self._latest, []
        while heap and heap[0][0] + delay_s <= now_s:
            row = heappop(heap)
            if latest.get(row[3]) is row:
                due.append(latest.pop(row[3])[-1])
        return due

    def pop(self) -> Item:
        self.peek()
        return self._latest.pop(heappop(self._heap)[3])[-1]
