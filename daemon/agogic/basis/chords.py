"""Which notes form a chord: one rule for the engine and for training."""

import math

from agogic.basis.family import CHORD_WINDOW_S


class ChordGrouper:
    """A chord takes the onsets that come within a window of its first."""

    def __init__(self) -> None:
        self.onset_s = -math.inf  # of the latest chord
        self.closes_s = -math.inf

    def add(self, time_s: float, window_s: float = CHORD_WINDOW_S) -> float:
        """Takes the next onset, and gives that of its chord."""
        if time_s >= self.closes_s and time_s > self.onset_s:
            self.onset_s, self.closes_s = time_s, time_s + window_s
        return self.onset_s

    def close(self) -> None:
        self.closes_s = -math.inf
