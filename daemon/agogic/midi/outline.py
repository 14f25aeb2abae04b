"""Where a whole piece ends and rests, which only a file can tell beforehand."""

from bisect import bisect_left

import numpy as np

from agogic.midi.tempo_map import Seconds

_LONG_REST_S = 0.971  # with nothing held for this long, a section has ended
_SAME_ONSET_S = 0.0053


class Outline:
    def __init__(self, onsets_s: Seconds, ends_s: Seconds) -> None:
        """Every note of the piece, in order of onset."""
        rests = onsets_s[1:] - np.maximum.accumulate(ends_s)[:-1] > _LONG_REST_S
        self._closes_s: list[float] = [*onsets_s[:-1][rests].tolist(), *onsets_s[-1:].tolist()]

    def ahead(self, time_s: float) -> tuple[float, float]:
        """Seconds to the last onset of the piece, and to the last one before the next long rest."""
        closes_s = self._closes_s
        close_s, last_s = (
            closes_s[bisect_left(closes_s, time_s - _SAME_ONSET_S, 0, len(closes_s) - 1)],
            closes_s[-1],
        )
        return last_s - time_s if last_s > time_s else 0.0, close_s - time_s if close_s > time_s else 0.0
