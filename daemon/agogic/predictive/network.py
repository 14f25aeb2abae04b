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
from typing import Self

import numpy as np

from agogic.basis.family import Features, Indices
from agogic.predictive.predictor import Array, Tensors, check_shapes, with_ones
from agogic.system.compiled import compiled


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
        self._layers = {name: (tensors[f"{name}.weight"], tensors[f"{name}.bias"]) for name in layers}
        # Importance weights sum to 1 within each mode, and the modes count equally.
        self._cumulative = np.cumsum(tensors["mixture.weights"].ravel(), dtype=float)

    def new_state(self) -> Array:
        return np.zeros((self.modes, self._memory), np.float32)

    def draw(self, rng: np.random.Generator, gaussian: bool) -> Array:
        """For each mode, its share (1 for the drawn one) and then its subspace coordinates."""
        if gaussian:
            return self.component(0, self.tensors["laplace.root"][0] @ rng.standard_normal(self.directions))
        points = self.tensors["mixture.points"]
        chosen = int(np.searchsorted(self._cumulative, rng.random() * self._cumulative[-1]))
        mode, sample = divmod(chosen, points.shape[1])
        return self.component(mode, points[mode, sample])

    def component(self, mode: int, coordinates: Array) -> Array:
        vector = np.zeros((self.modes, 1 + self.directions), np.float32)
        vector[mode, 0], vector[mode, 1:] = 1, coordinates
        return vector.ravel()

    def predict(
        self, features: Features, bounds: Indices, state: Array, draws: Array | None, gaussian: bool
    ) -> tuple[Array, Array]:
        hidden, activation = self.head_inputs(features, bounds, state)
        by_mode = self._apply("output", np.maximum(activation, 0))
        mean = by_mode[0] if gaussian else by_mode.sum(axis=0) / np.float32(self.modes)
        if draws is None:
            return mean, mean
        drawn = draws.reshape(len(draws), self.modes, -1).transpose(1, 0, 2)
        moved = ((hidden @ self.tensors["subspace.in"]) * drawn[:, :, 1:]) @ self.tensors["subspace.out"]
        moved += activation
        # Freezing which units are active is the first-order expansion of equation 30.
        head = moved * (activation > 0) if gaussian else np.maximum(moved, 0, out=moved)
        return mean, (self._apply("output", head) * drawn[:, :, :1]).sum(axis=0)

    def head_inputs(self, features: Features, bounds: Indices, state: Array) -> tuple[Array, Array]:
        """`hidden`, and the head before its rectifier: each (modes, notes, units)."""
        hidden = self._apply("first", features)
        np.maximum(hidden, 0, out=hidden)
        second = self._apply("second", hidden)
        hidden += np.maximum(second, 0, out=second)
        width = hidden.shape[2]
        context = np.zeros((self.modes, len(bounds) - 1, width + self._memory), np.float32)
        _pool(hidden, bounds, context)
        if self._memory:
            _recur(self._apply("recurrent", context[:, :, :width]), state, context)
        activation = self._apply("note", hidden)
        _add_to_notes(self._apply("chord", context), bounds, activation)
        return hidden, activation

    def output_inputs(self, features: Features, bounds: Indices) -> Array:
        return with_ones(np.maximum(self.head_inputs(features, bounds, self.new_state())[1], 0))

    def shifted(self, shift: Array) -> Self:
        weight, bias = self._layers["output"]
        moved = {"output.weight": weight + shift[:, :-1], "output.bias": bias + shift[:, -1:]}
        return type(self)({**self.tensors, **moved}, *self._sizes)

    def _apply(self, layer: str, inputs: Array) -> Array:
        weight, bias = self._layers[layer]
        outputs = inputs @ weight
        outputs += bias
        return outputs


@compiled
def _pool(hidden: Array, bounds: Indices, context: Array) -> None:
    for mode in range(hidden.shape[0]):
        for chord in range(len(bounds) - 1):
            share, mean = np.float32(1 / (bounds[chord + 1] - bounds[chord])), context[mode, chord]
            for note in range(bounds[chord], bounds[chord + 1]):
                own = hidden[mode, note]
                for unit in range(len(own)):
                    mean[unit] += share * own[unit]


@compiled
def _recur(gates: Array, state: Array, context: Array) -> None:
    """Each unit keeps a learned share of its state at every chord. The states go last in `context`."""
    modes, memory = state.shape
    offset = context.shape[2] - memory
    for mode in range(modes):
        for chord in range(gates.shape[1]):
            for unit in range(memory):
                renew = np.float32(1) / (np.float32(1) + math.exp(gates[mode, chord, unit]))
                state[mode, unit] += renew * (gates[mode, chord, memory + unit] - state[mode, unit])
                context[mode, chord, offset + unit] = state[mode, unit]


@compiled
def _add_to_notes(by_chord: Array, bounds: Indices, by_note: Array) -> None:
    for mode in range(by_note.shape[0]):
        for chord in range(len(bounds) - 1):
            shared = by_chord[mode, chord]
            for note in range(bounds[chord], bounds[chord + 1]):
                own = by_note[mode, note]
                for unit in range(len(own)):
                    own[unit] += shared[unit]
