"""Converts between a file's ticks and seconds, and finds its bars."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from agogic.midi.metre import COMMON_TIME, BeatGrid, Meter
from agogic.midi.smf import SMPTE
from agogic.midi.smf_track import LONGEST_DELTA, SET_TEMPO, TIME_SIGNATURE

Ticks = NDArray[np.int64]
Seconds = NDArray[np.float64]

_DEFAULT_QUARTER_S = 0.5
_DROP_FRAME_RATE = 30_000 / 1001  # what the header's "29" stands for
_SHORTEST_BEAT_POWER = 7  # a denominator of 128
_FINE_TICK_S = 0.001
_FINEST_TICKS_PER_QUARTER = 3840  # one long fermata must not lead to a resolution that importers mishandle


@dataclass(frozen=True)
class TempoMap:
    division: int
    change_ticks: Ticks  # where each tempo starts; the first is zero
    tick_lengths_s: Seconds
    change_times_s: Seconds
    meters: dict[int, Meter]  # by the tick that states them, rising from zero

    @classmethod
    def read(cls, division: int, metas: Iterable[tuple[int, bytes]], slips: set[str]) -> "TempoMap":
        """From meta events and their ticks, in order. Of several on one tick, the last holds."""
        quarters_s, meters = {0: _DEFAULT_QUARTER_S}, {0: COMMON_TIME}
        for tick, message in metas:
            if message.startswith(SET_TEMPO):
                if len(message) >= 5 and (quarter_us := int.from_bytes(message[2:5])):
                    quarters_s[tick] = quarter_us / 1e6
                else:
                    slips.add("an impossible tempo (not followed)")
            elif message.startswith(TIME_SIGNATURE):
                if len(message) >= 4 and message[2] and message[3] <= _SHORTEST_BEAT_POWER:
                    meters[tick] = Meter(message[2], 2 ** message[3])
                else:
                    slips.add("an impossible time signature (not followed)")
        if division & SMPTE:
            frame_rate = 256 - (division >> 8)
            ticks_per_s = (_DROP_FRAME_RATE if frame_rate == 29 else frame_rate) * (division & 0xFF)
            change_ticks, lengths_s = np.zeros(1, np.int64), np.array([1 / ticks_per_s])
        else:
            change_ticks = np.array(list(quarters_s), np.int64)
            lengths_s = np.array(list(quarters_s.values())) / division
        times_s = np.concatenate(([0.0], np.cumsum(np.diff(change_ticks) * lengths_s[:-1])))
        return cls(division, change_ticks, lengths_s, times_s, meters)

    def seconds(self, ticks: Ticks) -> Seconds:
        tempo = np.searchsorted(self.change_ticks, ticks, "right") - 1
        return self.change_times_s[tempo] + (ticks - self.change_ticks[tempo]) * self.tick_lengths_s[tempo]

    def ticks(self, times_s: Seconds, factor: int = 1) -> Ticks:
        """The nearest ticks at `factor` times the resolution. What is before the start is at the start."""
        times_s = np.maximum(times_s, 0.0)
        tempo = np.searchsorted(self.change_times_s, times_s, "right") - 1
        elapsed = (times_s - self.change_times_s[tempo]) / self.tick_lengths_s[tempo]
        return self.change_ticks[tempo] * factor + np.rint(elapsed * factor).astype(np.int64)

    def grid(self, meter: Meter | None = None) -> BeatGrid | None:
        """The beats and bars, in `meter` throughout if given. Time in SMPTE frames has none."""
        if self.division & SMPTE:
            return None
        meters = {0: meter} if meter else self.meters
        return BeatGrid(
            self.change_times_s.tolist(),
            (self.change_ticks / self.division).tolist(),
            (self.tick_lengths_s * self.division).tolist(),
            [tick / self.division for tick in meters],
            list(meters.values()),
        )

    def wanted_refinement(self) -> int:
        """The least factor on the resolution that makes every tick a millisecond or less."""
        return max(1, math.ceil(round(float(self.tick_lengths_s.max()) / _FINE_TICK_S, 6)))

    def possible_refinement(self, last_tick: int) -> int:
        """The greatest factor for which the header and the delta times have room."""
        if self.division & SMPTE:
            room = 0xFF // (self.division & 0xFF)
        else:
            room = _FINEST_TICKS_PER_QUARTER // self.division
        return max(1, min(room, LONGEST_DELTA // max(last_tick, 1)))


def refined_division(division: int, factor: int) -> int:
    return division & 0xFF00 | (division & 0xFF) * factor if division & SMPTE else division * factor
