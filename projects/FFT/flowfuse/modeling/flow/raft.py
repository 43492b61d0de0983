"""RAFT (Teed and Deng, 2020), from torchvision."""

import torch
from torch import Tensor
from torchvision.models import optical_flow
from torchvision.models.optical_flow import raft

from .padding import flow_at_any_size

SIZE_DIVISOR = 8
SMALLEST_SIDE = 128  # below it, the coarsest level of the correlation pyramid is under two pixels wide


class _CorrBlock(raft.CorrBlock):
    def index_pyramid(self, centroids_coords: Tensor) -> Tensor:
        # grid_sample's batch here has an entry for each 8x8 pixels, and cuDNN takes 65,535 at most.
        with torch.backends.cudnn.flags(enabled=False):
            return super().index_pyramid(centroids_coords)


class RAFT(optical_flow.RAFT):
    """torchvision's `raft_large`, whose published weights load as they are.

    It correlates all pairs of pixels at an eighth of the size, so memory grows with the square of the frame's area.
    """

    def __init__(self) -> None:
        super().__init__(**dict(optical_flow.raft_large(weights=None).named_children()))
        self.corr_block = _CorrBlock()

    def estimate(self, first: Tensor, second: Tensor) -> Tensor:
        """Two (B, 3, H, W) batches of any size, RGB in 0-255, to (B, 2, H, W) flow in pixels."""
        return flow_at_any_size(self._last_iterate, first, second, SIZE_DIVISOR, SMALLEST_SIDE)

    def _last_iterate(self, first: Tensor, second: Tensor) -> Tensor:
        pairs = zip(first.split(1), second.split(1), strict=True)  # singly: a 1080p pair's correlations take 4 GB
        return torch.cat([self(before / 127.5 - 1, after / 127.5 - 1)[-1] for before, after in pairs])
