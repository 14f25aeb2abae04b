"""What the linear, feed-forward and recurrent basis models have in common."""

from collections.abc import Mapping
from typing import Annotated, Protocol, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray

from agogic.basis.family import Features, Indices

Array: TypeAlias = NDArray[np.float32]
# The same, as kernels take them: a row, rows, and rows for each mode.
Vector: TypeAlias = Annotated[Array, "float32[::1]"]
Matrix: TypeAlias = Annotated[Array, "float32[:, ::1]"]
Stack: TypeAlias = Annotated[Array, "float32[:, :, ::1]"]
Tensors: TypeAlias = Mapping[str, Array]


class Predictor(Protocol):
    """A posterior over f(Phi; w), the report's equation 1. Outputs are standardised targets.

    `gaussian` chooses the linear-Gaussian predictive distribution over the sampled mixture.
    """

    @property
    def tensors(self) -> Tensors: ...

    def new_state(self) -> Array:
        """The recurrent state at the start of a passage."""

    def draw(self, rng: np.random.Generator, gaussian: bool) -> Array:
        """One sample from the weight posterior, as a vector. A blend of two is a crossfade between them."""

    def predict(
        self, features: Features, bounds: Indices, state: Array, draws: Array | None, gaussian: bool
    ) -> tuple[Array, Array]:
        """The predictive mean, and the output under each note's own draw. Advances `state`.

        features (notes, functions); draws (notes, size of a draw); both results (notes, targets).
        """

    def output_inputs(self, features: Features, bounds: Indices) -> Array:
        """What the output layer reads over a whole passage: (modes, notes, units), the last unit being 1."""

    def shifted(self, shift: Array) -> Self:
        """A copy whose output layer has moved by `shift`, which is (modes, units, targets)."""


def with_ones(values: Array) -> Array:
    """Appends the constant unit that carries a layer's bias."""
    return np.concatenate([values, np.ones((*values.shape[:-1], 1), np.float32)], axis=-1)


def check_shapes(tensors: Tensors, expected: Mapping[str, tuple[int, ...]]) -> None:
    """Raises KeyError or ValueError. Compiled loops do not check bounds, so this must come first."""
    for name, shape in expected.items():
        if tensors[name].shape != shape:
            raise ValueError(f"{name} has shape {tensors[name].shape}, not {shape}")
        if not tensors[name].size:
            raise ValueError(f"{name} is empty")
