"""Reads JACK's transport, whose bars and beats come from whichever program is its timebase master."""

from typing import Any

from agogic.midi.host_transport import HostPosition, HostReporter
from agogic.midi.metre import Meter

_ROLLING = 1
_HAS_BARS, _HAS_OFFSET = 0x10, 0x40  # bits of jack_position_t's `valid`
_RESTATE_S = 2.0  # for an engine that has started anew
_FINEST_BEAT = 64
_MOST_BEATS = 1000


class JackTransport:
    def __init__(self) -> None:
        self._reporter = HostReporter()
        self._stated_s = 0.0
        self._bar, self._bar_start, self._bar_end = 1, 0.0, 0.0  # in quarters

    def report(self, time_s: float, state: int, position: Any) -> bytes | None:
        """Takes the state and the jack_position_t of a cycle's start. Gives news for the clock port."""
        place = self._read(position) if state == _ROLLING and position.valid & _HAS_BARS else None
        if place and place.is_possible and time_s > self._stated_s + _RESTATE_S:
            self._reporter, self._stated_s = HostReporter(), time_s
        return self._reporter.report(time_s, place)

    def _read(self, position: Any) -> HostPosition | None:
        beats, beat_type = position.beats_per_bar, position.beat_type
        if not (0 < beats < _MOST_BEATS and 1 <= beat_type <= _FINEST_BEAT and position.ticks_per_beat > 0):
            return None
        beat_quarters = 4 / beat_type
        tempo = position.beats_per_minute * beat_quarters
        # Masters disagree about `bar_start_tick`, so the bars are added up here.
        if position.bar == self._bar + 1 and self._bar_end:
            self._bar_start = self._bar_end
        elif position.bar != self._bar:
            self._bar_start = (position.bar - 1) * beats * beat_quarters
        self._bar, self._bar_end = position.bar, self._bar_start + beats * beat_quarters
        quarters = (
            self._bar_start + (position.beat - 1 + position.tick / position.ticks_per_beat) * beat_quarters
        )
        if position.valid & _HAS_OFFSET and position.frame_rate:  # it is of that many frames ago
            quarters += position.bbt_offset / position.frame_rate * tempo / 60
        while beats % 1 and beat_type < _FINEST_BEAT:  # 3.5/4 is 7/8
            beats, beat_type = 2 * beats, 2 * beat_type
        return HostPosition(quarters, tempo, self._bar_start, Meter(round(beats), round(beat_type)))
