"""What a tracker asks of the rest, and what it offers. Boxes are (N, 4) arrays of x1 y1 x2 y2 in the frame's pixels."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..structures import Detections, Tracks

# From boxes, and their rows among the frame's detections, to their appearance embeddings, as unit vectors.
Describer = Callable[[np.ndarray, np.ndarray], np.ndarray]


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

    @property
    def class_names(self) -> list[str]: ...

    def refine(self, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One box, score and class (an index of ``class_names``) for each box, in order."""


class Associator(Protocol):
    def run(self, graph: str, *inputs: np.ndarray) -> list[np.ndarray]:
        """One of its parts: weigh, predict, match or correct. See modeling/associator.py."""


@dataclass(frozen=True)
class Cues:
    """What is known of the current frame, beside its detections."""

    time: float
    seconds: float  # since the last frame
    size: tuple[int, int] | None  # width, height
    scene: int
    mover: Mover | None = None
    refiner: Refiner | None = None
    describe: Describer | None = None
    light: np.ndarray | None = None  # four numbers, which change with the whole picture's brightness and colour

    def tracks(self, shown: np.ndarray, ids: np.ndarray, *columns: np.ndarray) -> Tracks:
        """This frame's result, from ids, boxes, scores, classes, detection indices and any velocities."""
        (kept,), size = shown.nonzero(), (self.size or (0, 0))[::-1]
        order = kept[ids[kept].argsort()]
        boxes, scores, classes, rows, *more = (column[order] for column in columns)
        velocities = more[0] if more else None
        return Tracks(ids[order], boxes, scores, classes, rows, size, self.time, self.scene, velocities=velocities)


class Tracker(Protocol):
    detected: np.ndarray  # this frame's refined detections, for tools/demo.py to draw

    @property
    def flowed(self) -> np.ndarray:
        """And the last frame's boxes, as FlowTracker moved them."""

    def update(self, detections: Detections | None, cues: Cues) -> Tracks:
        """Track one frame. ``None`` means that no detector ran on it."""

    def end_scene(self) -> None:
        """End every track. Their ids are not used again."""

    def rescale(self, factors: np.ndarray) -> None:
        """The frames' width and height have changed by ``factors``."""
