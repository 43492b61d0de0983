"""Boxes over many frames, as every file format is read into. Frames count from 1 and corners from 0."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

from ..boxes import sizes
from ..class_groups import class_key
from ..errors import InputError
from ..structures import MAX_DETECTIONS, Tracks

MAX_FRAME_NUMBER = 100_000_000
MAX_COORDINATE = 1e9
NORMALISED = (1.0, 1.0)  # the image size of boxes that are given as shares of the image


@dataclass(frozen=True)
class BoxRows:
    path: Path
    lines: np.ndarray  # where each row is in the file, for errors
    frames: np.ndarray
    ids: np.ndarray
    boxes: np.ndarray  # x1 y1 x2 y2
    scores: np.ndarray
    classes: np.ndarray | None = None
    class_names: Mapping[int, str] = field(default_factory=dict)
    from_sizes: bool = False  # the file gave widths and heights, not far corners
    unit: str = "line"  # what ``lines`` counts
    image_size: tuple[float, float] | None = None  # the width and height that the boxes were made for, if stated
    counts_from: int | None = None  # the first frame's number, where the format or a column's name suggests one
    frames_are_certain: bool = False  # known to count from 1, as when they came from the images' names

    def __len__(self) -> int:
        return len(self.frames)

    def __getitem__(self, rows: np.ndarray) -> BoxRows:
        columns = {name: getattr(self, name) for name in ("lines", "frames", "ids", "boxes", "scores", "classes")}
        return replace(self, **{name: column[rows] for name, column in columns.items() if column is not None})

    @classmethod
    def from_tracks(
        cls,
        history: Sequence[Tracks],
        frames: Iterable[int] | None = None,
        class_names: Mapping[int, str] | None = None,
    ) -> BoxRows:
        """The rows of one ``Tracks`` per frame, which are 1, 2, ... unless given. ``class_names`` keeps the classes."""
        numbers = np.fromiter(range(1, len(history) + 1) if frames is None else frames, np.int64)
        repeated = np.repeat(numbers, np.array([len(tracks) for tracks in history], int))
        return cls(
            Path("tracks"),
            repeated,
            repeated,
            np.concatenate([np.empty(0), *(tracks.ids for tracks in history)]),
            np.concatenate([np.empty((0, 4)), *(tracks.boxes for tracks in history)]),
            np.concatenate([np.empty(0), *(tracks.scores for tracks in history)]),
            np.concatenate([np.empty(0, int), *(tracks.classes for tracks in history)]) if class_names else None,
            class_names or {},
            unit="frame",
        )

    def of_class(self, *names: str) -> np.ndarray:
        """Which rows have one of these classes, by name or by number."""
        if self.classes is None:
            return np.zeros(len(self), bool)
        wanted = set(map(class_key, names))
        numbers = [n for n in np.unique(self.classes) if {str(n), class_key(self.class_names.get(n, str(n)))} & wanted]
        return np.isin(self.classes, numbers)

    def reject(self, bad: np.ndarray, cause: str) -> None:
        """Raise for the first row marked in ``bad``, if any."""
        if bad.any():
            raise InputError(f"{self.path}, {self.unit} {self.lines[bad.argmax()]}: {cause}")

    def checked(self) -> BoxRows:
        """These rows with whole frame and class numbers, once they pass what holds for any file of boxes."""
        self.reject(self.frames != np.round(self.frames), "the frame number is not a whole number")
        self.reject(self.frames < 0, "the frame number is negative")
        self.reject(self.frames > MAX_FRAME_NUMBER, f"the frame number is past the limit of {MAX_FRAME_NUMBER:,}")
        self.reject((np.isfinite(self.boxes) & (abs(self.boxes) > MAX_COORDINATE)).any(axis=1), "the box is too large")
        _, frame_index, counts = np.unique(self.frames, return_inverse=True, return_counts=True)
        self.reject(counts[frame_index] > MAX_DETECTIONS, f"this frame is past the limit of {MAX_DETECTIONS:,} boxes")
        classes = self.classes
        if classes is not None:
            self.reject((classes != np.round(classes)) | (abs(classes) >= 2**31), "the class is not a whole number")
            classes = classes.astype(np.int64)
        if any("\ufffd" in name for name in self.class_names.values()):
            raise InputError(f"{self.path}: a class name is not UTF-8 text; save the file as UTF-8")
        if self.image_size != NORMALISED:
            self.check_coordinates()
        return replace(self, frames=self.frames.astype(np.int64), classes=classes)

    def in_pixels(self, size: tuple[int, ...]) -> BoxRows:
        """These rows on frames of this width and height, if the file states another size."""
        if self.image_size is None:
            return self
        across, down = np.divide(size, self.image_size)
        if self.image_size != NORMALISED and abs(across / down - 1) > 0.02:
            raise InputError(
                "{}: made for {:g}x{:g} images, but the frames are {}x{}; ".format(self.path, *self.image_size, *size)
                + "were they stretched, padded, cropped or turned? Convert the boxes to the frames' pixels"
            )
        return replace(self, boxes=self.boxes * (across, down, across, down), image_size=None)

    def check_coordinates(self, frame_size: tuple[int, int] | None = None) -> None:
        """Refuse boxes that are not in pixels, or that have corners where sizes belong."""
        boxes = self.boxes[np.isfinite(self.boxes).all(axis=1)]
        boxes = boxes[(sizes(boxes) != 0).all(axis=1)]
        if not len(boxes):
            return
        corner, size = boxes[:, :2], sizes(boxes)
        if is_normalised(np.hstack([corner, size])):
            raise InputError(
                f"{self.path}: the coordinates look normalised to 0..1; multiply them by the image's size, "
                "or name the columns of a table x1,y1,x2,y2 or left,top,width,height or cx,cy,w,h"
            )
        if (size <= 1).all(axis=0).any():
            raise InputError(f"{self.path}: no box is more than a pixel across; are the columns in another order?")
        if not self.from_sizes or (size < corner).any():
            return
        overflows = False  # read as sizes, far corners mostly take the box out of the frame
        if frame_size and (size <= 1.05 * np.array(frame_size)).all():
            overflows = (boxes[:, 2:] - frame_size > 0.25 * size).any(axis=1).mean() > 0.5
        if overflows or look_like_corners(corner, size):
            raise InputError(
                f"{self.path}: the widths and heights look like right and bottom corners; "
                "convert them, or name the columns in a header such as frame,id,x1,y1,x2,y2,score"
            )

    def check_tracks(self) -> BoxRows:
        """Refuse what can't be scored as tracks."""
        if self.image_size == NORMALISED:
            raise InputError(f"{self.path}: the coordinates are normalised to 0..1, and the image's size is unknown")
        self.reject(self.frames == 0, "frames count from 1; add 1 to a file that counts from 0")
        self.reject(~np.isfinite(self.boxes).all(axis=1), "the box is not finite")
        self.reject(~np.isfinite(self.ids) | (self.ids != np.round(self.ids)), "the id is not a whole number")
        self.reject(self.ids < 0, "the id is missing or negative; are these detections, not tracks?")
        order = np.lexsort((self.ids, self.frames))
        repeated = np.zeros(len(self), bool)
        repeated[order[1:]] = (np.diff(self.frames[order]) == 0) & (np.diff(self.ids[order]) == 0)
        self.reject(repeated, "this id is in this frame twice")
        return self


def number_names(names: Sequence[str]) -> tuple[np.ndarray, dict[int, str]]:
    """Number the rows' class names, whatever their order."""
    names = list(map(class_key, names))
    numbers = {name: number for number, name in enumerate(sorted(set(names)))}
    return np.array([numbers[name] for name in names], np.int64), dict(enumerate(numbers))


def with_persons(names: Mapping[int, str]) -> dict[int, str]:
    """Ground truth's class names, with pedestrians called as detectors call them."""
    return {int(number): "person" if name.lower() == "pedestrian" else name for number, name in names.items()}


def is_normalised(coordinates: np.ndarray) -> bool:
    """Whether these are shares of the image, of which a box may overrun the edge."""
    return not (np.isfinite(coordinates) & (abs(coordinates) > 1.5)).any()


def look_like_corners(top_left: np.ndarray, others: np.ndarray) -> bool:
    """Whether ``others`` follow the top left corner as boxes move. A far corner does, and a size doesn't."""
    return len(others) > 2 and (others - top_left).var(axis=0).sum() < 0.5 * others.var(axis=0).sum() - 1


def corners(left_top_size: np.ndarray) -> np.ndarray:
    with np.errstate(invalid="ignore", over="ignore"):
        return np.hstack([left_top_size[:, :2], left_top_size[:, :2] + left_top_size[:, 2:]])


@dataclass(frozen=True)
class GroundTruth:
    """A sequence's labels, and which of them its benchmark scores."""

    rows: BoxRows  # always with classes and their names
    considered: np.ndarray  # the rows that a tracker is asked to find
    distractors: np.ndarray  # the rows that it may find without penalty
    visibility: np.ndarray | None = None  # 0 to 1, where the benchmark gives it
    ignored: Mapping[int, np.ndarray] = field(default_factory=dict)  # unlabelled regions by frame; 0 is every frame
    benchmark: str = "MOTChallenge"
    length: int | None = None  # in frames
    frames: range | None = None  # those that were labelled, where that may not be all
    bounds: tuple[float, float] | None = None  # the image's width and height, where the labels stop at its edges

    def ignored_in(self, frame: int) -> np.ndarray:
        return self.ignored.get(frame, self.ignored.get(0, np.empty((0, 4))))
