"""The quantities behind the re-estimation of alpha."""

import torch
from torch import Tensor, nn

from agogic.training.fit.network import TorchNetwork

_BLOCK_NOTES = 32


def correlation_length(residuals: Tensor) -> Tensor:
    """How many neighbouring notes are worth one independent observation, for each mode.

    residuals (modes, runs, notes, targets). It is the variance of a block's sum over that of its terms.
    """
    blocks = residuals.unfold(2, *(2 * [min(_BLOCK_NOTES, residuals.shape[2])]))
    together, apart = blocks.sum(dim=-1).square().sum(dim=(1, 2, 3)), blocks.square().sum(dim=(1, 2, 3, 4))
    return (together / apart.clamp(min=1e-9)).clamp(min=1)


def well_determined(
    network: TorchNetwork, features: Tensor, chords: Tensor, precisions: Tensor, decay: Tensor
) -> Tensor:
    """MacKay's gamma for each mode: the sum of lambda / (lambda + alpha) over the curvature's eigenvalues.

    Each layer's Gauss-Newton block is taken as the Kronecker product of its inputs' and its outputs'
    second moments, whose eigenvalues multiply. `decay` is alpha on the scale of one note.
    """
    seen: list[tuple[Tensor, Tensor]] = []

    def watch(layer: nn.Module, inputs: tuple[Tensor, ...], output: Tensor) -> None:
        seen.append((inputs[0].detach(), output))

    hooks = [layer.register_forward_hook(watch) for layer in network.layers.values()]
    outputs = network(features, chords)
    for hook in hooks:
        hook.remove()
    probe = torch.randn_like(outputs) * precisions.sqrt()
    gradients = torch.autograd.grad(outputs, [output for _, output in seen], probe)

    gamma = torch.zeros_like(decay)
    for (inputs, _), gradient in zip(seen, gradients, strict=True):
        used = gradient.abs().sum(dim=-1, keepdim=True) > 0  # empty chord slots have no gradient
        inputs = inputs * used
        of_inputs = torch.linalg.eigvalsh(
            (inputs.mT @ inputs / used.sum(dim=1, keepdim=True).clamp(min=1)).double().cpu()
        )
        of_outputs = torch.linalg.eigvalsh((gradient.mT @ gradient / gradient.shape[1]).double().cpu())
        curvature = (of_inputs[:, :, None] * of_outputs[:, None, :]).clamp(min=0).to(decay)
        gamma += (curvature / (curvature + decay[:, None, None])).sum(dim=(1, 2))
    return gamma
