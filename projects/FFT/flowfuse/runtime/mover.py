"""FlowTracker on the current frame, in the frame's own pixels."""

from collections import deque
from typing import Any

import cv2
import numpy as np

from . import camera, points
from .flow import FlowEstimator, FlowFrame
from .networks import Network
from .patches import apply_deltas, flow_patches, median_shift

MEDIAN_SPREAD = np.array([0.2, 0.1, 1.0, 1.0])  # the median flow's typical error; it says nothing of size
_SHIFT_ONLY = np.eye(2, 4)


class FrameMover:
    """Remembers the last ``depth`` frames, shrunk. This one estimates nothing, so boxes stay put."""

    smooths = True

    def __init__(self, pixels: int = 0, depth: int = 0) -> None:
        self._pixels = pixels
        self.frames: deque[FlowFrame] = deque(maxlen=depth + 1)
        self.reset()

    def reset(self) -> None:
        self.frames.clear()
        self.blank_frames = 0  # how many featureless frames have come since the newest of `frames`
        self.flow: np.ndarray | None = None  # the dense flow into the current frame, where one is estimated
        self.has_pair = False  # whether the current frame is the newest of `frames`, and has one before it
        self._skipped = 0

    def state(self) -> dict[str, Any]:
        frames, scales = np.array([f.colour for f in self.frames]), np.array([f.scale for f in self.frames])
        return {"frames": frames, "scales": scales, "blank_frames": self.blank_frames}

    def restore(self, state: dict[str, Any]) -> None:
        self.frames.extend(map(FlowFrame.of_small, state["frames"].copy(), state["scales"]))
        self.blank_frames = state["blank_frames"]

    def advance(self, frame: np.ndarray) -> None:
        self.flow, self.has_pair = None, False
        if self.frames.maxlen == 1:
            return
        current = FlowFrame.of(frame, self._pixels, self.smooths)
        if camera.is_featureless(current):
            self.blank_frames += 1
            return
        if self.frames and not np.array_equal(self.frames[-1].scale, current.scale):
            resized = [
                FlowFrame.of_small(cv2.resize(f.colour, current.grey.shape[::-1]), current.scale) for f in self.frames
            ]
            self.frames = deque(resized, self.frames.maxlen)
        self.frames.append(current)
        self._skipped, self.blank_frames, self.has_pair = self.blank_frames, 0, len(self.frames) > 1

    @property
    def picture(self) -> np.ndarray | None:
        """The current frame in grey, shrunk, unless it is blank or there is no flow."""
        return self.frames[-1].grey if self.frames and not self.blank_frames else None

    def is_cut(self) -> bool:
        return self.has_pair and camera.is_cut(self.frames[-2], self.frames[-1])

    def camera(self, targets: np.ndarray) -> np.ndarray:
        return camera.STILL

    def move(self, boxes: np.ndarray, ages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        deltas, spreads = np.zeros((len(boxes), 4)), np.full((len(boxes), 4), np.inf)
        if not self.has_pair:
            return boxes, spreads
        # Blank frames aren't kept, so they don't count towards how far back a frame lies.
        steps = np.minimum(ages - self._skipped, len(self.frames) - 1)
        self._estimate(boxes, steps, deltas, spreads)
        return apply_deltas(boxes, deltas), spreads

    def _estimate(self, boxes: np.ndarray, steps: np.ndarray, deltas: np.ndarray, spreads: np.ndarray) -> None:
        """Fill in the rows of the boxes that lie one or more ``steps`` back."""


class DenseMover(FrameMover):
    """Dense flow, read by FlowTracker's head. Without a head, boxes take their median flow."""

    def __init__(self, estimator: FlowEstimator, head: Network | None, pixels: int, depth: int) -> None:
        super().__init__(pixels, depth)
        self._estimator, self._head = estimator, head

    def advance(self, frame: np.ndarray) -> None:
        super().advance(frame)
        if self.has_pair:
            (self.flow,) = self._estimator([(self.frames[-2], self.frames[-1])])

    def camera(self, targets: np.ndarray) -> np.ndarray:
        return camera.STILL if self.flow is None else camera.camera_motion(self.flow, self.frames[-1].scale, targets)

    def _estimate(self, boxes: np.ndarray, steps: np.ndarray, deltas: np.ndarray, spreads: np.ndarray) -> None:
        assert self.flow is not None
        older = sorted(step for step in set(steps.tolist()) if step > 1)
        flows = self._estimator([(self.frames[-1 - step], self.frames[-1]) for step in older])
        for step, flow in zip([1, *older], [self.flow, *flows], strict=True):
            if (rows := np.flatnonzero(steps == step)).size:
                deltas[rows], spreads[rows] = self._regress(flow, self.frames[-1 - step], boxes[rows])

    def _regress(self, flow: np.ndarray, first: FlowFrame, boxes: np.ndarray) -> list[np.ndarray]:
        if self._head is None:
            return [median_shift(flow, boxes * first.scale) @ _SHIFT_ONLY, MEDIAN_SPREAD]
        return self._head.run("move", *flow_patches(flow, first, self.frames[-1], boxes, self._head.info["grid"]))


class SparseMover(FrameMover):
    """Flow at a few points only. For the same time it can use a frame sharp enough to show small objects."""

    smooths = False  # it would take longer than the flow, and gains nothing

    def advance(self, frame: np.ndarray) -> None:
        super().advance(frame)
        self._background = camera.STILL
        # Unlike DIS, Lucas-Kanade would take a change of brightness for motion.
        self._can_follow = self.has_pair and not camera.is_flash(self.frames[-2], self.frames[-1])

    def camera(self, targets: np.ndarray) -> np.ndarray:
        if self._can_follow:
            self._background = points.background_motion(self.frames[-2], self.frames[-1], targets)
        return self._background

    def _estimate(self, boxes: np.ndarray, steps: np.ndarray, deltas: np.ndarray, spreads: np.ndarray) -> None:
        for step in set(steps[steps > 0].tolist()) if self._can_follow else ():
            rows, pair = steps == step, (self.frames[-1 - step], self.frames[-1])
            deltas[rows, :2], spreads[rows, :2] = points.median_motion(*pair, boxes[rows], self._background)
            spreads[rows, 2:] = MEDIAN_SPREAD[2:]
