"""What a caller hands the predictor, checked for the mistakes that would otherwise give wrong tracks in silence."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from .. import boxes as geometry
from ..errors import InputError
from ..structures import Detections
from .media.images import check_frame_size

MAX_COORDINATE = 1e6
LONG_STEP = 100  # frames; steps this long from the start mean a clock in milliseconds or finer
MAX_REPEATS = 2  # a real clock may give one time to a few frames
MAX_FRACTION = 2.0  # boxes in fractions of the frame may reach a little past 1


def as_bgr(frame: np.ndarray) -> np.ndarray:
    is_image = (
        isinstance(frame, np.ndarray) and frame.size and frame.ndim > 1 and frame.shape[2:] in ((), (1,), (3,), (4,))
    )
    if not is_image or frame.dtype != np.uint8:
        got = f"{frame.dtype} of shape {frame.shape}" if isinstance(frame, np.ndarray) else type(frame).__name__
        raise InputError(f"frame: expected a BGR uint8 array of shape (height, width, 3), got {got}")
    check_frame_size(frame.shape[1], frame.shape[0], "frame")
    if frame.shape[2:] == (3,):
        return np.ascontiguousarray(frame)
    return cv2.cvtColor(frame, cv2.COLOR_BGRA2BGR if frame.shape[2:] == (4,) else cv2.COLOR_GRAY2BGR)


@dataclass(frozen=True)
class Clock:
    time: float | None = None
    steps: int = 0
    long_steps: int = 0
    repeats: int = 0  # of the current time

    def at(self, timestamp: float | None, fps: float) -> "Clock":
        """The clock at the next frame."""
        if timestamp is not None and not math.isfinite(timestamp):
            raise InputError(f"timestamp must be a number of seconds, not {timestamp}")
        if self.time is None:
            return replace(self, time=float(timestamp or 0))
        time = self.time + 1 / fps if timestamp is None else float(timestamp)
        step = time - self.time
        after = Clock(time, self.steps + 1, self.long_steps + (step * fps > LONG_STEP), (self.repeats + 1) * (not step))
        if step < 0:
            raise InputError(f"timestamp {time} is before the last frame's, {self.time}; call reset() for a new video")
        if after.long_steps == after.steps == 2:
            raise InputError(
                f"timestamps are {step:g} apart at {fps:g} frames a second. Give them in seconds, not milliseconds; "
                f"or, if frames really come so seldom, set fps to {1 / step:.3g}"
            )
        if after.repeats > MAX_REPEATS:
            raise InputError(
                f"timestamp {time} has not changed in {after.repeats + 1} frames, so the clock is too coarse: "
                "float32 can't hold an epoch time, nor whole seconds a frame's"
            )
        return after


@dataclass(frozen=True)
class BoxCounts:
    """One odd box is a detector's glitch. If most of a stream's are odd, they are in another layout."""

    total: int = 0
    inverted: int = 0
    fractional: int = 0

    def after(self, boxes: np.ndarray, size: tuple[int, int] | None) -> "BoxCounts":
        if (boxes[:, 2:] > boxes[:, :2] + 2 * MAX_FRACTION).all():  # as in nearly every frame
            return BoxCounts(self.total + len(boxes), self.inverted, self.fractional)
        inverted = (boxes[:, 2:] < boxes[:, :2]).any(axis=1) & (boxes[:, 2:] > 0).all(axis=1)
        fractional = (abs(boxes) < MAX_FRACTION).all(axis=1) & boxes.any(axis=1)
        counts = BoxCounts(
            self.total + int(boxes.any(axis=1).sum()),  # rows of zeros are padding
            self.inverted + int(inverted.sum()),
            self.fractional + int(fractional.sum()),
        )
        if size and min(size) > MAX_FRACTION and 2 * counts.fractional > counts.total:
            raise InputError("detections: the boxes are fractions of the frame; give x1 y1 x2 y2 in pixels")
        if 2 * counts.inverted > counts.total:
            raise InputError("detections: most boxes end before they begin, as x y w h would; give x1 y1 x2 y2")
        return counts


def usable_rows(detections: Detections, size: tuple[int, int] | None, min_score: float) -> np.ndarray:
    """The rows that are finite, cover a pixel of the frame, and reach ``min_score`` unless that is 0."""
    scores = detections.scores
    (rows,) = ((abs(detections.boxes) < MAX_COORDINATE).all(axis=1) & np.isfinite(scores)).nonzero()
    boxes = detections.boxes[rows]
    rows = rows[
        (geometry.sizes(geometry.clip(boxes, *size)) >= 1 if size else geometry.sizes(boxes) > 1e-6).all(axis=1)
    ]
    return rows[scores[rows] >= min_score] if min_score else rows
