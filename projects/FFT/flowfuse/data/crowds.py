"""Pasting cut-out people beside and over those of a crop: photos seldom show people passing each other."""

from dataclasses import dataclass

import cv2
import numpy as np

from .. import boxes as geometry
from ..io.media.images import read_image
from .datasets import MIN_VISIBILITY, record_boxes
from .photometric import recolour

MAX_CUTOUTS = 2000
HEIGHTS = (70, 240)  # pixels: a cut-out's least, and what a larger one is shrunk to
MAX_PASTED = 3


@dataclass(frozen=True)
class Cutout:
    pixels: np.ndarray  # BGR and opacity
    category: int


def find_cutouts(records: list[dict]) -> list[Cutout]:
    """The upright objects that have an outline in one piece, and end above their picture's lower edge."""
    cutouts: list[Cutout] = []
    for record in records:
        for each, box in zip(record["annotations"], record_boxes(record)[0], strict=True):
            outlines, (width, height) = each.get("segmentation"), geometry.sizes(box)
            is_whole = isinstance(outlines, list) and len(outlines) == 1 and box[3] < record["height"] - 4
            if is_whole and height > max(1.9 * width, HEIGHTS[0]) and width > 4 and len(cutouts) < MAX_CUTOUTS:
                pixels = _cut(read_image(record["file_name"]), np.reshape(outlines[0], (-1, 2)))
                cutouts.append(Cutout(pixels, each["category_id"]))
    return cutouts


def _cut(image: np.ndarray, outline: np.ndarray) -> np.ndarray:
    mask = cv2.fillPoly(np.zeros(image.shape[:2], np.uint8), [outline.round().astype(np.int32)], (255,))
    x, y, width, height = cv2.boundingRect(mask)
    shrink = min(HEIGHTS[1] / height, 1)
    pixels = np.dstack([image, mask])[y : y + height, x : x + width]
    return cv2.resize(pixels, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA)


def paste_crowd(
    crop: np.ndarray, boxes: np.ndarray, ignored: np.ndarray, cutouts: list[Cutout], rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Draw a few people into ``crop``. Returns the old and new boxes, all whole; which to ignore; the new classes."""
    frame, categories = np.array(crop.shape[1::-1]), []
    owners = np.full(crop.shape[:2], -1)  # which box is in front, where something was pasted
    for index in rng.integers(len(cutouts), size=rng.integers(1, MAX_PASTED + 1)):
        source = cutouts[index].pixels
        foot, height = _place(boxes[~ignored], frame, rng)
        size = np.minimum((height * source.shape[1] / source.shape[0] * rng.uniform(0.85, 1.1), height), frame)
        size = np.maximum(size, 2).astype(int)
        x, y = np.clip(foot - size * (0.5, 1), 0, frame - size).astype(int)
        pixels = cv2.resize(source[:, :: rng.choice([-1, 1])], size.tolist(), interpolation=cv2.INTER_AREA)
        opacity, area = pixels[..., 3].astype(np.float32) / 255, np.s_[y : y + size[1], x : x + size[0]]
        # Coats in the street are darker than the sportswear of most photos.
        dressed = (recolour(pixels[..., :3], rng) * rng.uniform(0.7, 1)).astype(np.uint8)
        crop[area] = cv2.blendLinear(dressed, crop[area], opacity, 1 - opacity)
        owners[area][opacity > 0.5] = len(boxes)
        boxes, ignored = np.vstack([boxes, [x, y, x + size[0], y + size[1]]]), np.append(ignored, False)
        categories.append(cutouts[index].category)
    # A person fills about the middle of a box, so that is where being covered counts.
    middles = geometry.from_centres(geometry.centres(boxes), geometry.sizes(boxes) * (0.6, 0.9)).astype(int)
    for row, (x1, y1, x2, y2) in enumerate(middles):
        ignored[row] |= (owners[y1 : y2 + 1, x1 : x2 + 1] > row).sum() > (1 - MIN_VISIBILITY) * (x2 - x1) * (y2 - y1)
    return boxes, ignored, np.array(categories, np.int64)


def _place(people: np.ndarray, frame: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """Where a new person's feet go, and their height: mostly just in front of someone who stands."""
    widths, heights = geometry.sizes(people).T
    standing = people[(heights > 1.7 * widths) & (heights < 1.5 * HEIGHTS[1])]
    if not len(standing) or rng.random() < 0.15:
        return rng.random(2) * frame, np.exp(rng.uniform(np.log(32), np.log(160)))
    x1, y1, x2, y2 = rng.choice(standing)
    offset = np.array([rng.choice([-1, 1]) * rng.uniform(0.12, 0.6), abs(rng.normal(0, 0.2))])
    return ((x1 + x2) / 2, y2) + offset * (y2 - y1), (y2 - y1) * rng.uniform(0.85, 1.2)
