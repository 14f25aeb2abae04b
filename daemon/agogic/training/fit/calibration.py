"""What is fitted after the weights: the noise about the mean, and the gain that widens the mean."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agogic.basis.family import Indices
from agogic.predictive.model import Model, make_predictor
from agogic.predictive.targets import PER_CHORD
from agogic.settings.declarations import Settings
from agogic.system.progress import Progress
from agogic.training.corpora.piece import Piece, Values
from agogic.training.dataset.dataset import Dataset
from agogic.training.evaluate.playback import Conditions
from agogic.training.evaluate.scoring import score_model
from agogic.training.fit.noise import fit_noise
from agogic.training.fit.subspace import one_mode

# For each target, the curves that show it and their wanted spread, where a player's is 1. Timing is
# kept narrower, since a misplaced note is more obtrusive than a misjudged one. A drum's timing has no gain.
_WANTED_SPREADS: dict[str, tuple[tuple[str, ...], float]] = {
    "velocity": (("velocity", "shaping"), 0.94),
    "tempo": (("tempo",), 0.85),
    "timing": (("timing",), 0.75),
    "articulation": (("articulation",), 0.9),
    "pedal": (("pedal",), 0.86),
}
# How much less smooth than the players' our velocities may be. Closing the gap costs agreement with them.
_ROUGHER_BY = 0.02
_GAIN_RANGE = (1.0, 4.0)
_GAIN_ROUNDS = 4
_GAIN_PIECES = 60


def with_noise(model: Model, dataset: Dataset) -> Model:
    """Each mode is measured on the pieces that it never saw."""
    passages: dict[str, list[tuple[Values, Indices, Values]]] = {name: [] for name in dataset.targets}
    tensors = model.predictor.tensors
    modes = [tensors]
    if model.manifest.kind != "linear":
        modes = [one_mode(tensors, mode) for mode in range(len(tensors["note.weight"]))]
    for mode, own in enumerate(modes):
        predictor = make_predictor(model.manifest, own)
        for labelled in dataset.held_out(mode):
            example = dataset.example(labelled)
            bounds, sizes = example.bounds, np.diff(example.bounds)
            mean = predictor.predict(example.features, bounds, predictor.new_state(), None, False)[0]
            for index, (name, column) in enumerate(zip(dataset.targets, dataset.columns, strict=True)):
                residuals = labelled.observed[:, :, column] - (
                    dataset.centre[index] + dataset.scale[index] * mean[:, index]
                )
                if column in PER_CHORD:
                    by_chord = np.add.reduceat(residuals, bounds[:-1], axis=1) / sizes
                    passages[name] += [
                        (example.onset_s[bounds[:-1]], np.arange(len(bounds)), each) for each in by_chord
                    ]
                else:
                    passages[name] += [(example.onset_s, bounds, each) for each in residuals]
    fits = {}
    for (name, fit), column in zip(model.manifest.targets.items(), dataset.columns, strict=True):
        noise = fit_noise(passages[name])
        if column in PER_CHORD:
            noise = replace(noise, chord_noise=noise.note_noise, note_noise=0.0)
        fits[name] = replace(noise, centre=fit.centre, scale=fit.scale)
    return replace(model, manifest=replace(model.manifest, targets=fits))


def with_gains(model: Model, pieces: Sequence[Piece], progress: Progress) -> Model:
    """Plays pieces through the engine at the default temperature, and widens each curve to its range."""
    scored = [piece for piece in pieces if not piece.variant]
    sample = scored[:: max(len(scored) // _GAIN_PIECES, 1)]
    on_grid, free = Conditions(Settings(seed=0)), Conditions(Settings(seed=0, rubato="free"))
    for _ in progress(range(_GAIN_ROUNDS), "Fitting the gains"):
        curves, fits = score_model(model, sample, on_grid).curves, dict(model.manifest.targets)
        if "tempo" in curves:  # on the grid, its range is set by the bounds and not by the gain
            curves["tempo"] = score_model(model, sample, free).curves["tempo"]
        for name, (shown_by, wanted) in _WANTED_SPREADS.items():
            if name == "velocity" and model.plays_drums:
                shown_by = ("accent",)
            spreads = [curves[curve].spread for curve in shown_by if curve in curves]
            if name in fits and spreads:
                gain = fits[name].gain * wanted / max(float(np.mean(spreads)), 1e-3)
                fits[name] = replace(fits[name], gain=float(np.clip(gain, *_GAIN_RANGE)))
        velocity = curves["velocity"]
        roughness = velocity.smooth_players - _ROUGHER_BY - velocity.smooth
        most = 0.0 if model.plays_drums else 0.5
        trend_gain = float(np.clip(model.manifest.trend_gain + 2 * roughness, 0, most))
        model = replace(model, manifest=replace(model.manifest, targets=fits, trend_gain=trend_gain))
    return model
