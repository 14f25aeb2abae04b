"""Widens a model's timid mean to a player's range, without exaggerating the manner of a whole piece."""

import math

from agogic.basis.family import Indices, Row, Series, Table
from agogic.predictive.model import CENTRE, GAIN
from agogic.predictive.targets import ARTICULATION, PEDAL, TARGETS, VELOCITY
from agogic.system.compiled import inlined, kernel

_TREND_S, _MANNER_S = 0.5, 60.0  # how long a swell lasts, and a piece's overall touch
_LEVEL_NOTES, _MANNER_NOTES = 5.0, 20.0  # how many notes it takes to half believe a running mean
_FARTHEST_LEVEL = 0.3  # in units of a player's spread of velocity
_OPENING_S = 1.5  # the corpus's pieces mostly open softly, but a writer's opening says how loud it is

# The state is running means, as a sum and a count: one for each target, and then these.
_TREND, _OPENING, _OPENING_SHARE = range(len(TARGETS), len(TARGETS) + 3)
STATE_SHAPE = (len(TARGETS) + 3, 2)


@kernel
def widen(mean: Table, bounds: Indices, gaps_s: Series, fits: Table, trend: float, state: Table) -> None:
    for chord in range(len(gaps_s)):
        own = mean[bounds[chord] : bounds[chord + 1]]
        manner_kept, trend_kept = math.exp(-gaps_s[chord] / _MANNER_S), math.exp(-gaps_s[chord] / _TREND_S)
        for target in range(len(fits)):
            centre, gain, total, extra = fits[target, CENTRE], fits[target, GAIN], 0.0, 0.0
            for note in range(len(own)):
                total += own[note, target] - centre
            doubt = _LEVEL_NOTES if target == VELOCITY else _MANNER_NOTES
            manner = _running_mean(state[target], manner_kept, total, len(own), doubt)
            if target == VELOCITY:
                extra = gain * trend * _running_mean(state[_TREND], trend_kept, total, len(own), 0.0)
                # A part that is all accompaniment is still to be played about its written level.
                level = gain * (1 + trend) * manner
                extra -= level - min(max(level, -_FARTHEST_LEVEL), _FARTHEST_LEVEL)
                extra -= _opening(gain * total + extra * len(own), len(own), gaps_s[chord], state)
            elif target in (ARTICULATION, PEDAL):
                # A piece's overall touch and pedalling are left as predicted. Widened too, every piece
                # would be played either dry or drowned.
                extra = (1 - gain) * manner
            for note in range(len(own)):
                own[note, target] = centre + gain * (own[note, target] - centre) + extra


@inlined
def _opening(total: float, count: int, gap_s: float, state: Table) -> float:
    """How far the model would start from the written level. It fades over the first bars."""
    kept = math.exp(-gap_s / _OPENING_S)
    state[_OPENING_SHARE, 0] = state[_OPENING_SHARE, 0] * kept if state[_OPENING, 1] else 1.0
    share: float = state[_OPENING_SHARE, 0]
    return share * _running_mean(state[_OPENING], kept, total, count, 0.0)


@inlined
def _running_mean(sums: Row, kept: float, total: float, count: int, prior_count: float) -> float:
    sums[0], sums[1] = kept * sums[0] + total, kept * sums[1] + count
    running: float = sums[0] / (sums[1] + prior_count)
    return running
