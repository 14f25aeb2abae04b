"""Swings straight eighths or sixteenths, where the beat is known."""

import math

from agogic.basis.family import CHORD_WINDOW_S
from agogic.engine.budget import LATEST_S
from agogic.midi.metre import MetreSource

_ON_GRID_QUARTERS = 0.02  # a note that is further off was not written straight, and stays where it is
_MEMORY = 16  # off-beats
# Of a run of sixteenths, two thirds of the off-beats are odd ones. A fill or a ghost note stays below both.
_BECOMES_SIXTEENTHS, _STAYS_SIXTEENTHS = 0.4, 0.2
_PROBE_S = 0.004  # the span over which the tempo is read


class Swing:
    """The whole band swings the same subdivision: sixteenths where it mostly plays them."""

    def __init__(self, metre: MetreSource) -> None:
        self._metre = metre
        self._pair = 1.0  # in quarters
        self._counted_s, self._count, self._odd_share = -math.inf, 0, 0.0

    def onset(self, time_s: float, seen_s: float, amount: float) -> float:
        """The delay of a note that starts here."""
        place = self._metre.place(time_s, seen_s)
        if place is None or abs(math.remainder(place.bar_phase, 1 / 4)) > _ON_GRID_QUARTERS:
            return 0.0
        if (sixteenth := round(4 * place.bar_phase) % 4) and time_s > self._counted_s + CHORD_WINDOW_S:
            self._counted_s, self._count = time_s, min(self._count + 1, _MEMORY)
            self._odd_share += (sixteenth % 2 - self._odd_share) / self._count
            least = _BECOMES_SIXTEENTHS if self._pair == 1 else _STAYS_SIXTEENTHS
            self._pair = 0.5 if self._odd_share > least else 1.0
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
        pair = self._pair
        pair_s = pair * _PROBE_S / (later.quarters - place.quarters)
        return amount * min(pair_s / 6, LATEST_S) * 2 * abs(math.remainder(place.bar_phase, pair)) / pair
