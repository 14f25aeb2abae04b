"""How the latency is shared between looking ahead, playing early and computing."""

from dataclasses import dataclass
from functools import cached_property

from agogic.basis.family import CHORD_WINDOW_S
from agogic.settings.declarations import Settings

_EARLIEST_S = 0.05  # more room for early notes costs more in look-ahead than it gains
LATEST_S = 0.095  # just within the promise that no note starts 100 ms from its place
_LONGEST_LOOK_AHEAD_S = 4.0007  # looking farther does not help
_MOST_SHORTENING_S = 0.77  # a long note was written to be long
_ROOM_FOR_RELEASES_S = 0.05  # with less warning of a note-off, no shortening would be heard
# The margin is the time that a decision has to reach the port process. A longer latency affords more.
_LEAST_MARGIN_S, _MARGIN_SHARE, _WIDEST_MARGIN_S = 0.0045, 0.05, 0.05


@dataclass(frozen=True)
class Budget:
    """An input at time t is decided at t + look_ahead_s, and may sound as early as t - early_s."""

    look_ahead_s: float
    early_s: float

    @classmethod
    def of_latency(cls, latency_s: float, least_margin_s: float = 0.0) -> "Budget":
        margin_s = min(latency_s / 2, _LEAST_MARGIN_S + _MARGIN_SHARE * latency_s, _WIDEST_MARGIN_S)
        usable_s = max(latency_s - max(margin_s, least_margin_s), 0.0)
        early_s = min(max(usable_s - CHORD_WINDOW_S, 0.0) / 4, _EARLIEST_S)
        return cls(min(usable_s - early_s, _LONGEST_LOOK_AHEAD_S), early_s)

    @cached_property
    def chord_window_s(self) -> float:
        return min(CHORD_WINDOW_S, self.look_ahead_s)

    @cached_property
    def most_shortening_s(self) -> float:
        return min(_MOST_SHORTENING_S, self.look_ahead_s)

    @cached_property
    def can_articulate(self) -> bool:
        """A note can end early only if its note-off is seen coming."""
        return self.look_ahead_s >= _ROOM_FOR_RELEASES_S


DEFAULT_BUDGET = Budget.of_latency(Settings().latency_ms / 1000)
OFFLINE_BUDGET = Budget(_LONGEST_LOOK_AHEAD_S, LATEST_S)
