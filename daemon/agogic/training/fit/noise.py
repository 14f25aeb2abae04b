"""Fits a target's residual noise as a slow process, a chord term and a note term."""

from collections.abc import Iterable

import numpy as np

from agogic.basis.family import Indices
from agogic.predictive.manifest import TargetFit
from agogic.training.corpora.piece import Values

_LAGS_CHORDS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_LAG_EDGES_S = np.geomspace(0.03, 16, 19)
_SLOW_TIMES_S = np.geomspace(0.1, 30, 60)


def fit_noise(passages: Iterable[tuple[Values, Indices, Values]]) -> TargetFit:
    """Each passage is (each note's onset, the chords' bounds, residuals with NaN where unknown).

    Only the noise fields of the result are set. They match the residuals' variance, their
    covariance within a chord, and their covariance between chords as a function of time.
    """
    same_note, same_chord = np.zeros((2, 2))  # each a sum of products, and their number
    products, pairs, lags_s = np.zeros((3, len(_LAG_EDGES_S) + 1))
    for onset_s, bounds, residuals in passages:
        known, values = ~np.isnan(residuals), np.nan_to_num(residuals)
        sizes, sums = (np.add.reduceat(each.astype(float), bounds[:-1]) for each in (known, values))
        same_note += (values @ values, known.sum())
        same_chord += (sums @ sums - values @ values, sizes @ (sizes - 1))
        times_s = onset_s[bounds[:-1]]
        for lag in _LAGS_CHORDS:
            apart_s, count = times_s[lag:] - times_s[:-lag], sizes[lag:] * sizes[:-lag]
            band = np.searchsorted(_LAG_EDGES_S, apart_s)
            terms = sums[lag:] * sums[:-lag], count, count * apart_s
            for total, each in zip((products, pairs, lags_s), terms, strict=True):
                total += np.bincount(band, each, len(total))
    variance = same_note[0] / max(same_note[1], 1)
    shared = float(np.clip(same_chord[0] / max(same_chord[1], 1), 0, variance))
    covariance, lags_s = products / np.maximum(pairs, 1), lags_s / np.maximum(pairs, 1)

    decays = np.exp(-lags_s / _SLOW_TIMES_S[:, None])
    heights = (decays * pairs) @ covariance / np.maximum(decays**2 @ pairs, 1e-12)
    heights = np.clip(heights, 0, shared if same_chord[1] else variance)
    best = int(np.argmin((heights[:, None] * decays - covariance) ** 2 @ pairs))
    slow = float(heights[best])
    shared = max(shared, slow)
    return TargetFit(
        slow_noise=slow**0.5,
        slow_s=float(_SLOW_TIMES_S[best]),
        chord_noise=(shared - slow) ** 0.5,
        note_noise=float(variance - shared) ** 0.5,
    )
