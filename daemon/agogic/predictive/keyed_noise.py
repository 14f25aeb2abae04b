"""Noise that depends only on a key and on the place in the music, so that it survives an edit."""

import math

import numpy as np

from agogic.basis.family import Indices, Series, Table
from agogic.predictive.model import CHORD_NOISE, NOTE_NOISE, SLOW_NOISE, SLOW_S
from agogic.system.compiled import inlined, kernel

# Places are told apart to a twenty-fourth of a quarter, which holds every common grid, and is wide enough
# that a live timestamp's jitter does not reach the next.
_TICK_S = 1 / 48
_ROUNDING = 0.4875  # not a half, on which sixty-fourths fall and half a sample would decide
_KNOTS = 8  # of the slow term, within its correlation time
_MEMORY = 4 * _KNOTS  # older knots would add under a thousandth of its variance
_KEPT = math.exp(-1 / _KNOTS)
_SLOW, _CHORD, _FIRST_PITCH = range(3)
_TERMS = _FIRST_PITCH + 128


@inlined
def mix(key: int, value: int) -> int:
    """A well-scattered 63-bit number for each pair, by the finalizer of SplitMix64."""
    bits = np.uint64(key) + np.uint64(value) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ bits >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(1))  # type: ignore[return-value]


@inlined
def tick_of(place_s: float) -> int:
    return math.floor(place_s / _TICK_S + _ROUNDING)


@inlined
def _normal(key: int, value: int) -> float:
    """The sum of four uniform numbers: nearly normal, but with no outlier beyond 3.5 deviations."""
    bits, most = mix(key, value), (1 << 15) - 1
    total = (bits & most) + (bits >> 15 & most) + (bits >> 30 & most) + (bits >> 45 & most)
    return (total / most - 2) * math.sqrt(3)


@inlined
def _slow(key: int, knots: float) -> float:
    """An Ornstein-Uhlenbeck process of unit variance, summed afresh from its last innovations."""
    last, value = math.floor(knots), 0.0
    for knot in range(last - _MEMORY, last + 1):
        value = _KEPT * value + math.sqrt(1 - _KEPT**2) * _normal(key, knot)
    kept: float = math.exp((last - knots) / _KNOTS)
    return kept * value + math.sqrt(max(1 - kept * kept, 0.0)) * _normal(key, last + 1)


@kernel
def scatter(key: int, value: int) -> int:
    """`mix`, for Python to call."""
    return mix(key, value)


@kernel
def fill_noise(key: int, places_s: Series, bounds: Indices, pitches: Series, fits: Table, out: Table) -> None:
    """For each note and target: a slow process, plus a term for its chord, plus a term of its own."""
    for chord in range(len(places_s)):
        tick = tick_of(places_s[chord])
        for target in range(len(fits)):
            fit, terms = fits[target], _TERMS * target
            shared = fit[CHORD_NOISE] * _normal(mix(key, terms + _CHORD), tick)
            if fit[SLOW_NOISE]:
                knots = tick * _TICK_S * _KNOTS / fit[SLOW_S]
                shared += fit[SLOW_NOISE] * _slow(mix(key, terms + _SLOW), knots)
            for note in range(bounds[chord], bounds[chord + 1]):
                own = _normal(mix(key, terms + _FIRST_PITCH + int(pitches[note])), tick)
                out[note, target] = shared + fit[NOTE_NOISE] * own
