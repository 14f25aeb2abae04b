"""Follows MIDI clock and Song Position, or a host's transport, to tell where a note falls in the bar."""

import math
from bisect import bisect_right
from dataclasses import dataclass, field

from agogic.midi.host_transport import HOST_STOP, HostFollower, HostPosition
from agogic.midi.messages import CLOCK, CONTINUE, SONG_POSITION, START, STOP, SYSTEM_RESET
from agogic.midi.metre import COMMON_TIME, Place, place_in_bar

TICKS_PER_QUARTER = 24
_TICKS_PER_POSITION = 6  # Song Position counts sixteenths
# A DAW's first note and its Start leave together, on two ports or in either order.
SAME_MOMENT_S = 0.0053
_SILENT_CLOCK_S = 1.0  # a clock that has not ticked for this long is no longer trusted
_LONGEST_OFFSET_S = 10.0
HALTS = frozenset({bytes((STOP,)), bytes((SYSTEM_RESET,)), HOST_STOP})
_FIXED_MESSAGES = HALTS | {bytes((status,)) for status in (CLOCK, START, CONTINUE)}


def is_transport(data: bytes) -> bool:
    """Whether this is a whole message that a clock follower acts on."""
    return (
        data in _FIXED_MESSAGES
        or (len(data) == 3 and data[0] == SONG_POSITION and max(data[1:]) < 0x80)
        or HostPosition.decode(data) is not None
    )


@dataclass(slots=True)
class _Run:
    """A stretch of playing without a jump. Times are those at which the messages arrived."""

    start_s: float
    first_tick: float  # NaN if we joined in mid-song and have not been told where
    ticks_s: list[float] = field(default_factory=list)
    stop_s: float = math.inf


class ClockFollower:
    """A `MetreSource`. Its answers depend only on what had arrived by `seen_s`, whatever came since.

    While a host's transport rolls, it is followed instead of the clock, and its meter instead of `meter`.
    """

    def __init__(self) -> None:
        self.meter = COMMON_TIME
        self.offset_s = 0.0  # how much later than their notes the clock's messages arrive
        self._runs: list[_Run] = []
        self._next_tick = math.nan
        self._host = HostFollower()

    @property
    def running(self) -> bool:
        return self._host.rolling or self._ticking

    @property
    def _ticking(self) -> bool:
        return bool(self._runs) and self._runs[-1].stop_s == math.inf

    def feed(self, time_s: float, data: bytes) -> bool:
        """Takes any bytes. True if the music jumps here."""
        if (position := HostPosition.decode(data)) or data == HOST_STOP:
            return self._host.feed(time_s, position)
        return is_transport(data) and self._feed_clock(time_s, data) and not self._host.rolling

    def _feed_clock(self, time_s: float, data: bytes) -> bool:
        status = data[0]
        running = self._runs[-1] if self._ticking else None
        if status == CLOCK:
            if running:
                running.ticks_s.append(time_s)
                self._next_tick += 1
            return False
        if status in (START, SYSTEM_RESET):
            self._next_tick = 0
        elif status == SONG_POSITION:
            position = (data[2] << 7 | data[1]) * _TICKS_PER_POSITION
            if running and running.ticks_s and abs(position - self._next_tick) <= 1:
                return False  # some hosts restate the position as they play
            self._next_tick = position
        if running:
            running.stop_s = time_s
        if status in (START, CONTINUE) or (running and status == SONG_POSITION):
            self._runs.append(_Run(time_s, self._next_tick))
        return True

    def place(self, time_s: float, seen_s: float) -> Place | None:
        clock_s = time_s + self.offset_s
        reached_s = min(clock_s + SAME_MOMENT_S, seen_s)
        return self._host.place(clock_s, reached_s, seen_s) or self._place_by_clock(
            clock_s, reached_s, seen_s
        )

    def _place_by_clock(self, clock_s: float, reached_s: float, seen_s: float) -> Place | None:
        index = bisect_right(self._runs, reached_s, key=lambda run: run.start_s) - 1
        if index < 0 or self._runs[index].stop_s <= reached_s:
            return None
        run = self._runs[index]
        ticks_s = run.ticks_s
        known = bisect_right(ticks_s, seen_s)
        if (
            math.isnan(run.first_tick)
            or not known
            or min(clock_s, seen_s) - ticks_s[known - 1] > _SILENT_CLOCK_S
        ):
            return None
        before = max(bisect_right(ticks_s, clock_s, hi=known) - 1, 0)
        # Between two ticks, interpolate. Beyond the last, go on at the pace of the last beat.
        first, last = (
            (before, before + 1) if before + 1 < known else (max(before - TICKS_PER_QUARTER, 0), before)
        )
        ticks = run.first_tick + before
        if ticks_s[last] > ticks_s[first]:
            ticks += (clock_s - ticks_s[before]) * (last - first) / (ticks_s[last] - ticks_s[first])
        elif abs(clock_s - ticks_s[before]) > 2 * SAME_MOMENT_S:
            return None
        return place_in_bar(ticks / TICKS_PER_QUARTER, self.meter)

    def forget_before(self, time_s: float) -> None:
        """No earlier note will be asked about."""
        clock_s = time_s - _LONGEST_OFFSET_S  # the offset may yet be changed
        self._host.forget_before(clock_s)
        if not self._runs:
            return
        while len(self._runs) > 1 and self._runs[1].start_s < clock_s:
            del self._runs[0]
        run = self._runs[0]
        spare = bisect_right(run.ticks_s, clock_s) - 2 * TICKS_PER_QUARTER
        if spare > 0:
            del run.ticks_s[:spare]
            run.first_tick += spare
