"""Where a moment falls in the bar."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple, Protocol

# A note this many quarters before a bar line belongs to the new bar: live timestamps are never exact.
BAR_LINE_SLACK = 0.04


class Meter(NamedTuple):
    numerator: int
    denominator: int

    @property
    def bar_quarters(self) -> float:
        return 4 * self.numerator / self.denominator

    @property
    def beat_quarters(self) -> float:
        """The felt beat, which is dotted in compound meters."""
        compound = self.numerator > 3 and self.numerator % 3 == 0
        return (12 if compound else 4) / self.denominator

    def __str__(self) -> str:
        return f"{self.numerator}/{self.denominator}"


COMMON_TIME = Meter(4, 4)


class Place(NamedTuple):
    quarters: float  # since the start of the song
    bar: int  # since the meter was last stated
    bar_phase: float  # quarters since the bar line; slightly negative for a note just before it
    bar_quarters: float
    beat_quarters: float


def place_in_bar(quarters: float, meter: Meter, meter_since: float = 0.0) -> Place:
    length, beat = _lengths(meter)
    bar = int((quarters - meter_since + BAR_LINE_SLACK) // length)
    return Place(quarters, bar, quarters - meter_since - bar * length, length, beat)


@lru_cache(maxsize=64)
def _lengths(meter: Meter) -> tuple[float, float]:
    return meter.bar_quarters, meter.beat_quarters


class MetreSource(Protocol):
    def place(self, time_s: float, seen_s: float) -> Place | None:
        """The place of `time_s`, from what was known at `seen_s`; None if that is not enough."""


@dataclass(frozen=True)
class BeatGrid:
    """The metre of a file, which is known in full beforehand. Each sequence starts at zero and rises."""

    tempo_times_s: Sequence[float]  # when each tempo starts
    tempo_quarters: Sequence[float]  # the same moments, in quarters
    quarter_lengths_s: Sequence[float]
    meter_quarters: Sequence[float]  # where each meter is stated, which starts a bar
    meters: Sequence[Meter]

    def place(self, time_s: float, seen_s: float) -> Place:
        tempo = bisect_right(self.tempo_times_s, time_s, 1) - 1
        elapsed_s = time_s - self.tempo_times_s[tempo]
        quarters = self.tempo_quarters[tempo] + elapsed_s / self.quarter_lengths_s[tempo]
        meter = bisect_right(self.meter_quarters, quarters + BAR_LINE_SLACK, 1) - 1
        return place_in_bar(quarters, self.meters[meter], self.meter_quarters[meter])
