"""Whose boxes to believe: the detector's or the refiner's."""

import numpy as np

from .. import boxes as geometry

MEMORY = 200  # boxes
PRIOR_BOXES, PRIOR_JITTER = 5, np.array([0.06, 0.05])
POWER = 5.0  # steeper than inverse variance, as the objects' own changes blunt the difference


class Steadiness:
    """Objects change size slowly, so the source whose sizes jump less from frame to frame is the more exact."""

    def __init__(self) -> None:
        self.last = np.empty((2, 0, 4))  # the last frame's boxes, as detected and as refined
        self.jitter = PRIOR_BOXES * PRIOR_JITTER  # of each, summed

    def refiners_share(self, detected: np.ndarray, refined: np.ndarray) -> float:
        now, before = np.stack([detected, refined]), self.last
        self.last = now
        if len(detected) and before.shape[1]:
            overlaps = geometry.pairwise_iou(now.mean(axis=0), before.mean(axis=0))
            same = overlaps.max(axis=1) > 0.4
            jumps = abs(np.log(geometry.sizes(now[:, same]) / geometry.sizes(before[:, overlaps.argmax(axis=1)[same]])))
            self.jitter = self.jitter * np.exp(-same.sum() / MEMORY) + jumps.mean(axis=2).sum(axis=1)
        weights = (self.jitter + 1e-6) ** POWER
        return float(weights[0] / weights.sum())
