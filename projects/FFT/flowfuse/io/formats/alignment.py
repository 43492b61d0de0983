"""Whether boxes fit the footage better one frame later or earlier, as when a file counts frames from 0."""

from collections import deque
from collections.abc import Iterable

import cv2
import numpy as np

from ...boxes import pairwise_iou, sizes
from ...structures import group_rows
from ..rows import BoxRows

MAX_FRAMES, MAX_BOXES = 100, 10  # looked at, in all and in each frame
MIN_FRAMES = 5
MIN_EVIDENCE = 2.5  # the two measures' t statistics, added
_MIN_SPREAD = 0.01  # or exact boxes on a still scene would make any difference significant
_PATCH_SIDE = 32


def fits_better_shifted(rows: BoxRows, shift: int, images: Iterable[np.ndarray], first: int) -> bool:
    """``images`` are the frames from number ``first`` on, and ``rows`` are in order of falling score.

    On its own frame a box holds more moving pixels, and looks more like the same object's box in the next frame.
    The first tells under a fixed camera and the second under a moving one. A still scene tells nothing.
    """
    by_frame = {frame: index[:MAX_BOXES] for frame, index in group_rows(rows.frames).items()}
    costs: dict[int, dict[int, tuple[float, float]]] = {0: {}, shift: {}}
    window: deque[np.ndarray] = deque(maxlen=3)
    for middle, image in zip(range(first - 1, first + MAX_FRAMES), images, strict=False):
        window.append(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY))
        if len(window) < 3 or len({each.shape for each in window}) > 1:
            continue
        before, now, after = window
        motion = np.minimum(cv2.absdiff(before, now), cv2.absdiff(now, after))
        for offset, found in costs.items():
            boxes, later = (rows[by_frame.get(middle - offset + n, np.empty(0, int))] for n in (0, 1))
            if len(boxes):
                here, there = (each.in_pixels(now.shape[::-1]).boxes for each in (boxes, later))
                stillness = -np.mean([np.log1p(_patch(motion, box).mean()) for box in here])
                found[middle - offset] = stillness, _change(now, here, after, there)
    gains = np.array([np.subtract(cost, costs[shift][n]) for n, cost in costs[0].items() if n in costs[shift]])
    if len(gains) < MIN_FRAMES:
        return False
    return bool((gains.mean(axis=0) / (gains.std(axis=0) + _MIN_SPREAD)).sum() * np.sqrt(len(gains)) > MIN_EVIDENCE)


def _change(image: np.ndarray, boxes: np.ndarray, next_image: np.ndarray, next_boxes: np.ndarray) -> float:
    """How much the boxes' contents differ from those of the boxes that overlap them most in the next frame."""
    changes = [
        np.log1p(abs(_patch(image, box) - _patch(next_image, next_boxes[overlaps.argmax()])).mean())
        for box, overlaps in zip(boxes, pairwise_iou(boxes, next_boxes), strict=True)
        if overlaps.max(initial=0) > 0.3
    ]
    return float(np.mean(changes or 0))


def _patch(image: np.ndarray, box: np.ndarray) -> np.ndarray:
    to_image = np.column_stack([np.diag(sizes(box) / _PATCH_SIDE), box[:2]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    patch = cv2.warpAffine(image, to_image, (_PATCH_SIDE, _PATCH_SIDE), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return cv2.blur(patch.astype(np.float32), (2, 2))
