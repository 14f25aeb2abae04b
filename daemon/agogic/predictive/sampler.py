"""Samples a performance from a model's predictive distribution, chord after chord.

The random numbers that a note gets do not depend on how the stream is cut into calls.
"""

import math

import numpy as np

from agogic.basis.family import Features, Indices, Table
from agogic.predictive.model import CENTRE, CHORD_NOISE, NOTE_NOISE, SCALE, SLOW_NOISE, SLOW_S, Model
from agogic.predictive.predictor import Array
from agogic.predictive.targets import TARGETS, TIMING
from agogic.system.compiled import compiled

_GLIDE_S = 0.3  # from one window's component to the next, so that no step is heard
_NOISE_TERMS = 3


class Sampler:
    def __init__(self, model: Model, gaussian: bool, seed: np.random.SeedSequence) -> None:
        self.model, self.gaussian = model, gaussian
        self._state = model.predictor.new_state()
        self._fits = model.fits.copy()
        self.reseed(seed)
        self._slow = self._note_rng.standard_normal(len(TARGETS))
        self._component = model.predictor.draw(self._window_rng, gaussian)
        self._blend = self._component.copy()

    def reseed(self, seed: np.random.SeedSequence) -> None:
        self._window_rng, self._note_rng = map(np.random.default_rng, seed.spawn(2))

    def set_timing_spread(self, spread_s: float) -> None:
        """The timing noise of a model that learned no timing."""
        if "timing" not in self.model.manifest.targets:
            self._fits[TIMING, NOTE_NOISE] = spread_s

    def sample(
        self, features: Features, bounds: Indices, gaps_s: Table, windows: Indices, *, mean_only: bool = False
    ) -> tuple[Table, Table]:
        """The predictive mean and a sample's deviation from it, each (notes, TARGETS) in natural units.

        For each chord, `gaps_s` is the time since the one before, and `windows` counts the phrase
        windows that have opened in this call. Each new window draws a component.
        """
        model, draws = self.model, None
        notes = len(features)
        if not mean_only:
            drawn = (model.predictor.draw(self._window_rng, self.gaussian) for _ in range(windows[-1]))
            components = np.array([self._component, *drawn])
            self._component = components[-1]
            draws = np.empty((notes, len(self._blend)), np.float32)
            _glide(components, bounds, gaps_s, windows, self._blend, draws)
        mean, sampled = model.predictor.predict(
            model.inputs(features), bounds, self._state, draws, self.gaussian
        )
        result = np.zeros((2, notes, len(TARGETS)))
        _to_natural_units(mean, sampled, model.target_columns, model.fits, result)
        if not mean_only:
            normal = self._note_rng.standard_normal((notes, _NOISE_TERMS, len(TARGETS)))
            _add_noise(normal, bounds, gaps_s, self._fits, self._slow, result[1])
        return result[0], result[1]


@compiled
def _glide(
    components: Array, bounds: Indices, gaps_s: Table, windows: Indices, blend: Array, out: Array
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


@compiled
def _to_natural_units(mean: Array, sampled: Array, columns: Indices, fits: Table, out: Table) -> None:
    for note in range(len(mean)):
        for output in range(len(columns)):
            target = columns[output]
            out[0, note, target] = fits[target, CENTRE] + fits[target, SCALE] * mean[note, output]
            out[1, note, target] = fits[target, SCALE] * (sampled[note, output] - mean[note, output])


@compiled
def _add_noise(normal: Table, bounds: Indices, gaps_s: Table, fits: Table, slow: Table, out: Table) -> None:
    """A slow Ornstein-Uhlenbeck process, plus a term for each chord, plus a term for each note."""
    for chord in range(len(gaps_s)):
        first = bounds[chord]
        for target in range(len(slow)):
            kept = math.exp(-gaps_s[chord] / fits[target, SLOW_S])
            slow[target] = kept * slow[target] + math.sqrt(1 - kept * kept) * normal[first, 0, target]
            shared = (
                fits[target, SLOW_NOISE] * slow[target] + fits[target, CHORD_NOISE] * normal[first, 1, target]
            )
            for note in range(first, bounds[chord + 1]):
                out[note, target] += shared + fits[target, NOTE_NOISE] * normal[note, 2, target]
