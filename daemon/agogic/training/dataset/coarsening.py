"""Writes part of a performance's dynamics into its score, as a composer at a DAW would."""

import numpy as np

from agogic.basis.family import Indices
from agogic.training.corpora.piece import Values

_NEARLY_PLAYED = 0.15  # the share of parts in which every note has a velocity of its own
_SHORTEST_SPAN_S, _LONGEST_SPAN_S = 1.0, 16.0  # of one level or ramp: from a fill to a period


def coarsen(played: Values, onset_s: Values, groups: Indices, rng: np.random.Generator) -> Values:
    """Levels, steps, ramps, accents and ghost notes that stand for `played`, which has a spread of about 1.

    Each group, such as a hand or a drum, is written by itself. Onsets rise.
    """
    if rng.random() < _NEARLY_PLAYED:
        return _rounded(played, rng.uniform(0.05, 1.0))
    span_s = np.exp(rng.uniform(np.log(_SHORTEST_SPAN_S), np.log(_LONGEST_SPAN_S)))
    edges_s = onset_s[0] + np.cumsum(rng.uniform(0.5, 1.5, int(2 * np.ptp(onset_s) / span_s) + 1)) * span_s
    trend, accents = rng.choice(("level", "steps", "ramps")), rng.choice(("none", "accents", "ghosts too"))
    step = rng.uniform(0.2, 0.9)
    written = np.zeros(len(played))
    for group in np.unique(groups):
        own = groups == group
        values, times_s = played[own], onset_s[own]
        spans = np.unique(np.searchsorted(edges_s, times_s), return_inverse=True)[1]
        levels = np.full(len(values), values.mean())
        if trend == "steps":
            levels = _rounded(_means(values, spans), step)[spans]
        elif trend == "ramps":
            levels = np.interp(times_s, _means(times_s, spans), _means(values, spans))
        if accents != "none" and rng.random() < 0.8:
            rest = values - levels
            threshold = rng.uniform(0.4, 1.3) * rest.std()
            kinds = (rest > threshold) + 2 * ((rest < -threshold) & (accents == "ghosts too"))
            levels += _means(rest, kinds)[kinds]
        written[own] = levels
    return written


def less_group_means(values: Values, groups: Values) -> Values:
    """Each value less the mean of its group, such as its drum."""
    index = np.unique(groups, return_inverse=True)[1]
    return np.asarray(values - _means(values, index)[index])


def _means(values: Values, index: Indices) -> Values:
    return np.asarray(np.bincount(index, values) / np.maximum(np.bincount(index), 1))


def _rounded(values: Values, step: float) -> Values:
    return np.round(values / step) * step
