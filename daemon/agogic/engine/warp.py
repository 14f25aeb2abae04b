"""Rubato: one time warp, shared by every channel."""

import math

import numpy as np

from agogic.basis.family import Series
from agogic.engine.budget import Budget

_GRID_DEPTH = 0.3  # the share of a player's rubato that fits between the bounds
_GRID_LEAK_S = 2.0  # back on the beat in about a bar
_FREE_LEAK_S = 30.0  # long enough not to be heard, and it keeps the piece's overall tempo
_LATE_BOUND_S = 0.075  # leaves a chord's spread room within the promised 100 ms
_CHORD_ROOM = 0.75  # the share of the early budget that the warp may use; a chord's lead takes the rest
_STEADY_BOUND_S = 0.003  # too little to flam with a drum
_STEADY_LINGERS_S = 2.5  # a bar's rest does not end the groove
_LONGEST_STEADY_NOTE_S = 30.0  # some drum machines never send a note-off


class Warp:
    """How far from its written time the music stands. It integrates added time and leaks back to zero."""

    least_stretch = 1.0  # of the time between two answers, after they are given

    def __init__(self, budget: Budget) -> None:
        self.steady_keys: set[tuple[int, int]] = set()  # the drum and fixed notes that are held
        self._steady_s = -math.inf
        self._shift_s, self._since_s = 0.0, -math.inf
        self.set_budget(budget)

    def set_budget(self, budget: Budget) -> None:
        self._early_s = min(_CHORD_ROOM * budget.early_s, _LATE_BOUND_S)
        self._late_s = min(2 * self._early_s, _LATE_BOUND_S)
        self._shift_s = 0.0

    def at(self, time_s: float) -> float:
        if not self._shift_s:
            return 0.0
        shift_s = self._shift_s
        if time_s > self._since_s:
            shift_s *= math.exp((self._since_s - time_s) / _GRID_LEAK_S)
        if time_s - self._steady_s < _LONGEST_STEADY_NOTE_S and self._is_steady(time_s):
            return min(max(shift_s, -_STEADY_BOUND_S), _STEADY_BOUND_S)
        return shift_s

    def step(self, time_s: float, added_s: float, gap_s: float) -> None:
        """A part would add `added_s` to the `gap_s` before its chord. Each stretch of time counts once."""
        if time_s > self._since_s:
            new_s = time_s - self._since_s
            self._move(time_s, added_s * (new_s / gap_s) if new_s < gap_s else added_s)
            self._since_s = time_s

    def hold_steady(self, time_s: float) -> None:
        """A note that does not ride the warp sounds at `time_s`, so the band must be together."""
        self._steady_s = time_s

    def jump(self) -> None:
        self._shift_s = 0.0

    def _move(self, time_s: float, added_s: float) -> None:
        shift_s, added_s = self.at(time_s), _GRID_DEPTH * added_s
        # Each step covers part of the way to its bound, so the bound is approached and never struck.
        room_s = self._late_s - shift_s if added_s > 0 else self._early_s + shift_s
        if room_s > 0:
            shift_s += room_s * math.tanh(added_s / room_s)
        self._shift_s = shift_s

    def _is_steady(self, time_s: float) -> bool:
        return time_s - self._steady_s < (_LONGEST_STEADY_NOTE_S if self.steady_keys else _STEADY_LINGERS_S)


class FreeWarp(Warp):
    """Unbounded rubato, for files. Answers stay on the grid, and `drift` moves them all afterwards."""

    least_stretch = 0.5

    def __init__(self, budget: Budget) -> None:
        super().__init__(budget)
        self._times_s: list[float] = []
        self._drifts_s: list[float] = []

    def drift(self, times_s: Series) -> Series:
        return times_s + np.interp(times_s, self._times_s, self._drifts_s) if self._times_s else times_s

    def _move(self, time_s: float, added_s: float) -> None:
        drift_s = self._drifts_s[-1] if self._drifts_s else 0.0
        if self._times_s and not self._is_steady(time_s):
            gap_s = time_s - self._times_s[-1]
            drift_s += max(
                added_s + drift_s * math.expm1(-gap_s / _FREE_LEAK_S), (self.least_stretch - 1) * gap_s
            )
        self._times_s.append(time_s)
        self._drifts_s.append(drift_s)
