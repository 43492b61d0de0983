"""FlowTracker on the current frame, in the frame's own pixels."""

from collections import deque
from typing import Any

import cv2
import numpy as np

from . import camera
from .flow import FlowEstimator, FlowFrame
from .networks import Network
from .patches import apply_deltas, flow_patches, median_shift

MEDIAN_SPREAD = np.array([0.2, 0.1, 1.0, 1.0])  # the median flow's typical error; it says nothing of size
_SHIFT_ONLY = np.eye(2, 4)


class FlowMover:
    """Remembers the last ``depth`` frames, shrunk.

    Without an estimator, boxes stay put. Without a head, they take their median flow.
    """

    def __init__(self, estimator: FlowEstimator | None, head: Network | None, pixels: int, depth: int) -> None:
        self._estimator, self._head, self._pixels = estimator, head, pixels
        self.frames: deque[FlowFrame] = deque(maxlen=depth + 1)
        self.reset()

    def reset(self) -> None:
        self.frames.clear()
        self.blank_frames = 0  # how many featureless frames have come since the newest of `frames`
        self._flow: np.ndarray | None = None
        self._skipped = 0

    def state(self) -> dict[str, Any]:
        frames, scales = np.array([f.colour for f in self.frames]), np.array([f.scale for f in self.frames])
        return {"frames": frames, "scales": scales, "blank_frames": self.blank_frames}

    def restore(self, state: dict[str, Any]) -> None:
        self.frames.extend(map(FlowFrame.of_small, state["frames"], state["scales"]))
        self.blank_frames = state["blank_frames"]

    def advance(self, frame: np.ndarray) -> None:
        self._flow = None
        if self._estimator is None:
            return
        current = FlowFrame.of(frame, self._pixels)
        if camera.is_featureless(current):
            self.blank_frames += 1
            return
        if self.frames and not np.array_equal(self.frames[-1].scale, current.scale):
            resized = [
                FlowFrame.of_small(cv2.resize(f.colour, current.grey.shape[::-1]), current.scale) for f in self.frames
            ]
            self.frames = deque(resized, self.frames.maxlen)
        if self.frames:
            (self._flow,) = self._estimator([(self.frames[-1], current)])
        self.frames.append(current)
        self._skipped, self.blank_frames = self.blank_frames, 0

    @property
    def flow(self) -> np.ndarray | None:
        """The flow into the current frame, at the size where it was estimated."""
        return self._flow

    def is_cut(self) -> bool:
        return self._flow is not None and camera.is_cut(self.frames[-2], self.frames[-1])

    def camera(self, targets: np.ndarray) -> np.ndarray:
        return camera.STILL if self._flow is None else camera.camera_motion(self._flow, self.frames[-1].scale, targets)

    def move(self, boxes: np.ndarray, ages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        deltas, spreads = np.zeros((len(boxes), 4)), np.full((len(boxes), 4), np.inf)
        if self._flow is None or self._estimator is None:
            return boxes, spreads
        # Blank frames aren't kept, so they don't count towards how far back a frame lies.
        steps = np.minimum(ages - self._skipped, len(self.frames) - 1)
        older = sorted(step for step in set(steps.tolist()) if step > 1)
        flows = dict(
            zip(older, self._estimator([(self.frames[-1 - step], self.frames[-1]) for step in older]), strict=True)
        )
        for step, flow in {1: self._flow, **flows}.items():
            if (rows := np.flatnonzero(steps == step)).size:
                deltas[rows], spreads[rows] = self._regress(flow, self.frames[-1 - step], boxes[rows])
        return apply_deltas(boxes, deltas), spreads

    def _regress(self, flow: np.ndarray, first: FlowFrame, boxes: np.ndarray) -> list[np.ndarray]:
        if self._head is None:
            return [median_shift(flow, boxes * first.scale) @ _SHIFT_ONLY, MEDIAN_SPREAD]
        return self._head.run("move", *flow_patches(flow, first, self.frames[-1], boxes, self._head.info["grid"]))
