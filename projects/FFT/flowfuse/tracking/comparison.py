"""Whose boxes to believe: the detector's or the refiner's."""

from typing import Any

import numpy as np

from .. import boxes as geometry

MEMORY = 300  # boxes
PRIOR_BOXES, PRIOR_JITTER, PRIOR_OVERLAP = 5, np.array([0.06, 0.05]), 0.87
AGREEING = (0.88, 0.94)  # the median IoU of a detection with its refined self
UNSTEADY = (1.04, 1.4)  # the refiner's jitter over the detector's


class BoxComparison:
    """Judges the detector and the refiner by the latest boxes that both have drawn, as no labels are at hand."""

    def __init__(self) -> None:
        self._last = np.empty((2, 0, 4))  # the last frame's boxes, as detected and as refined
        self._jitter = PRIOR_BOXES * PRIOR_JITTER  # of each, summed
        self._overlaps = np.empty(0)

    def state(self) -> dict[str, Any]:
        return {"last_boxes": self._last, "jitter": self._jitter, "overlaps": self._overlaps}

    def restore(self, state: dict[str, Any]) -> None:
        self._last, self._jitter, self._overlaps = state["last_boxes"], state["jitter"], state["overlaps"]

    def learn(self, detected: np.ndarray, refined: np.ndarray) -> None:
        now, before = np.stack([detected, refined]), self._last
        self._last, self._overlaps = now, np.concatenate([self._overlaps[-MEMORY:], geometry.iou(detected, refined)])
        if len(detected) and before.shape[1]:
            overlaps = geometry.pairwise_iou(now.mean(axis=0), before.mean(axis=0))
            same = overlaps.max(axis=1) > 0.4
            jumps = abs(np.log(geometry.sizes(now[:, same]) / geometry.sizes(before[:, overlaps.argmax(axis=1)[same]])))
            self._jitter = self._jitter * np.exp(-same.sum() / MEMORY) + jumps.mean(axis=2).sum(axis=1)

    @property
    def disagreement(self) -> float:
        """0 if the two draw nearly the same boxes, which makes the detector a good one; up to 1."""
        overlap = np.median(np.append(self._overlaps, [PRIOR_OVERLAP] * PRIOR_BOXES))
        return float(np.interp(overlap, AGREEING, (1, 0)))

    @property
    def steadiness(self) -> float:
        """1 if the refiner's sizes jump no more than the detector's; down to 0. Real sizes change slowly."""
        detected, refined = self._jitter + 1e-6
        return float(np.interp(refined / detected, UNSTEADY, (1, 0)))
