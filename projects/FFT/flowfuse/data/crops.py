"""Small crops around people: what lets FuseTracker train on a CPU."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from .. import boxes as geometry

MAX_ENLARGEMENT = 2.0
BACKGROUND_SHARE = 0.15  # crops placed anywhere, so that the network sees background too
OCCLUDED_SHARE = 0.45
MAX_LEAN = 0.45  # sideways per unit of height, which is 24 degrees
MIN_HEIGHT = 14  # pixels; smaller people are ignored
MIN_SHARE_IN_CROP = 0.3


@dataclass(frozen=True)
class PersonCrop:
    heights: Sequence[int]
    sizes: Sequence[Sequence[int]]
    distractor_share: float = 0.0  # crops around objects of other classes
    leaning_share: float = 0.0  # people lean outwards under a wide lens that looks down

    def __call__(
        self, image: np.ndarray, boxes: np.ndarray, ignored: np.ndarray, others: np.ndarray, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The crop, the boxes in it, and which of them to ignore. A box outside the crop comes back empty."""
        boxes, can_tile = geometry.clip(boxes, image.shape[1], image.shape[0]), not len(boxes)
        distracts = len(others) > 0 and (can_tile or rng.random() < self.distractor_share)
        subject = (
            _choose_subject(others, np.zeros(len(others), bool), rng)
            if distracts
            else _choose_subject(boxes, ignored, rng)
        )
        height = np.exp(rng.uniform(*np.log(self.heights)))
        if subject is None:
            scale, centre, is_large = np.exp(rng.uniform(-0.7, 0.5)), rng.random(2) * image.shape[1::-1], False
        else:
            subject_height = geometry.sizes(subject)[1]
            # Shrinking a picture far below the crop would leave the crop mostly padding.
            scale = max(height / subject_height, (0.3 if can_tile else 0.9) * self.sizes[0][0] / image.shape[0])
            scale = min(scale, MAX_ENLARGEMENT, self.heights[1] / subject_height)
            centre, is_large = geometry.centres(subject), scale * subject_height > 0.85 * self.sizes[0][0]
        size = np.array(self.sizes[int(is_large)][::-1])
        scales = scale * np.exp(rng.uniform(-0.12, 0.12) * np.array([1, 0]))
        scaled_size = np.array(image.shape[1::-1]) * scales
        slack = size / 2 if subject is None else np.maximum(size - geometry.sizes(subject) * scales, 0.25 * size) / 2
        origin = centre * scales - size / 2 + rng.uniform(-1, 1, 2) * slack
        origin = np.clip(origin, np.minimum(scaled_size - size, 0), np.maximum(scaled_size - size, 0))

        lean = rng.uniform(-MAX_LEAN, MAX_LEAN) * (rng.random() < self.leaning_share)
        origin[0] += lean * size[1] / 2  # the crop's middle row stays in place

        crop = _resample(image, scales, origin, lean, size, can_tile)
        whole = _place(boxes, scales, origin, lean)
        boxes = geometry.clip(whole, *size)
        ignored = ignored | (geometry.areas(boxes) < MIN_SHARE_IN_CROP * geometry.areas(whole))
        ignored |= geometry.sizes(boxes)[:, 1] < MIN_HEIGHT
        if subject is not None and not distracts and rng.random() < OCCLUDED_SHARE:
            _occlude(crop, _place(subject, scales, origin, lean), image, rng)
        if rng.random() < 0.5:
            crop, boxes = cv2.flip(crop, 1), geometry.mirror(boxes, size[0])
        return crop, boxes, ignored


def _choose_subject(boxes: np.ndarray, ignored: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    width, height = geometry.sizes(boxes).T
    # Prefer standing people, as most tracked ones are, and avoid those too small to learn from.
    weights = ~ignored * (width > 1) * np.where(height > 1.7 * width, 3, 1) * np.clip(height - 10, 0, 60)
    if not weights.any() or rng.random() < BACKGROUND_SHARE:
        return None
    return boxes[rng.choice(len(boxes), p=weights / weights.sum())]


def _place(boxes: np.ndarray, scales: np.ndarray, origin: np.ndarray, lean: float) -> np.ndarray:
    """Where boxes lie in the crop. Each widens as the ellipse inside it does, since nobody fills a box's corners."""
    centres, sizes = geometry.centres(boxes) * scales - origin, geometry.sizes(boxes) * scales
    centres[..., 0] += lean * centres[..., 1]
    sizes[..., 0] = np.hypot(sizes[..., 0], lean * sizes[..., 1])
    return geometry.from_centres(centres, sizes)


def _resample(
    image: np.ndarray, scales: np.ndarray, origin: np.ndarray, lean: float, size: np.ndarray, tile: bool
) -> np.ndarray:
    while scales.min() < 0.6 and min(image.shape[:2]) > 3:  # a warp doesn't filter, and would alias
        halved = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
        image, scales = halved, scales * 2
    warp = np.column_stack([np.diag(scales), (scales - 1) / 2 - origin])
    warp[0] += lean * warp[1]
    border = cv2.BORDER_REFLECT if tile else cv2.BORDER_CONSTANT
    return cv2.warpAffine(image, warp, (int(size[0]), int(size[1])), borderMode=border, borderValue=(114, 114, 114))


def _occlude(crop: np.ndarray, box: np.ndarray, source: np.ndarray, rng: np.random.Generator) -> None:
    """Hide part of a person behind a patch of ``source``. The box stays whole, as tracking wants it."""
    width, height = geometry.sizes(box)
    if height < 1.7 * width:
        return
    x1, y1, x2, y2 = box + rng.uniform(0, 0.5, 4) * (-width, -height / 2, width, height / 2)
    hidden, before = rng.uniform(0.15, 0.5), rng.uniform(0.1, 0.9)
    part = rng.choice(["legs", "left", "right", "band", "post"], p=[0.25, 0.125, 0.125, 0.35, 0.15])
    if part == "legs":
        y1 = box[3] - hidden * height
    elif part == "left":
        x2 = box[0] + hidden * width
    elif part == "right":
        x1 = box[2] - hidden * width
    elif part == "band":  # a sign, a railing or a branch
        y1, y2 = box[1] + height * (before * (1 - hidden) + np.array([0, hidden]))
    else:
        x1, x2 = box[0] + width * (before * (1 - hidden) + np.array([0, hidden]))
    x1, y1, x2, y2 = geometry.clip(np.array([x1, y1, x2, y2]), crop.shape[1], crop.shape[0]).astype(int)
    rows, columns = min(y2 - y1, source.shape[0]), min(x2 - x1, source.shape[1])
    top, left = rng.integers(source.shape[0] - rows + 1), rng.integers(source.shape[1] - columns + 1)
    crop[y1 : y1 + rows, x1 : x1 + columns] = source[top : top + rows, left : left + columns]
