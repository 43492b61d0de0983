"""FuseTracker on the current frame, in the frame's own pixels."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from .. import boxes as geometry
from ..tracking.protocols import Mover
from .flow import resize
from .networks import Network

MAX_ZOOM = 2.0
MAX_SIDE = 4096  # bounds the input that a very long, thin frame makes
_NONE = np.empty(0)


class FrameRefiner:
    """The backbone sees key frames, ``interval`` seconds apart.

    In between, the flow carries that frame's boxes along. They show the way back to it, where a box is then refined.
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
        self.then = self.now = np.empty((0, 4))  # its refined boxes, and where they have got to
        self._is_key = True
        self._mover: Mover | None = None  # until it has brought them into the current frame
        self._maps: list[Any] = []

    def advance(self, frame: np.ndarray, seconds: float, mover: Mover | None) -> None:
        """Take the next frame, and a ``mover`` if one can reach it. The backbone waits for the first question."""
        height, width = frame.shape[:2]
        zoom = min(self._short_side / min(height, width), MAX_ZOOM, MAX_SIDE / max(height, width))
        stride = self._network.info["stride"]
        # Stretching to whole strides spares the padding, and bends a person by a few percent at most.
        self._size = max(round(width * zoom / stride), 1) * stride, max(round(height * zoom / stride), 1) * stride
        self._scale = np.array((self._size[0] / width, self._size[1] / height) * 2)
        self._frame, self.age = frame, round(self.age + seconds, 6)
        if mover is None or not self.key.size or self.age >= self._interval:
            self.reset()
        else:
            self._mover, self._is_key = mover, False

    def release_frame(self) -> None:
        """The frame is the caller's, and no more questions about it will come."""
        self._frame = _NONE
        self._follow()

    def _features(self) -> list[Any]:
        if not self.key.size:
            self.key = resize(self._frame, self._size)
        self._maps = self._maps or self._network.encode(self.key)
        return self._maps

    def _follow(self) -> None:
        """As late as can be, since the mover does better once it has been asked for the camera's motion."""
        if self._mover and len(self.now):
            self.now, _ = self._mover.move(self.now, np.ones(len(self.now), np.int64))
        self._mover = None

    def _travelled(self, boxes: np.ndarray) -> np.ndarray | float:
        """How far each box has come since the key frame: as far as the nearest of that frame's."""
        self._follow()
        if self._is_key or not len(self.now):
            return 0.0
        _, nearest = KDTree(self.now).query(boxes)
        return np.tile(geometry.centres(self.now - self.then)[nearest], 2)

    def propose(self) -> np.ndarray:
        if not self._is_key:
            self.reset()
        (boxes,) = self._network.run("propose", np.array([self._min_objectness], np.float32), *self._features())
        return boxes / self._scale

    def refine(self, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        if not len(boxes):
            return boxes, np.empty(0), np.empty(0, np.int64)
        shift = self._travelled(boxes) * self._scale
        inside = geometry.clip(boxes * self._scale - shift, *self._size).astype(np.float32)
        refined, scores, classes = self._network.run("refine", inside, *self._features())
        refined = geometry.clip(refined + shift, *self._size)
        visible = (np.minimum(geometry.sizes(inside), geometry.sizes(refined)) >= 1).all(axis=1)
        refined = np.where(visible[:, None], refined / self._scale, boxes)
        if self._is_key:
            self.then = self.now = np.vstack([self.then, refined])
        return refined, scores * visible, classes.astype(np.int64)
