"""How long work tells its caller how far it has come."""

from collections.abc import Iterable, Sequence
from typing import Protocol, TypeVar

Item = TypeVar("Item")


class Progress(Protocol):
    def __call__(self, items: Sequence[Item], description: str) -> Iterable[Item]:
        """Yields the items, showing what share of them is done."""


def silent(items: Sequence[Item], description: str) -> Iterable[Item]:
    return items
