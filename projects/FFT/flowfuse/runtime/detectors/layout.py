"""What a family of exported detectors takes and gives."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from PIL import Image

from ... import boxes as geometry
from ..image_model import to_planes

Outputs = Mapping[str, np.ndarray]  # of one image, without the batch's axis
Candidates = tuple[np.ndarray, np.ndarray, np.ndarray]  # boxes in the input's pixels, scores and classes
PADDING = 114


@dataclass(frozen=True)
class Export:
    """What a file shows of itself."""

    path: Path
    size: tuple[int, int]  # of its input: width, height
    inputs: list[str]
    outputs: Outputs  # for a blank image
    metadata: Mapping[str, str]


@dataclass(frozen=True)
class Layout:
    decode: Callable[[Outputs], Candidates]
    class_count: int | None
    fit: Literal["centre", "corner", "stretch"]
    floor: float
    nms_iou: float | None = None
    names: Mapping[int, str] | None = None
    is_rgb: bool = True
    mean: tuple[float, ...] = (0, 0, 0)  # of pixels from 0 to 255
    deviation: tuple[float, ...] = (255, 255, 255)

    def prepare(self, image: np.ndarray, size: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The (3, height, width) input, and the scale and the offset that take the image's boxes into it."""
        own = np.array(image.shape[1::-1])
        if self.fit == "stretch":  # with Pillow, whose smoothing these models were trained with
            fitted = np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BILINEAR))
            inner, offset = np.array(size), np.zeros(2, int)
        else:
            scaled = own * (size / own).min()
            inner = np.maximum(scaled.round() if self.fit == "centre" else scaled, 1).astype(int)
            offset = (size - inner) // 2 * (self.fit == "centre")
            (left, top), (right, bottom) = offset, offset + inner
            fitted = np.full((size[1], size[0], 3), PADDING, np.uint8)
            fitted[top:bottom, left:right] = cv2.resize(image, inner.tolist())
        planes = to_planes(fitted[..., :: -1 if self.is_rgb else 1], self.mean, self.deviation)
        return planes, np.tile(inner / own, 2), np.tile(offset, 2)


def best_classes(centred: np.ndarray, scores: np.ndarray, objectness: np.ndarray | float = 1.0) -> Candidates:
    """From rows of centre x, centre y, width and height, with a score for each class."""
    classes = scores.argmax(axis=1)
    best = scores[np.arange(len(scores)), classes] * objectness
    return geometry.from_centres(centred[:, :2], centred[:, 2:4]), best, classes
