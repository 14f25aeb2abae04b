"""The non-linear basis models in torch, for training. `predictive/network.py` plays the same weights.

All modes train side by side: every tensor's first axis is the mode, and no weight is shared.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import torch
from torch import Tensor, nn

_MASKS = 1 << 16  # at least so many different dropout masks


@dataclass(frozen=True)
class Shape:
    modes: int = 3
    width: int = 96
    memory: int = 48  # recurrent units; 0 gives the feed-forward model
    head: int = 96
    input_dropout: float = 0.1
    dropout: float = 0.1


class _Layer(nn.Module):
    def __init__(self, modes: int, inputs: int, outputs: int, scale: float = 1.0) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(modes, inputs, outputs) * scale / inputs**0.5)
        self.bias = nn.Parameter(torch.zeros(modes, 1, outputs))

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.baddbmm(self.bias, inputs, self.weight)


class TorchNetwork(nn.Module):
    def __init__(self, functions: int, targets: int, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        modes, width, memory = shape.modes, shape.width, shape.memory
        layers = {
            "first": _Layer(modes, functions, width),
            "second": _Layer(modes, width, width),
            "note": _Layer(modes, width, shape.head, 0.7),
            "chord": _Layer(modes, width + memory, shape.head, 0.7),
            "output": _Layer(modes, shape.head, targets, 0.1),
        }
        if memory:
            layers["recurrent"] = _Layer(modes, width, 2 * memory, 0.5)
            with torch.no_grad():
                # The units start with memories from two chords to a few hundred.
                layers["recurrent"].bias[..., :memory] = torch.linspace(0, 5.5, memory)
        self.layers = nn.ModuleDict(layers)

    def forward(self, features: Tensor, chord: Tensor) -> Tensor:
        """(modes, runs, notes, functions) and each note's chord within its run -> (..., targets)."""
        modes, runs, notes, _ = features.shape
        shape, layers = self.shape, self.layers
        hidden = layers["first"](self._drop(features.flatten(1, 2), shape.input_dropout)).relu()
        hidden = hidden + layers["second"](self._drop(hidden, shape.dropout)).relu()

        # Each run has as many chord slots as notes; the unused ones come last and are never read.
        slot = (
            chord + notes * torch.arange(modes * runs, device=chord.device).view(modes, runs, 1)
        ).flatten()
        rows = hidden.flatten(0, 1)
        sizes = rows.new_zeros(len(rows)).index_add(0, slot, rows.new_ones(len(rows))).clamp(min=1)
        context = (torch.zeros_like(rows).index_add(0, slot, rows) / sizes[:, None]).view_as(hidden)
        if shape.memory:
            # In half precision, a long memory's share would round to 1.
            gates = layers["recurrent"](context).to(layers["recurrent"].get_parameter("bias").dtype)
            gate, proposal = gates.view(modes * runs, notes, -1).chunk(2, dim=-1)
            keep = gate.sigmoid()
            state = _Recurrence.apply(keep, (1 - keep) * proposal)  # type: ignore[no-untyped-call]
            context = torch.cat([context, state.view(modes, runs * notes, -1).to(context.dtype)], dim=-1)
        from_chord = layers["chord"](self._drop(context, shape.dropout)).flatten(0, 1).index_select(0, slot)
        from_note = layers["note"](self._drop(hidden, shape.dropout))
        output: Tensor = layers["output"]((from_note + from_chord.view_as(from_note)).relu())
        return output.view(modes, runs, notes, -1)

    def _drop(self, values: Tensor, share: float) -> Tensor:
        if not self.training or not share:
            return values
        # Each mask is a random stretch of one long pattern: fresh random numbers cost more than the layers.
        size = values.numel()
        pattern = _pattern(1 << (size + _MASKS).bit_length(), share, values.dtype, values.device)
        start = int(torch.randint(len(pattern) - size, ()))
        return values * pattern[start : start + size].view(values.shape)


@lru_cache(maxsize=8)
def _pattern(size: int, share: float, dtype: torch.dtype, device: torch.device) -> Tensor:
    kept = torch.rand(size, generator=torch.Generator().manual_seed(0)) >= share
    return (kept / (1 - share)).to(device, dtype)


class _Recurrence(torch.autograd.Function):
    """state[t] = keep[t] * state[t - 1] + inflow[t], whose gradient is the same recurrence backwards."""

    @staticmethod
    def forward(ctx: Any, keep: Tensor, inflow: Tensor) -> Tensor:
        state = _scan(keep, inflow)
        ctx.save_for_backward(keep, state)
        return state

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        keep, state = ctx.saved_tensors
        to_inflow = _scan(keep.roll(-1, 1).flip(1), gradients[0].flip(1)).flip(1)
        return to_inflow * nn.functional.pad(state[:, :-1], (0, 0, 1, 0)), to_inflow


def _scan(keep: Tensor, inflow: Tensor) -> Tensor:
    """Solves the recurrence on every second step and fills in the rest: linear work, logarithmic depth."""
    steps = keep.shape[1]
    if steps == 1:
        return inflow
    pairs = steps // 2 * 2
    odd_keep = keep[:, 1::2]
    odd = _scan(odd_keep * keep[:, :pairs:2], torch.addcmul(inflow[:, 1::2], odd_keep, inflow[:, :pairs:2]))
    state = inflow.clone()
    state[:, 1::2] = odd
    state[:, 2::2].addcmul_(keep[:, 2::2], odd[:, : (steps - 1) // 2])
    return state
