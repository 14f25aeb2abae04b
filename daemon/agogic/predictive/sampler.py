"""Samples a performance from a model's predictive distribution, chord after chord.

Every random number is keyed by the seed and by a place in the music. A place is in seconds at 120 quarters
a minute, so that a take survives a change of tempo.
"""

import math
from collections.abc import Iterable

import numpy as np

from agogic.basis.family import Features, Indices, Series, Table
from agogic.predictive.keyed_noise import fill_noise, scatter, tick_of
from agogic.predictive.model import CENTRE, CHORD_NOISE, NOTE_NOISE, SCALE, SLOW_NOISE, SLOW_S, Model
from agogic.predictive.predictor import Array, Matrix, Vector
from agogic.predictive.targets import TARGETS, TIMING, VELOCITY
from agogic.system.compiled import kernel

_GLIDE_S = 0.3  # from one window's component to the next, so that no step is heard
QUARTER_S = 0.5
_RETAKE_FADE_S = 2 * QUARTER_S  # on either side of a retake: short enough to stay within the next bar
# A player without a score's rubato still drifts over a bar or so, more than from one note to the next.
_DRIFT_S = 1.1
_DRIFT_SHARES = {SLOW_NOISE: 0.6, CHORD_NOISE: 0.25, NOTE_NOISE: 0.15}  # of the variance

_Retake = tuple[float, float, np.random.SeedSequence]  # from and to which place


class Sampler:
    def __init__(self, model: Model, gaussian: bool, seed: np.random.SeedSequence) -> None:
        self.model, self.gaussian = model, gaussian
        self._state = model.predictor.new_state()
        self._fits = model.fits.copy()
        self._rng = np.random.default_rng(0)
        self._component = self._blend = np.zeros(0, np.float32)
        self.reseed(seed)

    def reseed(self, seed: np.random.SeedSequence, retakes: Iterable[_Retake] = ()) -> None:
        self._key = _key_of(seed)
        self._retakes = [(start_s, end_s, _key_of(other)) for start_s, end_s, other in retakes]

    def set_timing_spread(self, spread_s: float) -> None:
        """The timing noise of a model that learned no timing."""
        if "timing" not in self.model.manifest.targets:
            self._fits[TIMING, SLOW_S] = _DRIFT_S
            for term, share in _DRIFT_SHARES.items():
                self._fits[TIMING, term] = spread_s * math.sqrt(share)

    def set_level_drift(self, share: float) -> None:
        """Keeps only this share of velocity's slow noise."""
        self._fits[VELOCITY, SLOW_NOISE] = share * self.model.fits[VELOCITY, SLOW_NOISE]

    def sample(
        self,
        features: Features,
        bounds: Indices,
        gaps_s: Series,
        windows: Indices,
        places_s: Series,
        pitches: Series,
        *,
        mean_only: bool = False,
    ) -> tuple[Table, Table]:
        """The predictive mean and a sample's deviation from it, each (notes, TARGETS) in natural units.

        For each chord, `gaps_s` is the time since the one before, and `windows` counts the phrase
        windows that have opened in this call. Each new window draws a component. A note's draws follow
        from its chord's place and its pitch.
        """
        model, draws = self.model, None if mean_only else self._draws(bounds, gaps_s, windows, places_s)
        mean, sampled = model.predictor.predict(
            model.inputs(features), bounds, self._state, draws, self.gaussian
        )
        shape = len(features), len(TARGETS)
        natural, deviation = np.zeros(shape), np.zeros(shape)
        if not _to_natural_units(mean, sampled, model.target_columns, model.fits, natural, deviation):
            raise FloatingPointError("it predicted a value that is not a number")
        if not mean_only:
            deviation += self._noise(places_s, bounds, pitches)
        return natural, deviation

    def _draws(self, bounds: Indices, gaps_s: Series, windows: Indices, places_s: Series) -> Array:
        if not len(self._blend):
            self._component = self._draw(places_s[0])
            self._blend = self._component.copy()
        components = self._component[None]
        if windows[-1]:
            openings = windows.searchsorted(np.arange(1, windows[-1] + 1))
            components = np.array([self._component, *map(self._draw, places_s[openings].tolist())])
            self._component = components[-1]
        draws = np.empty((bounds[-1], len(self._blend)), np.float32)
        _glide(components, bounds, gaps_s, windows, self._blend, draws)
        return draws

    def _draw(self, place_s: float) -> Array:
        key, tick = self._key, tick_of(place_s)
        for start_s, end_s, other in self._retakes:
            if tick_of(start_s) <= tick < tick_of(end_s):
                key = other
        # Setting the state costs a tenth of making a generator.
        state = {"state": scatter(key, tick) << 64 | scatter(tick, key), "inc": 1}
        self._rng.bit_generator.state = {
            "bit_generator": "PCG64",
            "state": state,
            "has_uint32": 0,
            "uinteger": 0,
        }
        return self.model.predictor.draw(self._rng, self.gaussian)

    def _noise(self, places_s: Series, bounds: Indices, pitches: Series) -> Table:
        def noise(key: int) -> Table:
            values = np.empty((len(pitches), len(TARGETS)))
            fill_noise(key, places_s, bounds, pitches, self._fits, values)
            return values

        values = noise(self._key)
        for start_s, end_s, key in self._retakes:
            inside = np.clip(1 + np.minimum(places_s - start_s, end_s - places_s) / _RETAKE_FADE_S, 0, 1)
            if inside.any() and (key != self._key or len(self._retakes) > 1):
                angle = np.repeat(inside, np.diff(bounds))[:, None] * np.pi / 2  # keeps the variance
                values = np.cos(angle) * values + np.sin(angle) * noise(key)
        return values


def _key_of(seed: np.random.SeedSequence) -> int:
    return int(seed.generate_state(1, np.uint64)[0]) >> 1


@kernel
def _glide(
    components: Matrix, bounds: Indices, gaps_s: Series, windows: Indices, blend: Vector, out: Matrix
) -> None:
    for chord in range(len(gaps_s)):
        step = np.float32(1 - math.exp(-gaps_s[chord] / _GLIDE_S))
        for index in range(len(blend)):
            goal = components[windows[chord], index]
            # Arriving outright keeps a faded share from decaying into slow subnormal numbers.
            arrived = abs(goal - blend[index]) < 1e-7
            blend[index] = goal if arrived else blend[index] + step * (goal - blend[index])
        for note in range(bounds[chord], bounds[chord + 1]):
            for index in range(len(blend)):
                out[note, index] = blend[index]


@kernel
def _to_natural_units(
    mean: Matrix, sampled: Matrix, columns: Indices, fits: Table, natural: Table, deviation: Table
) -> bool:
    """False if any value is not finite."""
    total = 0.0
    for note in range(len(mean)):
        for output in range(len(columns)):
            target = columns[output]
            natural[note, target] = fits[target, CENTRE] + fits[target, SCALE] * mean[note, output]
            deviation[note, target] = fits[target, SCALE] * (sampled[note, output] - mean[note, output])
            total += natural[note, target] + deviation[note, target]
    return math.isfinite(total)
