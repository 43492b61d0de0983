"""Instance masks, kept small enough to hold a video's worth: each is cropped, at a bit a pixel."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import InputError
from .arrays import as_numpy


@dataclass(frozen=True)
class _Crop:
    top: int
    left: int
    width: int
    bits: np.ndarray

    @classmethod
    def of(cls, mask: np.ndarray) -> _Crop | None:
        mask = mask > 0.5 if mask.dtype.kind == "f" else mask
        (rows,) = np.any(mask, axis=1).nonzero()
        if not len(rows):
            return None
        band = mask[rows[0] : rows[-1] + 1]
        left, right = np.any(band, axis=0).nonzero()[0][[0, -1]].tolist()
        return cls(int(rows[0]), left, right + 1 - left, np.packbits(band[:, left : right + 1], axis=1))

    def draw(self, canvas: np.ndarray) -> None:
        pixels = np.unpackbits(self.bits, axis=1, count=self.width)
        canvas[self.top : self.top + len(pixels), self.left : self.left + self.width] = pixels


@dataclass(frozen=True)
class Masks:
    crops: np.ndarray  # a _Crop for each mask, or None for an empty one
    shape: tuple[int, int]  # height and width, as they came
    frame_shape: tuple[int, int]  # differs where the frame was scaled and padded for the network

    @classmethod
    def pack(cls, masks: Any, frame_shape: tuple[int, int] | None = None) -> Masks:
        masks = as_numpy(masks)
        if len(masks.shape) != 3:
            raise InputError(f"detections: expected masks of shape (N, height, width), got {tuple(masks.shape)}")
        count, height, width = masks.shape
        crops = np.fromiter((_Crop.of(masks[row]) for row in range(count)), object, count)
        return cls(crops, (height, width), frame_shape or (height, width))

    def as_given(self) -> np.ndarray:
        masks = np.zeros((len(self.crops), *self.shape), bool)
        for canvas, crop in zip(masks, self.crops, strict=True):
            if crop:
                crop.draw(canvas)
        return masks

    def in_frame(self) -> np.ndarray:
        """At the frame's size, without the padding, which is the same on opposite sides."""
        if self.shape == self.frame_shape:
            return self.as_given()
        import cv2

        scale = np.divide(self.shape, self.frame_shape).min()
        height, width = (max(round(side * scale), 1) for side in self.frame_shape)
        top, left = (self.shape[0] - height) // 2, (self.shape[1] - width) // 2
        masks = np.empty((len(self.crops), *self.frame_shape), bool)
        for row, mask in enumerate(self.as_given()[:, top : top + height, left : left + width]):
            masks[row] = cv2.resize(mask * np.uint8(255), self.frame_shape[::-1]) > 127
        return masks
