"""Fits the Linear Basis Model: the closed-form posterior, with alpha and beta by EM (equations 18, 22-23)."""

from dataclasses import dataclass

import numpy as np

from agogic.predictive.predictor import Tensors, with_ones
from agogic.system.progress import Progress
from agogic.training.corpora.piece import Values
from agogic.training.dataset.dataset import Dataset

_AUGMENTATIONS = 6


@dataclass(frozen=True)
class LinearPosterior:
    mean: Values  # m_N
    root: Values  # times its transpose, S_N
    alpha: float
    beta: float


def linear_posterior(gram: Values, projection: Values, squares: float, count: float) -> LinearPosterior:
    """From Phi^T Phi, Phi^T t, t^T t and the number of targets, under the prior N(0, I / alpha)."""
    eigenvalues, vectors = np.linalg.eigh(gram)
    eigenvalues, rotated = np.maximum(eigenvalues, 0), vectors.T @ projection
    alpha, beta = 1.0, count / squares
    for _ in range(2000):
        variances = 1 / (alpha + beta * eigenvalues)
        mean = beta * variances * rotated
        error = squares - 2 * mean @ rotated + mean**2 @ eigenvalues
        before = alpha, beta
        alpha = len(mean) / (mean @ mean + variances.sum())
        beta = count / (error + variances @ eigenvalues)
        if np.allclose((alpha, beta), before, rtol=1e-8):
            break
    return LinearPosterior(vectors @ mean, vectors * np.sqrt(variances), alpha, beta)


def fit_linear(dataset: Dataset, progress: Progress) -> Tensors:
    units, targets = dataset.basis.size + 1, len(dataset.targets)
    grams, projections = np.zeros((targets, units, units)), np.zeros((targets, units))
    squares, counts = np.zeros((2, targets))
    rng = np.random.default_rng([dataset.seed, 2])
    for labelled in progress(dataset.trained_on(0) * _AUGMENTATIONS, "Fitting"):
        example = dataset.example(labelled, rng)
        basis = with_ones((example.features - dataset.feature_centre) / dataset.feature_scale)
        # The augmentations of a piece are one set of observations between them.
        roots = np.sqrt(example.weights / _AUGMENTATIONS).astype(np.float32)
        for target in range(targets):
            weighted, observed = basis * roots[:, target, None], example.targets[:, target] * roots[:, target]
            grams[target] += weighted.T @ weighted
            projections[target] += observed.astype(np.float32) @ weighted
            squares[target] += observed @ observed
        counts += example.weights.sum(axis=0) / _AUGMENTATIONS
    posteriors = [linear_posterior(*each) for each in zip(grams, projections, squares, counts, strict=True)]
    # Folding the standardisation into the weights lets the player read the basis functions as they are.
    to_raw = np.diag(np.append(1 / dataset.feature_scale, 1.0))
    to_raw[-1, :-1] = -dataset.feature_centre / dataset.feature_scale
    return {
        "mean": np.column_stack([to_raw @ each.mean for each in posteriors]).astype(np.float32),
        "root": np.array([to_raw @ each.root for each in posteriors], np.float32),
    }
