"""The flow estimators that ``FFT.FLOW.ESTIMATOR`` names."""

from collections.abc import Sequence

import numpy as np
import torch
from fvcore.common.config import CfgNode
from fvcore.common.registry import Registry

from ...errors import InputError
from ...runtime.flow import DIS_NAMES, DISFlow, FlowEstimator, FlowFrame
from ..weights import load_weights, read_checkpoint
from .flownet2 import FlowNet2
from .raft import RAFT

FLOW_NETWORK_REGISTRY = Registry("FLOW_NETWORK")
FLOW_NETWORK_REGISTRY.__doc__ = "Modules built with no arguments, whose ``estimate`` is like FlowNet2's."
FLOW_NETWORK_REGISTRY.register(FlowNet2)
FLOW_NETWORK_REGISTRY.register(RAFT)

_SOURCES = {
    "FlowNet2": "FlowNet2_checkpoint.pth.tar, linked from https://github.com/NVIDIA/flownet2-pytorch",
    "RAFT": "torchvision's Raft_Large_Weights.DEFAULT.url",
}


class LearnedFlow:
    """A frozen flow network, as a ``FlowEstimator``."""

    def __init__(self, network: torch.nn.Module, device: str, batch_size: int) -> None:
        self.network, self.device, self.batch_size = network.to(device).eval(), device, batch_size

    @torch.no_grad()
    def __call__(self, pairs: Sequence[tuple[FlowFrame, FlowFrame]]) -> list[np.ndarray]:
        flows: dict[int, np.ndarray] = {}
        for shape in {first.grey.shape for first, _ in pairs}:
            alike = [index for index, (first, _) in enumerate(pairs) if first.grey.shape == shape]
            for start in range(0, len(alike), self.batch_size):
                batch = alike[start : start + self.batch_size]
                images = np.array([[frame.colour for frame in pairs[index]] for index in batch])
                rgb = torch.from_numpy(images).to(self.device).permute(1, 0, 4, 2, 3).flip(2).float()
                flow = self.network.estimate(*rgb).float().permute(0, 2, 3, 1).contiguous()  # type: ignore[operator]
                flows.update(zip(batch, flow.cpu().numpy(), strict=True))
        return [flows[index] for index in range(len(pairs))]


def build_flow_estimator(settings: CfgNode, device: str) -> FlowEstimator:
    """From the ``FFT.FLOW`` node."""
    name, path = settings.ESTIMATOR, settings.ESTIMATOR_WEIGHTS
    if name in DIS_NAMES:
        return DISFlow(settings.DIS_STRIDE)
    if name not in FLOW_NETWORK_REGISTRY:
        known = ", ".join(["DIS", *dict(iter(FLOW_NETWORK_REGISTRY))])
        raise InputError(f"FFT.FLOW.ESTIMATOR: no estimator named {name!r}; there are {known}")
    if not path:
        raise InputError(f"{name} has no weights: set FFT.FLOW.ESTIMATOR_WEIGHTS to {_SOURCES.get(name, 'its file')}")
    weights, network = read_checkpoint(path)["model"], FLOW_NETWORK_REGISTRY.get(name)()
    load_weights(network, weights, path)
    return LearnedFlow(network, device, settings.BATCH_SIZE)
