"""Narrowing a trained MobileNet: finding people takes fewer channels than ImageNet's thousand classes did."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from timm.models._efficientnet_blocks import InvertedResidual
from torch import nn

LANES = 16  # ONNX Runtime computes channels in groups of up to this many
RIDGE = 1e-5  # of the channels' mean variance, as some channels are dead


def fit_widths(model: nn.Module, weights: Mapping[str, torch.Tensor], prefix: str = "") -> None:
    """Give each block the width that it has in ``weights``, where ``model`` goes by the name ``prefix``."""
    for name, block in _blocks(model, prefix):
        stored = weights.get(f"{name}.conv_dw.scale")
        if stored is not None and 0 < stored.numel() < len(block.conv_dw.scale):
            _keep_channels(block, torch.arange(stored.numel()))


@torch.no_grad()
def prune(model: nn.Module, images: torch.Tensor, error: float) -> Iterator[tuple[str, int, int]]:
    """Narrow each block until it would lose the share ``error`` of its output's variance on ``images``.

    Yields each block's name, with its width before and after.
    """
    for name, block in _blocks(model):
        (inputs,), wanted = _observe(block, lambda: model(images))
        wanted = _points(wanted - inputs if block.has_skip else wanted)
        (hidden,), _ = _observe(block.conv_pwl, block, inputs)
        kept = _needed_channels(_points(hidden), wanted, error)
        if len(kept) < hidden.shape[1]:
            _drop_from_gate(block, inputs, kept)
            _keep_channels(block, kept)
            (narrow,), _ = _observe(block.conv_pwl, block, inputs)
            _refit(block.conv_pwl, _points(narrow), wanted)
        yield name, hidden.shape[1], len(kept)


def _blocks(model: nn.Module, prefix: str = "") -> list[tuple[str, Any]]:
    return [(name, each) for name, each in model.named_modules(prefix=prefix) if isinstance(each, InvertedResidual)]


def _observe(module: nn.Module, run: Callable, *arguments: torch.Tensor) -> tuple[tuple, torch.Tensor]:
    """The inputs and output of ``module`` during a run."""
    seen = []
    with module.register_forward_hook(lambda _, inputs, output: seen.append((inputs, output))):
        run(*arguments)
    return seen[0]


def _points(features: torch.Tensor) -> torch.Tensor:
    points = features.permute(0, 2, 3, 1).flatten(0, 2)
    return points[:: len(points) // 30_000 | 1].double()


def _regress(hidden: torch.Tensor, wanted: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    """The least-squares weights from ``hidden`` to ``wanted``, and the inverse of the former's covariance."""
    hidden = hidden - hidden.mean(dim=0)
    covariance = hidden.T @ hidden / len(hidden)
    inverse = (covariance + RIDGE * covariance.diag().mean() * torch.eye(len(covariance))).inverse()
    return inverse @ (hidden.T @ wanted / len(hidden)), inverse


def _needed_channels(hidden: torch.Tensor, wanted: torch.Tensor, error: float) -> torch.Tensor:
    """Optimal Brain Surgeon (Hassibi and Stork, 1993), by channel: drop the one that the rest stand in for best."""
    weights, inverse = _regress(hidden, wanted)
    allowance = error * wanted.var(dim=0).sum()
    kept = alive = torch.arange(hidden.shape[1])
    while len(alive) > LANES:
        cost, cheapest = (weights.square().sum(dim=1) / inverse.diag()).min(dim=0)
        if (allowance := allowance - cost) < 0:
            break
        others, shares = torch.arange(len(alive)) != cheapest, inverse[:, cheapest, None] / inverse[cheapest, cheapest]
        weights = (weights - shares * weights[cheapest])[others]
        inverse = (inverse - shares * inverse[cheapest])[others][:, others]
        alive = alive[others]
        kept = kept if len(alive) % LANES else alive
    return kept


def _drop_from_gate(block: Any, inputs: torch.Tensor, kept: torch.Tensor) -> None:
    """Squeeze-and-excitation reads every channel's mean: the typical means of the dropped ones go into its bias."""
    if hasattr(block.se, "conv_reduce"):
        (means,), _ = _observe(block.se.conv_reduce, block, inputs)
        block.se.conv_reduce.bias += block.se.conv_reduce.weight.flatten(1) @ (
            means.mean(dim=0).flatten().index_fill(0, kept, 0)
        )


def _refit(projection: Any, hidden: torch.Tensor, wanted: torch.Tensor) -> None:
    weights, _ = _regress(hidden, wanted)
    gain = projection.scale / projection.std
    projection.conv.weight.copy_((weights / gain).T[..., None, None])
    projection.shift.copy_(wanted.mean(dim=0) - hidden.mean(dim=0) @ weights + projection.mean * gain)


def _keep_channels(block: Any, kept: torch.Tensor) -> None:
    gate = dict(block.se.named_children())
    for writer in filter(None, (block.conv_pw, block.conv_dw, gate.get("conv_expand"))):
        for tensor in (*writer.parameters(), *writer.buffers()):
            tensor.data = tensor.data[kept.to(tensor.device)]
    for reader in filter(None, (block.conv_pwl.conv, gate.get("conv_reduce"))):
        reader.weight.data = reader.weight.data[:, kept.to(reader.weight.device)]
    block.conv_dw.conv.groups = len(kept)
    block.to(memory_format=torch.channels_last)
