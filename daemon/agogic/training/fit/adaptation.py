"""How players differ, as a Gaussian prior over the output layer, and its update from one player's takes."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from agogic.basis.family import Features, Indices
from agogic.predictive.model import Model
from agogic.predictive.predictor import Array
from agogic.predictive.targets import ARTICULATION, TEMPO, VELOCITY
from agogic.training.corpora.piece import Values
from agogic.training.dataset.augmentation import Augmentation
from agogic.training.dataset.examples import LabelledPiece
from agogic.training.dataset.passage import predictor_for

_RANK = 48
_EM_STEPS = 12
_PRIOR_PERFORMANCES = 20  # the weight of an isotropic guess, which matters only in a small corpus
# A take's residuals repeat with its figures and bars, so this many notes count as one observation.
_NOTES_AN_OBSERVATION = 12
_STROKES_AN_OBSERVATION = 3  # of a drummer's velocities, which carry over better to other music


def fit_player_prior(model: Model, pieces: Sequence[LabelledPiece]) -> Array:
    """A root of the covariance of performances' output layers, by EM. It spans the units' main directions."""
    sample = pieces[:: max(len(pieces) // 40, 1)]
    units = [model.predictor.output_inputs(*_describe(model, labelled)) for labelled in sample]
    moments = np.sum([each.mT @ each for each in units], axis=0, dtype=float)
    moments /= sum(each.shape[1] for each in units)
    strengths, directions = np.linalg.eigh(moments)
    strengths, directions = strengths[:, None, -_RANK:], directions[:, :, -_RANK:]
    whitening = directions / np.sqrt(np.maximum(strengths, 1e-6 * strengths.max()))
    rank = whitening.shape[-1]
    shared = whitening[:, None].astype(np.float32)
    grams, projections = map(
        np.array,
        zip(
            *(each for labelled in pieces for each in _evidence(model, labelled, shared)),
            strict=True,
        ),
    )
    covariance = np.broadcast_to(np.eye(rank) * 0.1 / rank, grams.shape[1:])
    for _ in range(_EM_STEPS):
        spreads = np.linalg.inv(np.linalg.inv(covariance) + grams)
        means = spreads @ projections[..., None]
        scatter = (spreads + means @ means.mT).sum(axis=0)
        isotropic = (
            np.trace(scatter, axis1=-2, axis2=-1)[..., None, None] / (rank * len(grams)) * np.eye(rank)
        )
        covariance = (scatter + _PRIOR_PERFORMANCES * isotropic) / (len(grams) + _PRIOR_PERFORMANCES)
    return np.asarray(whitening[:, None] @ np.linalg.cholesky(covariance), np.float32)


def toward_player(model: Model, pieces: Sequence[LabelledPiece]) -> Model:
    """The model with its output layer at the posterior mean for this player: equation 23 on that layer."""
    root = model.player_prior
    evidence = [each for labelled in pieces for each in _evidence(model, labelled, root)]
    gram, projection = (np.sum(each, axis=0) for each in zip(*evidence, strict=True))
    shift = root @ np.linalg.solve(np.eye(root.shape[-1]) + gram, projection[..., None])
    return replace(model, predictor=model.predictor.shifted(shift[..., 0].mT.astype(np.float32)))


def _describe(model: Model, labelled: LabelledPiece) -> tuple[Features, Indices]:
    example = labelled.example(model.basis, Augmentation())
    return model.inputs(example.features), example.bounds


def _evidence(model: Model, labelled: LabelledPiece, directions: Array) -> Iterator[tuple[Values, Values]]:
    """For each performance, beta Phi^T Phi and beta Phi^T residual along `directions`, by mode and target."""
    features, bounds = _describe(model, labelled)
    predictor, fits = predictor_for(model, features, bounds), list(model.manifest.targets.values())
    mean, _ = predictor.predict(features, bounds, predictor.new_state(), None, False)
    basis = predictor.output_inputs(features, bounds)[:, None] @ directions  # (modes, targets, notes, rank)
    centre, scale = np.array([(fit.centre, fit.scale) for fit in fits]).T
    beta = np.array([fit.scale**2 / max(fit.noise_variance, 1e-12) for fit in fits])
    strokes = model.plays_drums & (model.target_columns == VELOCITY)
    beta /= np.where(strokes, _STROKES_AN_OBSERVATION, _NOTES_AN_OBSERVATION)
    if labelled.piece.source == "keys":
        # A take's written lengths are guessed from the played ones, so even staccato would pass for legato.
        beta[model.target_columns == ARTICULATION] = 0
    if labelled.piece.source == "free":
        # Both are measured against a guessed score, and would carry over the guess's errors.
        beta[np.isin(model.target_columns, (ARTICULATION, TEMPO))] = 0
    for observed in labelled.observed[:, :, model.target_columns]:
        residuals = ((observed - centre) / scale - mean).T
        weighted = basis.mT * (~np.isnan(residuals) * beta[:, None]).astype(np.float32)[:, None]
        projection = weighted @ np.nan_to_num(residuals).astype(np.float32)[..., None]
        yield (weighted @ basis).astype(float), projection[..., 0].astype(float)
