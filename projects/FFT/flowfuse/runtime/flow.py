"""Frames at the size where flow is estimated, and OpenCV's estimator."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

import cv2
import numpy as np

DIS_NAMES = "DIS", "auto"  # the values of FFT.FLOW.ESTIMATOR that mean DIS, where a dense flow is needed
MIN_SIDE = 32  # DIS refuses smaller images


@dataclass(frozen=True)
class FlowFrame:
    colour: np.ndarray  # BGR
    grey: np.ndarray
    scale: np.ndarray  # (4,): multiplies a box of the full frame into this one

    @cached_property
    def brightness(self) -> float:
        return cv2.mean(self.grey)[0]

    @classmethod
    def of(cls, frame: np.ndarray, max_pixels: int, smooth: bool = True) -> Self:
        """Shrink a BGR frame to about ``max_pixels``; 0 keeps its size."""
        height, width = frame.shape[:2]
        shrink = min(1.0, (max_pixels / (height * width)) ** 0.5) if max_pixels else 1.0
        size = max(round(width * shrink), MIN_SIDE), max(round(height * shrink), MIN_SIDE)
        return cls.of_small(
            (resize if smooth else cv2.resize)(frame, size), np.array((size[0] / width, size[1] / height) * 2)
        )

    @classmethod
    def of_small(cls, colour: np.ndarray, scale: np.ndarray) -> Self:
        return cls(colour, cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY), scale)


def resize(image: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """A new, lightly smoothed image of ``size`` (width, height), at a cost that the input's size doesn't set."""
    if image.shape[1] > 2 * size[0]:
        image = cv2.resize(image, (2 * size[0], 2 * size[1]))
    return cv2.resize(image, size)


class FlowEstimator(Protocol):
    def __call__(self, pairs: Sequence[tuple[FlowFrame, FlowFrame]]) -> list[np.ndarray]:
        """For each pair, the (H, W, 2) flow from its first frame to its second, in their pixels."""


class DISFlow:
    """Dense inverse search (Kroeger and others, 2016), without its variational refinement."""

    def __init__(self, stride: int) -> None:
        self._dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._dis.setFinestScale(0)
        self._dis.setPatchStride(stride)

    def __call__(self, pairs: Sequence[tuple[FlowFrame, FlowFrame]]) -> list[np.ndarray]:
        no_guess = np.empty(0, np.float32)
        return [self._dis.calc(first.grey, second.grey, no_guess) for first, second in pairs]
