"""The built-in detector: FuseTracker on its own RPN's proposals."""

import numpy as np
from scipy.special import expit, logit

from ... import boxes as geometry
from ...structures import Detections
from ..refiner import FrameRefiner

BIAS = 1.8  # in log-odds: its training crops held far more people per proposal than a frame does
MIN_SCORE = 0.1
NMS_IOU, VOTING_IOU = 0.45, 0.7


class BuiltinDetector:
    """It reads the frame that ``refiner`` was last shown, and so shares the backbone with the paper's tracker."""

    def __init__(self, refiner: FrameRefiner) -> None:
        self._refiner, self.class_names = refiner, dict(enumerate(refiner.class_names))

    def __call__(self, image: np.ndarray) -> Detections:
        """Each box is the mean of those that NMS merged into it, weighted by score."""
        boxes, raw, classes = self._refiner.refine(self._refiner.propose())
        scores = expit(logit(raw) - BIAS)
        kept = np.flatnonzero(scores >= MIN_SCORE)
        kept = kept[geometry.nms(boxes[kept], scores[kept], np.where(classes[kept, None] == classes[kept], NMS_IOU, 1))]
        votes = (geometry.pairwise_iou(boxes[kept], boxes) > VOTING_IOU) * raw
        voted = votes @ boxes / votes.sum(axis=1, keepdims=True)
        return Detections(voted, scores[kept].astype(float), classes[kept], self.class_names)
