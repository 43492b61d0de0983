"""RoIAlign as two matrix products, whose backward pass on a CPU is many times faster than torchvision's."""

import torch
from detectron2.layers import ROIAlign
from torch import nn

MAX_CELLS = 64 * 64  # on larger feature maps, torchvision's ROIAlign is faster than matrix products


class SeparableROIAlign(nn.Module):
    """Stands in for an aligned ``ROIAlign`` with a fixed sampling ratio, on small feature maps."""

    def __init__(self, original: ROIAlign) -> None:
        super().__init__()
        self.original = original

    def forward(self, features: torch.Tensor, rois: torch.Tensor) -> torch.Tensor:
        if not self.training or features.is_cuda or features.shape[2:].numel() > MAX_CELLS:
            return self.original(features, rois)
        boxes = rois[:, 1:] * self.original.spatial_scale - 0.5
        (rows, columns), (channels, height, width) = self.original.output_size, features.shape[1:]
        down = self._weights(boxes[:, 1], boxes[:, 3], rows, height)
        across = self._weights(boxes[:, 0], boxes[:, 2], columns, width)
        counts = rois[:, 0].long().bincount(minlength=len(features)).tolist()  # the pooler groups boxes by image
        pooled = [
            x[:, None] @ (y @ image.flatten(1)).view(-1, rows, width, channels)
            for image, y, x in zip(features.permute(0, 2, 3, 1), down.split(counts), across.split(counts), strict=True)
        ]
        return torch.cat(pooled).permute(0, 3, 1, 2)

    def _weights(self, start: torch.Tensor, end: torch.Tensor, bins: int, size: int) -> torch.Tensor:
        """(boxes, bins, size): how much each cell along one axis adds to each bin."""
        samples = bins * self.original.sampling_ratio
        points = start[:, None] + (end - start)[:, None] * (torch.arange(samples) + 0.5) / samples
        weights = (1 - (points.clamp(0, size - 1)[..., None] - torch.arange(size)).abs()).clamp(min=0)
        return (weights * ((points >= -1) & (points <= size))[..., None]).unflatten(1, (bins, -1)).mean(dim=2)
