"""Lays the bars end to end in playing order, and what is on the page along with them."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from typing import TypeVar

from agogic.files.musicxml.notation import WrittenBar, WrittenNote
from agogic.files.musicxml.repeats import playing_order

Value = TypeVar("Value")


class Unfolding:
    def __init__(self, bars: list[WrittenBar]) -> None:
        self.bars: list[tuple[int, WrittenBar]] = []  # as played, each with its tick
        self._order = playing_order(bars)
        self.end = 0
        for index in self._order:
            self.bars.append((self.end, bars[index]))
            self.end += bars[index].length

    def notes(self, written: list[WrittenNote]) -> Iterator[WrittenNote]:
        by_bar: dict[int, list[WrittenNote]] = {}
        for note in written:
            by_bar.setdefault(note.bar, []).append(note)
        for index, (tick, bar) in zip(self._order, self.bars, strict=True):
            yield from (note.moved(tick - bar.onset) for note in by_bar.get(index, ()))

    def changes(self, written: Sequence[tuple[int, Value]], initial: Value) -> list[tuple[int, Value]]:
        """For something that holds until it changes. A jump brings what is in force where it lands."""
        ticks, values = [tick for tick, _ in written], [initial, *(value for _, value in written)]
        played: list[tuple[int, Value]] = []
        reached = 0
        for tick, bar in self.bars:
            first, stop = bisect_left(ticks, bar.onset), bisect_left(ticks, bar.end)
            if bar.onset != reached:  # what changes on the bar line that was left has happened too
                left = range(bisect_left(ticks, reached), bisect_right(ticks, reached))
                played += [(tick, values[index + 1]) for index in left] + [(tick, values[first])]
            played += [(ticks[index] - bar.onset + tick, values[index + 1]) for index in range(first, stop)]
            reached = bar.end
        return played
