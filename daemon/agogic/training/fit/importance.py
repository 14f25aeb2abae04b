"""Laplace's approximation about one mode, and the report's Algorithm 1 with it as the proposal."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from agogic.training.corpora.piece import Values

_NEWTON_STEPS = 4


class Posterior(Protocol):
    def log_density(self, point: Values) -> float:
        """Equation 19, up to a constant."""

    def gauss_newton(self, point: Values) -> tuple[Values, Values]:
        """The gradient of the log density, and A = alpha I + beta J^T J (equation 27)."""


@dataclass(frozen=True)
class Mode:
    centre: Values
    root: Values  # times its transpose, the inverse of A
    offsets: Values  # (samples, dimensions): the samples, less the centre
    weights: Values  # they sum to 1


def sample_mode(posterior: Posterior, start: Values, samples: int, rng: np.random.Generator) -> Mode:
    centre = start
    for _ in range(_NEWTON_STEPS):
        gradient, precision = posterior.gauss_newton(centre)
        centre = centre + np.linalg.solve(precision, gradient)
    root = np.linalg.cholesky(np.linalg.inv(posterior.gauss_newton(centre)[1]))
    # Mirrored pairs keep the mixture's mean on the mode, so that temperature 0 needs no sum over samples.
    half = rng.standard_normal((samples // 2, len(centre)))
    normal = np.concatenate([half, -half])
    offsets = normal @ root.T
    log_ratios = (
        np.array([posterior.log_density(centre + each) for each in offsets]) + np.sum(normal**2, axis=1) / 2
    )
    ratios = np.exp(log_ratios - log_ratios.max())
    return Mode(centre, root, offsets, ratios / ratios.sum())
