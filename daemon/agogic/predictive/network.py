"""The feed-forward and recurrent basis models (equations 4-6) with both predictive distributions.

Several independently trained networks, the posterior's modes, run side by side. In each:

    hidden  = two layers over a note's basis functions
    context = the mean of `hidden` over the note's chord, and a gated recurrence over those means
    head    = relu(note(hidden) + chord(context))
    targets = output(head)

A mode's weights vary in a small subspace of the hidden `note` layer: coordinates z add
subspace.in @ diag(z) @ subspace.out to it. That layer follows the recurrence, so all of a mode's
components share one recurrent state and the player can pass between them at any note.
"""

import math
from bisect import bisect_left
from functools import cached_property
from typing import Self

import numpy as np

from agogic.basis.family import Features, Indices
from agogic.predictive.layer import Layer
from agogic.predictive.predictor import Array, Matrix, Stack, Tensors, Vector, check_shapes, with_ones
from agogic.system.compiled import inlined, kernel

_ZERO, _NO_DRAWS = np.float32(0), np.zeros((0, 0), np.float32)


class NetworkPredictor:
    def __init__(self, tensors: Tensors, functions: int, targets: int) -> None:
        self.tensors = tensors
        self.modes, width, head = tensors["note.weight"].shape
        _, samples, self.directions = tensors["mixture.points"].shape
        self._memory = tensors["chord.weight"].shape[1] - width
        self._sizes = functions, targets
        layers = {
            "first": (functions, width),
            "second": (width, width),
            "note": (width, head),
            "chord": (width + self._memory, head),
            "output": (head, targets),
            **({"recurrent": (width, 2 * self._memory)} if self._memory else {}),
        }
        shapes: dict[str, tuple[int, ...]] = {
            **{f"{name}.weight": shape for name, shape in layers.items()},
            **{f"{name}.bias": (1, shape[1]) for name, shape in layers.items()},
            "subspace.in": (width, self.directions),
            "subspace.out": (self.directions, head),
            "laplace.root": (self.directions, self.directions),
            "mixture.points": (samples, self.directions),
            "mixture.weights": (samples,),
        }
        check_shapes(tensors, {name: (self.modes, *shape) for name, shape in shapes.items()})
        self._layers = {name: Layer(tensors[f"{name}.weight"], tensors[f"{name}.bias"]) for name in layers}
        # As `_outputs` reads them, with the head's or the hidden units last.
        weight, inward = (tensors[name].swapaxes(1, 2).copy() for name in ("output.weight", "subspace.in"))
        self._head = weight, tensors["output.bias"].copy(), inward, tensors["subspace.out"].copy()
        # Importance weights sum to 1 within each mode, and the modes count equally.
        self._cumulative = np.cumsum(tensors["mixture.weights"].ravel(), dtype=float).tolist()

    @cached_property
    def _components(self) -> list[Array]:
        return [
            self.component(mode, point)
            for mode, points in enumerate(self.tensors["mixture.points"])
            for point in points
        ]

    def new_state(self) -> Array:
        return np.zeros((self.modes, self._memory), np.float32)

    def draw(self, rng: np.random.Generator, gaussian: bool) -> Array:
        """For each mode, its share (1 for the drawn one) and then its subspace coordinates."""
        if gaussian:
            return self.component(0, self.tensors["laplace.root"][0] @ rng.standard_normal(self.directions))
        return self._components[bisect_left(self._cumulative, rng.random() * self._cumulative[-1])]

    def component(self, mode: int, coordinates: Array) -> Array:
        vector = np.zeros((self.modes, 1 + self.directions), np.float32)
        vector[mode, 0], vector[mode, 1:] = 1, coordinates
        return vector.ravel()

    def predict(
        self, features: Features, bounds: Indices, state: Array, draws: Array | None, gaussian: bool
    ) -> tuple[Array, Array]:
        hidden, activation = self.head_inputs(features, bounds, state)
        shape = len(features), self._sizes[1]
        mean, sampled = np.zeros(shape, np.float32), np.zeros(shape, np.float32)
        drawn = _NO_DRAWS if draws is None else np.ascontiguousarray(draws, np.float32)
        head = np.empty(activation.shape[2], np.float32)
        _outputs(hidden, activation, drawn, gaussian, *self._head, head, mean, sampled)
        return mean, mean if draws is None else sampled

    def head_inputs(self, features: Features, bounds: Indices, state: Array) -> tuple[Array, Array]:
        """`hidden`, and the head before its rectifier: each (modes, notes, units)."""
        layers = self._layers
        hidden = layers["first"].apply(np.ascontiguousarray(features, np.float32)[None])
        np.maximum(hidden, _ZERO, out=hidden)
        context = np.zeros((self.modes, len(bounds) - 1, hidden.shape[2] + self._memory), np.float32)
        _add_and_pool(layers["second"].apply(hidden), bounds, hidden, context)
        if self._memory:
            _recur(layers["recurrent"].apply(context), state, context)
        activation = layers["note"].apply(hidden)
        _add_to_notes(layers["chord"].apply(context), bounds, activation)
        return hidden, activation

    def output_inputs(self, features: Features, bounds: Indices) -> Array:
        return with_ones(np.maximum(self.head_inputs(features, bounds, self.new_state())[1], 0))

    def shifted(self, shift: Array) -> Self:
        weight, bias = self.tensors["output.weight"], self.tensors["output.bias"]
        moved = {"output.weight": weight + shift[:, :-1], "output.bias": bias + shift[:, -1:]}
        return type(self)({**self.tensors, **moved}, *self._sizes)


@kernel
def _add_and_pool(second: Stack, bounds: Indices, hidden: Stack, context: Stack) -> None:
    """Adds the rectified second layer to `hidden`, whose mean over each chord goes first in `context`."""
    for mode in range(hidden.shape[0]):
        for chord in range(len(bounds) - 1):
            share, mean = np.float32(1 / (bounds[chord + 1] - bounds[chord])), context[mode, chord]
            for note in range(bounds[chord], bounds[chord + 1]):
                own, added = hidden[mode, note], second[mode, note]
                for unit in range(len(own)):
                    own[unit] += _rectified(added[unit])
                    mean[unit] += share * own[unit]


@kernel
def _recur(gates: Stack, state: Matrix, context: Stack) -> None:
    """Each unit keeps a learned share of its state at every chord. The states go last in `context`."""
    modes, memory = state.shape
    offset = context.shape[2] - memory
    for mode in range(modes):
        for chord in range(gates.shape[1]):
            for unit in range(memory):
                renew = np.float32(1) / (np.float32(1) + math.exp(gates[mode, chord, unit]))
                state[mode, unit] += renew * (gates[mode, chord, memory + unit] - state[mode, unit])
                context[mode, chord, offset + unit] = state[mode, unit]


@kernel
def _add_to_notes(by_chord: Stack, bounds: Indices, by_note: Stack) -> None:
    for mode in range(by_note.shape[0]):
        for chord in range(len(bounds) - 1):
            shared = by_chord[mode, chord]
            for note in range(bounds[chord], bounds[chord + 1]):
                own = by_note[mode, note]
                for unit in range(len(own)):
                    own[unit] += shared[unit]


@kernel
def _outputs(
    hidden: Stack, activation: Stack, draws: Matrix, gaussian: bool,
    weight: Stack, bias: Stack, inward: Stack, outward: Stack, head: Vector, mean: Matrix, sampled: Matrix,
) -> None:  # fmt: skip
    """Adds each mode's share of the mean and of each note's draw, if any. `head` is scratch space."""
    modes, directions, _ = inward.shape
    for mode in range(modes):
        # The Gaussian is about the first mode alone.
        of_mean, at = np.float32((mode == 0) if gaussian else 1 / modes), mode * (1 + directions)
        for note in range(len(mean)):
            own = activation[mode, note]
            for unit in range(len(head)):
                head[unit] = _rectified(own[unit])
            _add_output(head, weight[mode], bias[mode, 0], of_mean, mean[note])
            if not len(draws) or not draws[note, at]:
                continue
            for unit in range(len(head)):
                head[unit] = own[unit]
            for direction in range(directions):
                step = draws[note, at + 1 + direction] * _dot(hidden[mode, note], inward[mode, direction])
                for unit in range(len(head)):
                    head[unit] += step * outward[mode, direction, unit]
            for unit in range(len(head)):
                # Freezing which units are active is the first-order expansion of equation 30.
                head[unit] = _ZERO if (own[unit] if gaussian else head[unit]) <= 0 else head[unit]
            _add_output(head, weight[mode], bias[mode, 0], draws[note, at], sampled[note])


@inlined
def _add_output(head: Vector, weight: Matrix, bias: Vector, share: np.float32, out: Vector) -> None:
    for target in range(len(out)):
        out[target] += share * (_dot(head, weight[target]) + bias[target])


@inlined
def _dot(first: Vector, second: Vector) -> np.float32:
    total = _ZERO
    for index in range(len(first)):
        total += first[index] * second[index]
    return total


@inlined
def _rectified(value: np.float32) -> np.float32:
    return _ZERO if value < 0 else value  # NaN stays NaN, so that it is noticed
