"""A trained network on PyTorch."""

from typing import Any, Self

import numpy as np
import torch
from detectron2.config import CfgNode

from ..modeling.build import load_network
from ..modeling.graphs import graphs_of
from .torch_device import torch_device


class TorchNetwork:
    """On a GPU a frame is uploaded once, and its features stay there in half precision."""

    def __init__(self, network: torch.nn.Module, cfg: CfgNode) -> None:
        self._graphs, self.info = graphs_of(network, cfg)
        self._device = next(network.parameters()).device

    @classmethod
    def load(cls, weights: str, architecture: str, device: str, threads: int) -> Self:
        network, cfg = load_network(weights, architecture)
        return cls(network.to(torch_device(device, threads)), cfg)

    def run(self, graph: str, *inputs: Any) -> list[np.ndarray]:
        return [output.float().cpu().numpy() for output in self._call(graph, inputs)]

    def encode(self, image: np.ndarray) -> list[Any]:
        return list(self._call("encode", (image,)))

    @torch.no_grad()
    def _call(self, graph: str, inputs: tuple) -> tuple[torch.Tensor, ...]:
        is_half = self._device.type == "cuda" and self.info["kind"] == "FuseTracker"
        with torch.autocast(self._device.type, torch.float16, enabled=is_half):
            return self._graphs[graph](*(torch.as_tensor(each, device=self._device) for each in inputs))
