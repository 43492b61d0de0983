"""The paper's box jitter (section 4.2), which stands in for a tracker's own errors."""

from functools import cache

import numpy as np

from .. import boxes as geometry


def jitter_boxes(boxes: np.ndarray, amount: float, min_iou: float, rng: np.random.Generator) -> np.ndarray:
    """Shift and resize each box by up to ``amount`` of its size, keeping its IoU with itself above ``min_iou``."""
    choices = _corner_shifts(amount, min_iou)
    return boxes + choices[rng.integers(len(choices), size=len(boxes))] * geometry.sizes(boxes)[:, [0, 1, 0, 1]]


@cache
def _corner_shifts(amount: float, min_iou: float) -> np.ndarray:
    """In box sizes. Stretching changes no IoU, so what suits a unit square suits every box."""
    square, draws = np.array([0.0, 0, 1, 1]), np.random.default_rng(0).uniform(-amount, amount, (200_000, 4))
    moved = geometry.from_centres(0.5 + draws[:, :2], 1 + draws[:, 2:])
    # The unjittered box is the fallback, in case no draw overlaps enough.
    return np.vstack([square, moved[geometry.iou(moved, square) > min_iou]]) - square
