"""The Linear Basis Model, whose predictive distribution is exactly Gaussian (equations 22-25)."""

from typing import Self

import numpy as np

from agogic.basis.family import Features, Indices
from agogic.predictive.predictor import Array, Tensors, check_shapes, with_ones
from agogic.system.blas import one_blas_thread


class LinearPredictor:
    """Tensors: `mean` (functions + 1, targets) is m_N; `root[target]` times its transpose is S_N."""

    def __init__(self, tensors: Tensors, functions: int, targets: int) -> None:
        units = functions + 1
        check_shapes(tensors, {"mean": (units, targets), "root": (targets, units, units)})
        self.tensors = tensors
        self._mean, self._root = tensors["mean"], tensors["root"]

    def new_state(self) -> Array:
        return np.zeros(0, np.float32)

    def draw(self, rng: np.random.Generator, gaussian: bool) -> Array:
        normal = rng.standard_normal((*self._root.shape[:2], 1), np.float32)
        with one_blas_thread():
            return np.ravel(self._root @ normal)

    def predict(
        self, features: Features, bounds: Indices, state: Array, draws: Array | None, gaussian: bool
    ) -> tuple[Array, Array]:
        basis = with_ones(features)
        with one_blas_thread():
            mean = basis @ self._mean
        if draws is None:
            return mean, mean
        return mean, mean + (draws.reshape(len(basis), -1, basis.shape[1]) @ basis[:, :, None])[:, :, 0]

    def output_inputs(self, features: Features, bounds: Indices) -> Array:
        return with_ones(features)[None]

    def shifted(self, shift: Array) -> Self:
        units, targets = self._mean.shape
        return type(self)({**self.tensors, "mean": self._mean + shift[0]}, units - 1, targets)
