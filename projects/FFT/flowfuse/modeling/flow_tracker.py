"""FlowTracker (paper, 3.1): frozen optical flow, then a small head that moves every box at once."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from detectron2.config import CfgNode, configurable
from detectron2.modeling import META_ARCH_REGISTRY
from torch import nn

from ..runtime.flow import FlowEstimator
from ..runtime.patches import CHANNELS, flow_patches
from .flow import build_flow_estimator

MIN_SPREAD = 0.01  # in box sizes: no labelled box is more exact
OUTLIER_SCALES = (0.025, 0.12)  # in box sizes: where the squared loss starts to flatten


class MotionHead(nn.Module):
    """A few convolutions and one FC layer, from ``runtime.patches.flow_patches`` to each box's change."""

    def __init__(self, grid: int, conv_dims: Sequence[int], photometric: bool, uncertainty: bool) -> None:
        super().__init__()
        self.grid, self.channels, self.uncertainty = grid, CHANNELS if photometric else 2, uncertainty
        layers: list[nn.Module] = []
        for number, (inputs, outputs) in enumerate(pairwise([self.channels + 2, *conv_dims])):
            layers += [nn.Conv2d(inputs, outputs, 3, stride=2 if number < 3 else 1, padding=1), nn.ReLU()]
        self.convs = nn.Sequential(*layers, nn.Flatten())
        self.fc = nn.Linear(self.convs(torch.zeros(1, self.channels + 2, grid, grid)).shape[1], 8)
        nn.init.zeros_(self.fc.weight)  # start as the median flow
        nn.init.zeros_(self.fc.bias)

    @classmethod
    def from_config(cls, cfg: CfgNode) -> "MotionHead":
        head = cfg.MODEL.FLOW_TRACKER
        return cls(head.GRID, head.CONV_DIMS, head.PHOTOMETRIC, head.UNCERTAINTY)

    def forward(self, patches: torch.Tensor, shifts: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """Each box's change in x, y, log w and log h, and the standard deviation of each."""
        pace = (10 * shifts.abs() + 1).log() * shifts.sign()
        planes = pace[:, :, None, None].expand(-1, -1, self.grid, self.grid)
        output = self.fc(self.convs(torch.cat([patches[:, : self.channels], planes], dim=1))).float()
        median = torch.cat([shifts, torch.zeros_like(shifts)], dim=1)
        if not self.uncertainty:
            return median + 0.1 * output[:, :4], torch.full_like(median, 0.1)
        # The correction scales with the predicted uncertainty, so a reliable flow is hardly changed.
        spreads = MIN_SPREAD + 0.1 * output[:, 4:].clamp(max=5).exp()
        return median + 0.5 * spreads.detach().clamp(max=0.5) * output[:, :4], spreads


@META_ARCH_REGISTRY.register()
class FlowTracker(nn.Module):
    """Takes ``data.pairs.PairMapper``'s samples. The estimator is no submodule: it is never trained or saved."""

    @configurable
    def __init__(self, *, estimator: FlowEstimator, head: MotionHead) -> None:
        super().__init__()
        self.estimator, self.head = estimator, head

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict:
        return {"estimator": build_flow_estimator(cfg.FFT.FLOW, cfg.MODEL.DEVICE), "head": MotionHead.from_config(cfg)}

    def forward(self, batched_inputs: list[dict]) -> dict[str, torch.Tensor] | list[dict]:
        """In training, the loss; else each pair's ``flow`` and ``deltas``."""
        flows = self.estimator([sample["frames"] for sample in batched_inputs])
        inputs = [
            flow_patches(flow, sample["frames"][0], sample["frames"][1], sample["boxes"], self.head.grid)
            for flow, sample in zip(flows, batched_inputs, strict=True)
        ]
        deltas, spreads = self.head(*(self._tensor(parts) for parts in zip(*inputs, strict=True)))
        if not self.training:
            each = deltas.cpu().split([len(sample["boxes"]) for sample in batched_inputs])
            return [{"flow": flow, "deltas": part.numpy()} for flow, part in zip(flows, each, strict=True)]
        squared = (deltas - self._tensor([sample["deltas"] for sample in batched_inputs])) ** 2
        if not self.head.uncertainty:
            return {"loss_motion": squared.sum(dim=1).mean()}
        # A robust loss: where the flow has lost the object, a squared error would swamp the other samples.
        motion = torch.cat([torch.log1p(squared / scale**2) for scale in OUTLIER_SCALES], dim=1)
        spread = 2 * torch.log1p(squared.detach() / spreads**2 / 3) + torch.log(spreads / MIN_SPREAD)  # Student's t
        return {"loss_motion": motion.sum(dim=1).mean(), "loss_spread": spread.mean()}

    def _tensor(self, parts: Sequence[np.ndarray]) -> torch.Tensor:
        return torch.from_numpy(np.concatenate(parts)).to(self.head.fc.weight.device, torch.float32)
