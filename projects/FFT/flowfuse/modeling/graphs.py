"""A trained network as functions of plain tensors. PyTorch runs these modules, and ONNX is exported from them."""

from typing import Any

import torch
from detectron2.config import CfgNode
from torch import nn

from .associator import Associator
from .flow_tracker import MotionHead
from .fuse_tracker import FuseTracker


class _Part(nn.Module):
    def __init__(self, model: FuseTracker) -> None:
        super().__init__()
        self.model = model

    def named(self, maps: tuple[torch.Tensor, ...]) -> dict[str, torch.Tensor]:
        return dict(zip(self.model.proposal_generator.in_features, maps, strict=True))


class Encode(_Part):
    def forward(self, image: torch.Tensor) -> tuple[torch.Tensor, ...]:
        """From (H, W, 3) BGR uint8, with sides that the backbone's stride divides, to the feature maps."""
        planes = image[None].permute(0, 3, 1, 2)
        planes = planes[:, [2, 1, 0]] if self.model.input_format == "RGB" else planes
        features = self.model.backbone((planes.float() - self.model.pixel_mean) / self.model.pixel_std)
        return tuple(features[name] for name in self.model.proposal_generator.in_features)


class Propose(_Part):
    def forward(self, min_objectness: torch.Tensor, *maps: torch.Tensor) -> tuple[torch.Tensor]:
        return (self.model.propose(self.named(maps), min_objectness),)


class Refine(_Part):
    def forward(self, boxes: torch.Tensor, *maps: torch.Tensor) -> tuple[torch.Tensor, ...]:
        return self.model.refine(self.named(maps), boxes)


def graphs_of(network: nn.Module, cfg: CfgNode) -> tuple[dict[str, nn.Module], dict[str, Any]]:
    """The network's functions by name, and what a caller must know to use them."""
    if isinstance(network, Associator):
        return dict(network.items()), {"kind": "Associator"}
    if isinstance(network, MotionHead):
        return {"move": network}, {"kind": "FlowTracker", "grid": network.grid}
    assert isinstance(network, FuseTracker)
    info = {"kind": "FuseTracker", "classes": list(cfg.DATASETS.CLASSES), "stride": network.backbone.size_divisibility}
    return {"encode": Encode(network), "propose": Propose(network), "refine": Refine(network)}, info
