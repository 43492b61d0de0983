"""The paper's box jitter (section 4.2), which stands in for a tracker's own errors."""

import numpy as np

from .. import boxes as geometry


def jitter_boxes(boxes: np.ndarray, amount: float, min_iou: float, rng: np.random.Generator) -> np.ndarray:
    """Shift and resize each box by up to ``amount`` of its size, keeping its IoU with itself above ``min_iou``."""
    size = geometry.sizes(boxes)
    draws = rng.uniform(-amount, amount, (24, len(boxes), 4))
    draws[-1] = 0  # the box itself, should every other draw stray too far
    candidates = geometry.from_centres(geometry.centres(boxes) + draws[..., :2] * size, size * (1 + draws[..., 2:]))
    return candidates[(geometry.iou(candidates, boxes) > min_iou).argmax(axis=0), np.arange(len(boxes))]
