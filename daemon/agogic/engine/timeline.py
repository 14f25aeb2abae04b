"""The engine's agenda: what to decide next, in an order that does not depend on when it is asked."""

import heapq
import math
from collections.abc import Callable
from typing import Any, TypeVar

Subject = TypeVar("Subject")
Action = Callable[[float, Subject], None]

# Ranks: what an input causes may come before or after the input itself.
BEFORE_INPUT, INPUT, AFTER_INPUT = range(3)


class Timeline:
    """An entry's place is a time on the input's line. It is decided one look-ahead later."""

    def __init__(self) -> None:
        self.entries: list[tuple[float, int, int, int, Action[Any], Any]] = []
        self._count = 0

    def add(self, place_s: float, source: int, rank: int, action: Action[Subject], subject: Subject) -> None:
        """At one place, entries go by the id of their input, and then by rank."""
        self._count += 1
        heapq.heappush(self.entries, (place_s, source, rank, self._count, action, subject))

    @property
    def next_place_s(self) -> float:
        return self.entries[0][0] if self.entries else math.inf
