"""The posterior of each trained network in a subspace of its hidden weights, and its sampled mixture."""

from dataclasses import dataclass

import numpy as np

from agogic.predictive.network import NetworkPredictor
from agogic.predictive.predictor import Array, Tensors
from agogic.system.progress import Progress
from agogic.training.corpora.piece import Values
from agogic.training.dataset.dataset import Dataset
from agogic.training.fit.importance import sample_mode

DIRECTIONS = 8
SAMPLES = 32


@dataclass(frozen=True)
class Block:
    """One piece at the head of one network."""

    inputs: Array  # (notes, directions): hidden @ subspace.in
    activation: Array  # (notes, head)
    targets: Array  # (notes, targets), less the output's bias
    precisions: Array  # (notes, targets)


@dataclass(frozen=True)
class SubspacePosterior:
    """Over z, where the `note` layer is its trained value plus subspace.in @ diag(z) @ subspace.out."""

    blocks: list[Block]
    directions_out: Array  # (directions, head)
    output: Array  # (head, targets)
    alpha: float
    trained: Values  # the trained weights' own coordinates: the prior is centred on minus these

    def log_density(self, point: Values) -> float:
        misfit = sum(
            np.sum(block.precisions * self._forward(block, point)[1] ** 2, dtype=float)
            for block in self.blocks
        )
        return float(-(misfit + self.alpha * np.sum((point + self.trained) ** 2)) / 2)

    def gauss_newton(self, point: Values) -> tuple[Values, Values]:
        gradient, precision = -self.alpha * (point + self.trained), self.alpha * np.eye(len(point))
        through_head = np.einsum("dh,ht->htd", self.directions_out, self.output).reshape(len(self.output), -1)
        for block in self.blocks:
            head, residual = self._forward(block, point)
            active = (head > 0).astype(np.float32)
            jacobian = (active @ through_head).reshape(len(head), -1, len(point)) * block.inputs[:, None, :]
            jacobian = jacobian.reshape(-1, len(point))
            weighted = jacobian.T * block.precisions.ravel()
            gradient, precision = gradient + weighted @ residual.ravel(), precision + weighted @ jacobian
        return gradient, precision

    def _forward(self, block: Block, point: Values) -> tuple[Array, Array]:
        head = (block.inputs * point.astype(np.float32)) @ self.directions_out
        head += block.activation
        np.maximum(head, 0, out=head)
        return head, block.targets - head @ self.output


def one_mode(tensors: Tensors, mode: int) -> Tensors:
    return {name: value[mode : mode + 1] for name, value in tensors.items()}


def add_posterior(
    weights: Tensors, alphas: Values, betas: Values, dataset: Dataset, progress: Progress
) -> Tensors:
    """`betas` (modes, targets) is the precision of one unit of an example's weight."""
    modes, width, head = weights["note.weight"].shape
    shapes = {
        "subspace.in": (width, DIRECTIONS),
        "subspace.out": (DIRECTIONS, head),
        "laplace.root": (DIRECTIONS, DIRECTIONS),
        "mixture.points": (SAMPLES, DIRECTIONS),
        "mixture.weights": (SAMPLES,),
    }
    tensors = {name: value.copy() for name, value in weights.items()}
    tensors |= {name: np.zeros((modes, *shape), np.float32) for name, shape in shapes.items()}
    rng = np.random.default_rng([dataset.seed, 3])
    for mode in progress(range(modes), "Sampling the posterior"):
        own = one_mode(tensors, mode)
        posterior, directions_in = _posterior(own, alphas[mode], betas[mode], dataset, mode)
        found = sample_mode(posterior, np.zeros(DIRECTIONS), SAMPLES, rng)
        own["note.weight"][0] += (directions_in * found.centre) @ posterior.directions_out
        own["subspace.in"][0], own["subspace.out"][0] = directions_in, posterior.directions_out
        own["laplace.root"][0] = found.root
        own["mixture.points"][0], own["mixture.weights"][0] = found.offsets, found.weights
    return tensors


def _posterior(
    own: Tensors, alpha: float, beta: Values, dataset: Dataset, mode: int
) -> tuple[SubspacePosterior, Array]:
    # The layer's leading singular pairs: the paths by which a note most affects its targets.
    left, strengths, right = np.linalg.svd(own["note.weight"][0], full_matrices=False)
    directions_in, directions_out = left[:, :DIRECTIONS], right[:DIRECTIONS]
    network = NetworkPredictor(own, dataset.basis.size, len(dataset.targets))
    blocks = []
    for example in map(dataset.example, dataset.trained_on(mode)):
        hidden, activation = network.head_inputs(example.features, example.bounds, network.new_state())
        targets = (example.targets - own["output.bias"][0]).astype(np.float32)
        precisions = (example.weights * beta).astype(np.float32)
        blocks.append(Block(hidden[0] @ directions_in, activation[0], targets, precisions))
    trained = strengths[:DIRECTIONS].astype(float)
    return SubspacePosterior(blocks, directions_out, own["output.weight"][0], alpha, trained), directions_in
