"""From a corpus to a finished model."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from agogic.errors import AgogicError, InputError
from agogic.predictive.manifest import About, Kind, Manifest, TargetFit
from agogic.predictive.model import Model, make_predictor
from agogic.predictive.predictor import Tensors
from agogic.settings.declarations import Settings
from agogic.system.progress import Progress
from agogic.training.corpora.piece import Piece
from agogic.training.corpora.reading import Corpus
from agogic.training.dataset.dataset import Dataset
from agogic.training.dataset.examples import LabelledPiece
from agogic.training.evaluate.playback import Conditions
from agogic.training.evaluate.scoring import score_model
from agogic.training.fit.adaptation import fit_player_prior, toward_player
from agogic.training.fit.calibration import with_gains, with_noise
from agogic.training.fit.linear import fit_linear
from agogic.training.fit.subspace import add_posterior


@dataclass(frozen=True)
class Recipe:
    kind: Kind
    seed: int
    epochs: int
    width: int
    without: tuple[str, ...] = ()  # families of basis functions to leave out
    start: Model | None = None  # a network whose weights training begins with

    def starting_from(self, model: Model, name: str) -> "Recipe":
        tensors = model.predictor.tensors
        if model.manifest.kind == "linear":
            raise InputError(f"{name} is a linear model; training can begin only with a network")
        return replace(self, kind=model.manifest.kind, width=tensors["first.weight"].shape[2], start=model)


def train(corpus: Corpus, recipe: Recipe, about: About, checkpoint: Path, progress: Progress) -> Model:
    dataset = Dataset(corpus, recipe.seed, recipe.without)
    if recipe.kind == "linear":
        tensors = fit_linear(dataset, progress)
    else:
        tensors = _fit_non_linear(dataset, recipe, checkpoint, progress)
    played = [each for piece in corpus.pieces if not piece.variant for each in piece.performances]
    spreads = [np.nanstd(each.velocity) for each in played]
    fits = map(TargetFit, dataset.centre.tolist(), dataset.scale.tolist())
    manifest = Manifest(
        kind=recipe.kind,
        instrument=dataset.instrument,
        about=about,
        velocity_spread=float(np.median(spreads)),
        targets=dict(zip(dataset.targets, fits, strict=True)),
        functions=tuple(dataset.basis.functions),
    )
    model = with_noise(Model(manifest, make_predictor(manifest, tensors), np.zeros(0, np.float32)), dataset)
    pieces = [labelled for labelled in dataset.pieces if not labelled.piece.variant]
    model = replace(model, player_prior=fit_player_prior(model, pieces))
    return with_gains(model, corpus.pieces, progress)


def adapt(model: Model, corpus: Corpus, about: About) -> Model:
    pieces = [LabelledPiece(piece) for piece in corpus.pieces if not piece.variant]
    return with_about(toward_player(model, pieces), about)


def check_instrument(model: Model, name: str, corpus: Corpus) -> None:
    """A keyboard model can play a line, and a line model keys, but neither has a use for drums."""
    if model.plays_drums != (corpus.pieces[0].instrument == "drums"):
        raise InputError(f"{name} is a {model.manifest.instrument} model; give playing of that instrument")


def check_validation(training: Corpus, validation: Corpus) -> None:
    if training.pieces[0].instrument != validation.pieces[0].instrument:
        raise InputError("the validation data is of another instrument than the training data")
    known = set(map(_fingerprint, training.pieces))
    for piece in validation.pieces:
        if _fingerprint(piece) in known:
            raise InputError(f"{piece.name} is in both the training and the validation data; keep them apart")


def _fingerprint(piece: Piece) -> bytes:
    """Tells a score by its notes, and a take by its velocities too, since two drummers may play one beat."""
    played = () if piece.source == "aligned" else (piece.performances[0].velocity,)
    return np.concatenate([piece.quarters, piece.pitch, *played]).tobytes()


def with_figures(model: Model, corpus: Corpus, label: str, progress: Progress) -> Model:
    """Puts the model's agreement with `corpus`, which `label` names, in its manifest."""
    scores = score_model(model, corpus.pieces, Conditions(Settings(temperature=0.0)), progress)
    figures = {f"{name} r": round(score.r, 3) for name, score in scores.curves.items()}
    if scores.timing_error_ms is not None:
        figures["timing error ms"] = round(scores.timing_error_ms, 1)
    method = f"Pearson's r with single players, at 500 ms of latency and temperature 0, on {label}."
    return with_about(model, replace(model.manifest.about, figures=figures, figures_method=method))


def with_about(model: Model, about: About) -> Model:
    return replace(model, manifest=replace(model.manifest, about=about))


def _fit_non_linear(dataset: Dataset, recipe: Recipe, checkpoint: Path, progress: Progress) -> Tensors:
    try:
        from agogic.training.fit.network import Shape
        from agogic.training.fit.trainer import DRUM_OBJECTIVE, LIGHT_OBJECTIVE, Objective, fit_network
    except ModuleNotFoundError as error:
        raise AgogicError(
            f"training a network needs {error.name}; install agogic with its `train` extra"
        ) from error
    memory = recipe.width // 2 if recipe.kind == "recurrent" else 0
    shape = Shape(width=recipe.width, memory=memory, head=recipe.width)
    objective = Objective()
    if dataset.instrument == "drums":
        shape, objective = replace(shape, input_dropout=0.03, dropout=0.0), DRUM_OBJECTIVE
    elif dataset.is_sample or dataset.instrument == "line":
        objective = LIGHT_OBJECTIVE
    fitted = fit_network(dataset, shape, objective, recipe.epochs, recipe.start, checkpoint, progress)
    return add_posterior(fitted.weights, fitted.alphas, fitted.betas, dataset, progress)
