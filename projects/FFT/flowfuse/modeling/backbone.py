"""timm's small ImageNet networks under Detectron2's FPN."""

from itertools import pairwise
from typing import Any

import timm
import torch
from detectron2.config import CfgNode
from detectron2.layers import ShapeSpec
from detectron2.modeling import BACKBONE_REGISTRY, FPN, Backbone

from ..config import resolve_path
from ..errors import InputError
from .pruning import fit_widths
from .weights import read_checkpoint


class MobileNet(Backbone):
    """The stages of a MobileNet or EfficientNet, as ``res2`` to ``res5``. Batch-norm statistics stay ImageNet's."""

    def __init__(self, name: str, pretrained: bool, freeze_at: int) -> None:
        super().__init__()
        if ":" in name or not timm.is_model(name):  # "hf-hub:..." in a checkpoint's config would reach the network
            raise InputError(f"MODEL.TIMM.NAME: timm has no model named {name!r}")
        network: Any = timm.create_model(name, pretrained=pretrained).eval()
        _fold_batch_norm(network)
        self.stem = torch.nn.Sequential(network.conv_stem, network.bn1)
        # The last stage only widens the features for the classifier.
        self.stages = network.blocks[:-1]
        self._names, self._out_feature_channels, self._out_feature_strides = [], {}, {}
        with torch.no_grad():
            features = self.stem(torch.zeros(1, 3, 64, 64))
            self.stem.requires_grad_(freeze_at < 1)
            for stage in self.stages:
                features = stage(features)
                stride = 64 // features.shape[-1]
                level = stride.bit_length() - 1
                stage.requires_grad_(level > freeze_at)
                self._names.append(f"res{level}")
                self._out_feature_channels[f"res{level}"] = features.shape[1]
                self._out_feature_strides[f"res{level}"] = stride
        self._out_features = list(self._out_feature_channels)
        self.to(memory_format=torch.channels_last)

    def forward(self, images: torch.Tensor) -> dict[str, torch.Tensor]:
        features, outputs = self.stem(images.contiguous(memory_format=torch.channels_last)), {}
        for name, stage in zip(self._names, self.stages, strict=True):
            features = outputs[name] = stage(features)
        return outputs


class FoldedConv(torch.nn.Module):
    """A convolution and a batch norm with frozen statistics, which scales the kernel and not the far larger output."""

    def __init__(self, conv: torch.nn.Conv2d, norm: torch.nn.BatchNorm2d) -> None:
        super().__init__()
        assert norm.running_mean is not None and norm.running_var is not None
        self.conv, self.scale, self.shift = conv, norm.weight, norm.bias
        self.mean, self.std = torch.nn.Buffer(norm.running_mean), torch.nn.Buffer((norm.running_var + norm.eps).sqrt())

    def forward(self, features: torch.Tensor) -> torch.Tensor:
        gain = self.scale / self.std
        return self.conv._conv_forward(
            features, self.conv.weight * gain.view(-1, 1, 1, 1), self.shift - self.mean * gain
        )


def _fold_batch_norm(network: torch.nn.Module) -> None:
    for parent in list(network.modules()):
        for (conv_name, conv), (norm_name, norm) in pairwise(list(parent.named_children())):
            if isinstance(conv, torch.nn.Conv2d) and isinstance(norm, timm.layers.BatchNormAct2d):
                setattr(parent, conv_name, FoldedConv(conv, norm))
                setattr(parent, norm_name, norm.act)


@BACKBONE_REGISTRY.register()
def build_mobilenet_fpn_backbone(cfg: CfgNode, input_shape: ShapeSpec) -> FPN:
    bottom_up = MobileNet(cfg.MODEL.TIMM.NAME, cfg.MODEL.TIMM.PRETRAINED, cfg.MODEL.BACKBONE.FREEZE_AT)
    # A config doesn't say how its weights were pruned, and Detectron2's loader skips layers of another shape.
    if resolve_path(cfg.MODEL.WEIGHTS).is_file():
        fit_widths(bottom_up, read_checkpoint(cfg.MODEL.WEIGHTS)["model"], "backbone.bottom_up")
    return FPN(bottom_up, cfg.MODEL.FPN.IN_FEATURES, cfg.MODEL.FPN.OUT_CHANNELS, norm=cfg.MODEL.FPN.NORM)
