"""FuseTracker on the current frame, in the frame's own pixels."""

from typing import Any

import numpy as np

from .. import boxes as geometry
from .flow import resize
from .networks import Network
from .patches import median_shift

MAX_ZOOM = 2.0
MAX_SIDE = 4096  # bounds the input that a very long, thin frame makes
_NONE = np.empty(0)


class FrameRefiner:
    """The backbone sees key frames, ``interval`` seconds apart.

    In between, the flow takes each box back to the key frame to be refined there, and brings the answer forward.
    """

    def __init__(self, network: Network, short_side: int, min_objectness: float, interval: float) -> None:
        self._network, self._short_side, self._min_objectness = network, short_side, min_objectness
        self._interval = interval
        self.reset()

    @property
    def class_names(self) -> list[str]:
        return self._network.info["classes"]

    def reset(self) -> None:
        """Forget the key frame."""
        self.key, self.age = _NONE, 0.0
        self.drift = _NONE  # the flow since then
        self._maps: list[Any] = []

    def advance(self, frame: np.ndarray, seconds: float, flow: np.ndarray | None) -> None:
        """Take the next frame, and the ``flow`` into it. The backbone waits for the first question."""
        height, width = frame.shape[:2]
        zoom = min(self._short_side / min(height, width), MAX_ZOOM, MAX_SIDE / max(height, width))
        stride = self._network.info["stride"]
        # Stretching to whole strides spares the padding, and bends a person by a few percent at most.
        self._size = max(round(width * zoom / stride), 1) * stride, max(round(height * zoom / stride), 1) * stride
        self._scale = np.array((self._size[0] / width, self._size[1] / height) * 2)
        self._frame, self.age = frame, round(self.age + seconds, 6)
        if flow is None or not self.key.size or self.age >= self._interval:
            self.reset()
        else:
            self.drift = self.drift + flow if self.drift.size else flow

    def release_frame(self) -> None:
        """The frame is the caller's, and no more questions about it will come."""
        self._frame = _NONE

    def _features(self) -> list[Any]:
        if not self.key.size:
            self.key = resize(self._frame, self._size)
        self._maps = self._maps or self._network.encode(self.key)
        return self._maps

    def _travelled(self, boxes: np.ndarray) -> np.ndarray | float:
        """How far each box has come since the key frame, in the network's pixels."""
        if not self.drift.size:
            return 0.0
        to_flow, shift = np.tile(np.divide(self.drift.shape[1::-1], self._size), 2), np.zeros_like(boxes)
        for _ in range(2):  # the flow is known where a box was, not where it is
            shift = np.tile(median_shift(self.drift, (boxes - shift) * to_flow) * geometry.sizes(boxes), 2)
        return shift

    def propose(self) -> np.ndarray:
        if self.drift.size:
            self.reset()
        (boxes,) = self._network.run("propose", np.array([self._min_objectness], np.float32), *self._features())
        return boxes / self._scale

    def refine(self, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if not len(boxes):
            return boxes, np.empty(0), np.empty(0, np.int64)
        scaled = boxes * self._scale
        shift = self._travelled(scaled)
        inside = geometry.clip(scaled - shift, *self._size).astype(np.float32)
        refined, scores, classes = self._network.run("refine", inside, *self._features())
        refined = geometry.clip(refined + shift, *self._size)
        visible = (np.minimum(geometry.sizes(inside), geometry.sizes(refined)) >= 1).all(axis=1)
        return np.where(visible[:, None], refined / self._scale, boxes), scores * visible, classes.astype(np.int64)
