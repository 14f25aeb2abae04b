"""Turns the positions that a plug-in's host reports into the engine's input."""

import math

from agogic.midi.host_transport import HostPosition, HostReporter
from agogic.midi.metre import Meter


class Positions:
    def __init__(self, host: str) -> None:
        self._reporter = HostReporter()

    def translate(self, time_s: float, stated_s: float, fields: tuple[float, ...]) -> bytes | None:
        """`fields` are those of a POSITION frame, and held at `stated_s`, which is not after `time_s`."""
        quarters, tempo, bar_start, numerator, denominator, rolling = fields
        if not rolling or not math.isfinite(numerator + denominator):
            return self._reporter.report(time_s, None)
        position = HostPosition(quarters, tempo, bar_start, Meter(round(numerator), round(denominator)))
        return self._reporter.report(
            time_s, position._replace(quarters=position.quarters_after(time_s - stated_s))
        )
