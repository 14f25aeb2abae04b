"""A host's transport, such as a plug-in's DAW or JACK, as messages for the engine's clock port.

Unlike MIDI clock, a host states its position, tempo and meter outright, so they are sent only as they change.
"""

import math
import struct
from bisect import bisect_right
from typing import NamedTuple

from agogic.midi.metre import BAR_LINE_SLACK, Meter, Place, place_in_bar

# MIDI leaves the status F4 undefined and gives it no data, so no instrument sends either of these.
HOST_STOP = b"\xf4stop"
_POSITION_TAG = b"\xf4roll"
_POSITION = struct.Struct("<dddHH")

_TEMPOS = (1.0, 10_000.0)  # quarters a minute: wider than any host's range
_FARTHEST_QUARTERS = 1e7
# A host that counts in ticks or whole samples wavers by less than this from a steady tempo.
_STEADY_QUARTERS = 0.002
_LEAST_JUMP_QUARTERS = 0.05
_LATEST_REPORT_S = 0.8  # a change of tempo may be reported a block and a plug-in's latency late
_MOST_METER_CHANGES = 1000


class HostPosition(NamedTuple):
    """Where a rolling transport is."""

    quarters: float  # since the start of the song
    tempo: float  # in quarters a minute, whatever the meter's beat
    bar_start: float  # the quarters at which this bar, or any earlier one of this meter, began
    meter: Meter

    @classmethod
    def decode(cls, data: bytes) -> "HostPosition | None":
        """None for any other bytes."""
        if len(data) != len(_POSITION_TAG) + _POSITION.size or not data.startswith(_POSITION_TAG):
            return None
        quarters, tempo, bar_start, *meter = _POSITION.unpack_from(data, len(_POSITION_TAG))
        position = cls(quarters, tempo, bar_start, Meter(*meter))
        return position if position.is_possible else None

    def encode(self) -> bytes:
        return _POSITION_TAG + _POSITION.pack(self.quarters, self.tempo, self.bar_start, *self.meter)

    @property
    def is_possible(self) -> bool:
        return (
            abs(self.quarters) + abs(self.bar_start) < _FARTHEST_QUARTERS
            and _TEMPOS[0] <= self.tempo <= _TEMPOS[1]
            and all(0 < each <= 0xFFFF for each in self.meter)
        )

    def quarters_after(self, elapsed_s: float) -> float:
        return self.quarters + elapsed_s * self.tempo / 60

    def has_bar_line_at(self, quarters: float) -> bool:
        return abs(math.remainder(quarters - self.bar_start, self.meter.bar_quarters)) < BAR_LINE_SLACK

    def jumps_to(self, later: "HostPosition", elapsed_s: float) -> bool:
        """Whether playing on, even through a change of tempo, cannot have led there."""
        unexplained = abs(later.quarters - self.quarters_after(elapsed_s))
        return unexplained > _LEAST_JUMP_QUARTERS + _LATEST_REPORT_S * abs(later.tempo - self.tempo) / 60


class HostReporter:
    """Takes the host's transport as often as it is known, and gives the messages that the engine needs."""

    def __init__(self) -> None:
        self._last: tuple[float, HostPosition] | None = None

    def report(self, time_s: float, position: HostPosition | None) -> bytes | None:
        """`position` is None while the host is stopped, or does not say where it is."""
        if position is None or not position.is_possible:
            was_rolling, self._last = self._last is not None, None
            return HOST_STOP if was_rolling else None
        if self._last:
            last_s, last = self._last
            if (
                (position.tempo, position.meter) == (last.tempo, last.meter)
                and abs(position.quarters - last.quarters_after(time_s - last_s)) < _STEADY_QUARTERS
                and last.has_bar_line_at(position.bar_start)
            ):
                return None
        self._last = time_s, position
        return position.encode()


class _Report(NamedTuple):
    time_s: float
    position: HostPosition | None  # None: stopped
    meter_since: float
    jumped: bool


class HostFollower:
    """Gives a note the place that a file of the same music would."""

    def __init__(self) -> None:
        self._reports: list[_Report] = []
        # Bars are counted from where their meter was stated, which a host tells only by playing through it.
        self._meter_changes: dict[float, Meter] = {}

    @property
    def rolling(self) -> bool:
        return bool(self._reports) and self._reports[-1].position is not None

    def feed(self, time_s: float, position: HostPosition | None) -> bool:
        """True if the music jumps here."""
        last = self._reports[-1] if self._reports else _Report(time_s, None, 0.0, False)
        if position is None:
            if last.position:
                self._reports.append(_Report(time_s, None, 0.0, True))
            return last.position is not None
        if last.position is None or last.position.jumps_to(position, time_s - last.time_s):
            self._reports.append(_Report(time_s, position, self._find_meter_start(position), True))
            return True
        since = last.meter_since
        if position.meter != last.position.meter or not position.has_bar_line_at(since):
            bars = (position.quarters - position.bar_start + BAR_LINE_SLACK) // position.meter.bar_quarters
            since = position.bar_start + bars * position.meter.bar_quarters
            if len(self._meter_changes) < _MOST_METER_CHANGES:
                self._meter_changes[since] = position.meter
        self._reports.append(_Report(time_s, position, since, False))
        return False

    def place(self, time_s: float, reached_s: float, seen_s: float) -> Place | None:
        """`reached_s` is just after `time_s`: a note belongs to a jump that comes along with it."""
        reports = self._reports
        index = bisect_right(reports, reached_s, key=_time_of) - 1
        if index < 0 or (position := reports[index].position) is None:
            return None
        report = reports[index]
        quarters, meter, since = (
            position.quarters_after(time_s - report.time_s),
            position.meter,
            report.meter_since,
        )
        # A change inside a block is reported with the next block, so a neighbouring report may be the truer.
        neighbour = index - 1 if time_s < report.time_s else index + 1
        later = max(index, neighbour)
        if neighbour >= 0 and later < len(reports) and not reports[later].jumped:
            other = reports[neighbour]
            if other.position and other.time_s <= seen_s:
                if other.position.tempo != position.tempo:
                    speeds_up = (other.position.tempo > position.tempo) == (neighbour > index)
                    by_other = other.position.quarters_after(time_s - other.time_s)
                    quarters = max(quarters, by_other) if speeds_up else min(quarters, by_other)
                if (quarters + BAR_LINE_SLACK >= reports[later].meter_since) == (neighbour > index):
                    meter, since = other.position.meter, other.meter_since
        return place_in_bar(quarters, meter, since)

    def forget_before(self, time_s: float) -> None:
        if len(self._reports) > 2:
            del self._reports[: max(bisect_right(self._reports, time_s, key=_time_of) - 2, 0)]

    def _find_meter_start(self, position: HostPosition) -> float:
        earlier = [
            quarters for quarters in self._meter_changes if quarters <= position.quarters + BAR_LINE_SLACK
        ]
        if (
            earlier
            and self._meter_changes[since := max(earlier)] == position.meter
            and position.has_bar_line_at(since)
        ):
            return since
        return 0.0 if position.has_bar_line_at(0.0) else position.bar_start % position.meter.bar_quarters


def _time_of(report: _Report) -> float:
    return report.time_s
