"""How well the predictive distribution, as fitted and before any gain, covers what players did."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from agogic.predictive.model import Model
from agogic.predictive.targets import PER_CHORD
from agogic.system.compiled import compiled
from agogic.system.progress import Progress, silent
from agogic.training.corpora.piece import Piece, Values
from agogic.training.dataset.augmentation import Augmentation
from agogic.training.dataset.examples import LabelledPiece
from agogic.training.dataset.passage import predictor_for

_DRAWS = 24  # components drawn for each piece, to stand for the sum in equation 45
_INTERVAL = 0.9
_LEAST_NOISE = 1e-3  # a model whose noise was edited to zero still has a density


@dataclass(frozen=True)
class TargetScore:
    log_likelihood: float  # nats an observation, of the standardised target on its own
    coverage: float  # the share of observations within the central 90% interval


def score_distribution(
    model: Model, pieces: Sequence[Piece], look_ahead_s: float, gaussian: bool, progress: Progress = silent
) -> dict[str, TargetScore]:
    fits = model.manifest.targets
    totals = np.zeros((len(fits), 3))
    rng = np.random.default_rng(0)
    for piece in progress([piece for piece in pieces if not piece.variant], "Measuring likelihood"):
        labelled = LabelledPiece(piece)
        example = labelled.example(model.basis, Augmentation(look_ahead_s))
        features, bounds = model.inputs(example.features), example.bounds
        predictor, outputs = predictor_for(model, features, bounds), []
        for _ in range(_DRAWS):
            draw = predictor.draw(rng, gaussian)
            draws = np.broadcast_to(draw, (len(features), len(draw)))
            outputs.append(predictor.predict(features, bounds, predictor.new_state(), draws, gaussian)[1])
        for index, (fit, column) in enumerate(zip(fits.values(), model.target_columns, strict=True)):
            components = np.array([each[:, index] for each in outputs], float).T
            observed = (labelled.observed[:, :, column].astype(float) - fit.centre) / fit.scale
            if column in PER_CHORD:
                components = np.add.reduceat(components, bounds[:-1]) / np.diff(bounds)[:, None]
                observed = observed[:, bounds[:-1]]
            noise = max(math.sqrt(fit.noise_variance) / fit.scale, _LEAST_NOISE)
            _tally(np.ascontiguousarray(observed), np.ascontiguousarray(components), noise, totals[index])
    return {
        name: TargetScore(log / count, inside / count)
        for name, (count, log, inside) in zip(fits, totals.tolist(), strict=True)
        if count
    }


def effective_sample_size(weights: Values) -> float:
    return float(1 / np.sum(np.square(weights)))


def sample_sizes(model: Model) -> dict[str, object]:
    """Each mode's effective sample size, and how many samples it has. Empty for a linear model."""
    weights = model.predictor.tensors.get("mixture.weights")
    if weights is None:
        return {}
    return {
        "effective": [effective_sample_size(each.astype(float)) for each in weights],
        "samples": weights.shape[1],
    }


@compiled
def _tally(observed: Values, components: Values, noise: float, totals: Values) -> None:
    for performance in observed:
        for row in range(len(performance)):
            if math.isnan(performance[row]):
                continue
            density = below = 0.0
            for centre in components[row]:
                distance = (performance[row] - centre) / noise
                density += math.exp(-(distance**2) / 2) / (noise * math.sqrt(math.tau))
                below += math.erfc(-distance / math.sqrt(2)) / 2
            count = components.shape[1]
            totals[0] += 1
            totals[1] += math.log(max(density / count, 1e-300))
            totals[2] += abs(below / count - 0.5) <= _INTERVAL / 2
