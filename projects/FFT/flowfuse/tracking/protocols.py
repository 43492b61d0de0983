"""What a tracker asks of the rest, and what it offers. Boxes are (N, 4) arrays of x1 y1 x2 y2 in the frame's pixels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..structures import Detections, Tracks

Describer = Callable[[np.ndarray], np.ndarray]  # from boxes to their appearance embeddings, as unit vectors


class Mover(Protocol):
    """FlowTracker."""

    def move(self, boxes: np.ndarray, ages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Move boxes from ``ages`` frames ago to this one.

        Also the standard deviation of x and y, in box sizes, and of log w and log h; infinite where nothing is known.
        """

    def camera(self, targets: np.ndarray) -> np.ndarray:
        """The 2x3 transform of the background since the last frame, leaving the ``targets`` out."""


class Refiner(Protocol):
    """FuseTracker."""

    class_names: list[str]

    def refine(self, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One box, score and class (an index of ``class_names``) for each box, in order."""

    def propose(self) -> np.ndarray:
        """Boxes that may hold an object."""


@dataclass(frozen=True)
class Cues:
    """What is known of the current frame, beside its detections."""

    time: float
    seconds: float  # since the last frame
    size: tuple[int, int]  # width, height
    scene: int
    mover: Mover
    refiner: Refiner | None
    describe: Describer
    detector: Refiner | None = None  # the built-in one, on the frames where it is due

    def tracks(self, ids: np.ndarray, *columns: np.ndarray) -> Tracks:
        """This frame's result, from its ids, boxes, scores, classes and detection indices in any order of rows."""
        order = ids.argsort()
        boxes, scores, classes, rows = (column[order] for column in columns)
        return Tracks(ids[order], boxes, scores, classes, rows, (self.size[1], self.size[0]), self.time, self.scene)


class Tracker(Protocol):
    flowed: np.ndarray  # the last frame's boxes as FlowTracker moved them, for tools/demo.py to draw
    detected: np.ndarray  # and this frame's refined detections

    def update(self, detections: Detections | None, cues: Cues) -> Tracks:
        """Track one frame. ``None`` means that no detector ran on it."""

    def end_scene(self) -> None:
        """End every track. Their ids are not used again."""

    def rescale(self, factors: np.ndarray) -> None:
        """The frames' width and height have changed by ``factors``."""
