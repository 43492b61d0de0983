"""A detector run on overlapping tiles of a large frame, for the objects that shrinking it would lose."""

import math
from collections.abc import Mapping
from itertools import product

import numpy as np

from ... import boxes as geometry
from ...structures import Detections
from .protocol import Detector

OVERLAP = 0.15  # the least, as a share of a tile
EDGE = 0.01  # a box that ends within this share of a tile from its edge is cut by it
SAME_IOU = 0.5
COVERED = 0.5  # the share of a cut box that a whole one must cover to replace it


def tiles(width: int, height: int, side: int) -> np.ndarray:
    """The whole frame, for the large objects, and then the fewest squares of ``side`` that cover it."""

    def starts(length: int) -> np.ndarray:
        rest = max(length - side, 0)
        return np.linspace(0, rest, 1 + math.ceil(rest / (side * (1 - OVERLAP)))).round().astype(int)

    squares = [(x, y, min(x + side, width), min(y + side, height)) for y, x in product(starts(height), starts(width))]
    return np.array(list(dict.fromkeys([(0, 0, width, height), *squares])))


class TiledDetector:
    def __init__(self, detector: Detector, side: int) -> None:
        self._detector, self._side = detector, side

    @property
    def class_names(self) -> Mapping[int, str]:
        return self._detector.class_names

    def __call__(self, image: np.ndarray) -> Detections:
        windows = tiles(image.shape[1], image.shape[0], self._side)
        parts = [self._detector(np.ascontiguousarray(image[y1:y2, x1:x2])) for x1, y1, x2, y2 in windows]
        if len(parts) == 1:
            return parts[0]
        origins = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        boxes = np.concatenate([part.boxes for part in parts]) + np.tile(windows[origins, :2], 2)
        scores = np.concatenate([part.scores for part in parts])
        classes = np.concatenate([p.classes_or_zeros() for p in parts])

        # A piece of an object often gets another class than the whole, so the class is not compared here.
        is_inner = windows[origins] != windows[0]
        is_cut = (is_inner & ((boxes - windows[origins]) * (1, 1, -1, -1) < EDGE * self._side)).any(axis=1)
        shared = geometry.intersection(boxes[:, None], boxes[~is_cut]) * (origins[:, None] != origins[~is_cut])
        (rows,) = (~is_cut | (shared.max(axis=1, initial=0) < COVERED * geometry.areas(boxes))).nonzero()

        # The detector has already suppressed within each tile, by its own rule.
        rivals = (classes[rows, None] == classes[rows]) & (origins[rows, None] != origins[rows])
        rows = rows[geometry.nms(boxes[rows], scores[rows], np.where(rivals, SAME_IOU, 1))]
        described = [part.embeddings for part in parts if part.embeddings is not None]
        embeddings = np.concatenate(described) if described and sum(map(len, described)) == len(boxes) else None
        return Detections(boxes, scores, classes, self.class_names or None, embeddings)[rows]
