"""Swings straight eighths or sixteenths, where the beat is known."""

import math

from agogic.engine.budget import LATEST_S
from agogic.midi.metre import MetreSource

_ON_GRID_QUARTERS = 0.02  # a note that is further off was not written straight, and stays where it is
_SIXTEENTHS_LINGER_S = 4.1  # after the last one, so that a bar of eighths does not change the feel
_PROBE_S = 0.004  # the span over which the tempo is read


class Swing:
    """The whole band swings the same subdivision: sixteenths while any swung part plays them."""

    def __init__(self, metre: MetreSource) -> None:
        self._metre = metre
        self._sixteenth_s = -math.inf

    def onset(self, time_s: float, seen_s: float, amount: float) -> float:
        """The delay of a note that starts here."""
        place = self._metre.place(time_s, seen_s)
        if place is None or abs(math.remainder(place.bar_phase, 1 / 4)) > _ON_GRID_QUARTERS:
            return 0.0
        if place.beat_quarters == 1 and round(4 * place.bar_phase) % 2:
            self._sixteenth_s = time_s
        return self.at(time_s, seen_s, amount)

    def at(self, time_s: float, seen_s: float, amount: float) -> float:
        """The delay of anything else. It rises to the off-beat and falls again, which keeps the order."""
        place, later = self._metre.place(time_s, seen_s), self._metre.place(time_s + _PROBE_S, seen_s)
        if (
            place is None
            or later is None
            or later.quarters <= place.quarters
            or place.beat_quarters % 0.75 == 0
        ):
            return 0.0  # a compound meter's eighths are triplets already
        pair = 0.5 if time_s - self._sixteenth_s < _SIXTEENTHS_LINGER_S else 1.0
        pair_s = pair * _PROBE_S / (later.quarters - place.quarters)
        return amount * min(pair_s / 6, LATEST_S) * 2 * abs(math.remainder(place.bar_phase, pair)) / pair
