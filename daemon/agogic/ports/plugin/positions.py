"""Turns the positions that a plug-in's host reports into the positions of the notes that it sends.

A host that cancels our latency sends each note early. Some then report the position of that note, and some
that of what is coming out, which is one latency behind. Those are followed one latency ahead, through loops.
"""

import math
import re
from typing import NamedTuple

from agogic.midi.host_transport import HostPosition, HostReporter
from agogic.midi.metre import BAR_LINE_SLACK, Meter
from agogic.ports.plugin.frames import LATENCY_S
from agogic.ports.wire import Timed

_REPORTS_OUTPUT = re.compile("ardour|mixbus|luasession", re.IGNORECASE)  # the last is Ardour without a window
# Any other host shows itself by its notes: quantized ones lie on this grid by one reading and not the other.
_GRID_QUARTERS, _ON_GRID_S, _CONVINCING_ONSETS = 1 / 12, 0.00015, 6
_SIXTEENTH = 0.25
_ROUNDING_QUARTERS = 0.001
_MOST_METERS = 100
_PRE_ROLL_S = LATENCY_S + 0.2  # it begins and ends with a block


class Stated(NamedTuple):
    """The body of a POSITION frame. All is 0 where the host does not say."""

    quarters: float
    tempo: float
    bar_start: float
    numerator: float
    denominator: float
    rolling: float
    loop_start: float
    loop_end: float


class Positions:
    """Each method gives the messages for the engine's clock port, and takes times that never fall."""

    def __init__(self, host: str) -> None:
        self._lead_s = LATENCY_S if _REPORTS_OUTPUT.search(host) else 0.0
        self._doubts = 0  # onsets in a row that speak for the other reading
        self._trusts_bars = True
        self._bar_lines: dict[Meter, float] = {}  # one of each meter, where the host's cannot be trusted
        self._loop: tuple[float, float] | None = None
        self._is_loop_stated = False
        self._stopped_quarters = 0.0
        self.restart()

    def restart(self) -> None:
        """For a new engine, with a time line of its own. What is known of the host stays."""
        self._reporter = HostReporter()
        self._rolling: tuple[float, HostPosition] | None = None  # as the host last said, and when
        self._pre_roll: tuple[float, HostPosition] | None = None
        self._due_s = self._onset_s = math.inf

    def report(self, time_s: float, stated_s: float, stated: Stated) -> list[Timed]:
        """`stated` held at `stated_s`, which is not after `time_s`."""
        messages, position = self.advance(time_s), _position(stated)
        before, self._rolling, self._pre_roll = self._rolling, None, None
        if position and stated.rolling:
            played_on, jumped_from = None, None
            if before and before[1].jumps_to(position, stated_s - before[0]):
                jumped_from = before[1].quarters_after(stated_s - before[0])
            elif before:
                played_on = before[1]
            self._rolling = stated_s, self._with_true_bars(position, played_on)
            self._follow_loop(stated, jumped_from)
        elif position:
            # Ardour's LV2 host cannot count below zero, so it stays stopped there while the first notes come.
            if self._lead_s and stated.quarters == 0:
                is_near = self._stopped_quarters < position.quarters_after(_PRE_ROLL_S)
                self._pre_roll = time_s, position._replace(quarters=self._stopped_quarters * is_near)
            self._stopped_quarters, self._loop = stated.quarters, None
        return messages + self._tell(time_s)

    def advance(self, time_s: float) -> list[Timed]:
        """The turn of a loop, or the end of a pre-roll that was none, if one is due."""
        if time_s < self._due_s:
            return []
        messages = self._tell(self._due_s)
        return messages + self._tell(time_s) if time_s >= self._due_s else messages

    def strike(self, time_s: float) -> list[Timed]:
        """Comes before each note-on, and after `advance`."""
        if self._pre_roll:
            (began_s, start), self._pre_roll = self._pre_roll, None
            if time_s < began_s + _PRE_ROLL_S:  # the place is known to a block, and the grid tells the rest
                quarters = round(start.quarters_after(time_s - began_s) / _SIXTEENTH) * _SIXTEENTH
                messages = self._say(time_s, start._replace(quarters=quarters))
                self._due_s = began_s + _PRE_ROLL_S
                return messages
        if self._rolling is None or time_s == self._onset_s:
            return []
        self._onset_s, (stated_s, position) = time_s, self._rolling
        other_lead_s = LATENCY_S - self._lead_s
        fits, other_fits = (
            _is_on_grid(position, time_s - stated_s + it) for it in (self._lead_s, other_lead_s)
        )
        self._doubts = self._doubts + 1 if other_fits and not fits else 0
        if self._doubts < _CONVINCING_ONSETS:
            return []
        self._lead_s, self._doubts = other_lead_s, 0
        return self._tell(time_s)

    def _tell(self, time_s: float) -> list[Timed]:
        self._due_s = math.inf
        if self._rolling is None:
            return self._say(time_s, None)
        stated_s, position = self._rolling
        quarters = position.quarters_after(time_s - stated_s + self._lead_s)
        if self._lead_s and self._loop and position.quarters < self._loop[1]:
            start, end = self._loop
            if quarters > end - _ROUNDING_QUARTERS:
                quarters = start + max(
                    (quarters - start + _ROUNDING_QUARTERS) % (end - start) - _ROUNDING_QUARTERS, 0.0
                )
            self._due_s = time_s + (end - quarters) * 60 / position.tempo
        return self._say(time_s, position._replace(quarters=quarters))

    def _say(self, time_s: float, position: HostPosition | None) -> list[Timed]:
        data = self._reporter.report(time_s, position)
        return [(time_s, data)] if data else []

    def _follow_loop(self, stated: Stated, jumped_from: float | None) -> None:
        """LV2 does not state a loop, so a jump back is taken for one until the host plays past its end."""
        if _SIXTEENTH <= stated.loop_end - stated.loop_start < math.inf:
            self._loop, self._is_loop_stated = (stated.loop_start, stated.loop_end), True
        elif jumped_from is not None and jumped_from >= stated.quarters + _SIXTEENTH:
            # It is reported up to a block late.
            start = (stated.quarters + _ROUNDING_QUARTERS) // _SIXTEENTH * _SIXTEENTH
            self._loop, self._is_loop_stated = (start, start + jumped_from - stated.quarters), False
        elif self._loop and (
            self._is_loop_stated or jumped_from is not None or stated.quarters >= self._loop[1]
        ):
            self._loop = None

    def _with_true_bars(self, position: HostPosition, before: HostPosition | None) -> HostPosition:
        """Some hosts give no bar line, and Ardour's VST3 host a wrong one. Then we count for ourselves."""
        into_bar = position.quarters - position.bar_start
        if (
            position.quarters >= 0
            and not -BAR_LINE_SLACK < into_bar < position.meter.bar_quarters + BAR_LINE_SLACK
        ):
            self._trusts_bars = False
        if self._trusts_bars and position.quarters >= 0:
            return position
        if before and before.meter != position.meter:
            since = math.remainder(position.quarters - before.bar_start, before.meter.bar_quarters)
            if len(self._bar_lines) < _MOST_METERS:
                self._bar_lines[position.meter] = position.quarters - since
        return position._replace(bar_start=self._bar_lines.get(position.meter, 0.0))


def _position(stated: Stated) -> HostPosition | None:
    if not math.isfinite(stated.numerator + stated.denominator):
        return None
    meter = Meter(round(stated.numerator), round(stated.denominator))
    position = HostPosition(stated.quarters, stated.tempo, stated.bar_start, meter)
    return position if position.is_possible else None


def _is_on_grid(position: HostPosition, elapsed_s: float) -> bool:
    return (
        abs(math.remainder(position.quarters_after(elapsed_s), _GRID_QUARTERS)) * 60 / position.tempo
        < _ON_GRID_S
    )
