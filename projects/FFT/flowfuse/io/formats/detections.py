"""A file of detections, served frame by frame and checked against the footage."""

import logging
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...boxes import sizes
from ...class_groups import ClassGroups, regroup
from ...errors import InputError
from ...structures import Detections, group_rows
from ..rows import NORMALISED, BoxRows
from .alignment import fits_better_shifted
from .kitti import UNKNOWN_TYPE
from .numbering import UNKNOWN_CLIP, Clip, counted_from_one
from .reading import read_boxes

logger = logging.getLogger(__name__)

# A box may overrun the frame, but a detector puts none wholly outside it.
MAX_OUTSIDE_SHARE, MAX_OUTSIDE = 0.02, 2
MIN_EVEN_GAPS = 4  # fewer gaps of one length may be chance


class DetectionFile:
    def __init__(self, path: Path, clip: Clip = UNKNOWN_CLIP, classes: str = "") -> None:
        rows = read_boxes(path, clip)
        finite = np.isfinite(rows.boxes).all(axis=1) & np.isfinite(rows.scores)
        if not finite.all():
            logger.warning("%s: %d rows hold NaN or infinity, and are left out", path, (~finite).sum())
        rows = rows[finite]
        rows.reject(np.any(sizes(rows.boxes) < 0, axis=1), "the box has a negative size")
        as_written = rows.frames
        rows, self.possible_shift = counted_from_one(rows, clip)  # in frames; ``align`` decides on it
        if (rows.frames > as_written).any():
            logger.warning("%s counts frames from 0, so its frame 0 is frame 1 of the results", path)
        self._frames = np.unique(rows.frames)  # those with a box of any class
        self.step = _key_frame_step(self._frames)  # the detector ran on every so many frames
        if self.step > 1:
            logger.info("%s has boxes on one frame in %d; the tracks are carried through the rest", path, self.step)
        if (groups := ClassGroups(classes)).labels:
            rows = _selected(rows, groups)
        # Category 1 is a person in COCO but may be anything in a user's own data. Alone, it is tracked as no class.
        self.sole_class = None
        if path.suffix.lower() == ".json" and not rows.class_names and len(rows) and rows.of_class("1").all():
            self.sole_class, rows = 1, replace(rows, classes=None)
        unnamed = {self.sole_class or 0: UNKNOWN_TYPE} if rows.classes is None else {0: "person"}
        self.class_names = rows.class_names or unnamed
        self.rows = rows[np.lexsort((*rows.boxes.T, -rows.scores))]  # so that the file's order doesn't matter
        self._by_frame = group_rows(self.rows.frames)
        self._frame_size = (0, 0)

    @property
    def last_frame(self) -> int:
        return int(self._frames.max(initial=0))

    def align(self, images: Iterable[np.ndarray], first: int) -> None:
        """Let the frames from number ``first`` on decide whether the file counts from 0 or from 1."""
        shift, self.possible_shift = self.possible_shift, 0
        if fits_better_shifted(self.rows, shift, images, first):
            logger.warning("%s counts frames from %d, as the footage shows", self.rows.path, shift < 0)
            self.rows, self._frames = replace(self.rows, frames=self.rows.frames + shift), self._frames + shift
            self._by_frame = group_rows(self.rows.frames)

    def stated_size(self) -> tuple[int, int] | None:
        """The height and width of the images that the boxes were made for, where no frame can tell."""
        if (size := self.rows.image_size) == NORMALISED:
            raise InputError(
                f"{self.rows.path}: the coordinates are normalised to 0..1, and neither frames nor a seqinfo.ini "
                "give the image's size"
            )
        return size and (round(size[1]), round(size[0]))

    def at(self, frame: int, image_size: tuple[int, int] | None, is_first: bool = False) -> Detections | None:
        """None between key frames. But a run starts with empty ones, or the predictor would use its own detector."""
        if self.step > 1 and not is_first and frame > self._frames[0] and (frame - self._frames[0]) % self.step:
            return None
        rows, index = self.rows, self._by_frame.get(frame, np.empty(0, int))
        boxes = self._in_pixels(index, image_size[::-1]) if image_size else rows.boxes[index]
        classes = None if rows.classes is None else rows.classes[index]
        return Detections(boxes, rows.scores[index], classes, rows.class_names or None)

    def _in_pixels(self, index: np.ndarray, size: tuple[int, int]) -> np.ndarray:
        rows = self.rows
        if size != self._frame_size:
            scaled, self._frame_size = rows.in_pixels(size), size
            scaled.check_coordinates(size)
            self._boxes, self._outside = scaled.boxes, np.any(scaled.boxes[:, :2] >= size, axis=1)
        # Only a frame that has such a box is refused, since the others may be for later frames of another size.
        if self._outside[index].any() and self._outside.sum() > max(MAX_OUTSIDE, MAX_OUTSIDE_SHARE * len(rows)):
            raise InputError(
                f"{rows.path}: {self._outside.sum()} of {len(rows)} boxes lie outside the {size[0]}x{size[1]} frame; "
                "made for another size?"
            )
        return self._boxes[index]

    def check_length(self, length: int) -> None:
        last = self.rows.frames.max(initial=0)
        self.rows.reject(
            (self.rows.frames == last) & (last > length),
            f"frame {last} is past the end of the source, which has {length} frames; made for another video?",
        )


def _selected(rows: BoxRows, groups: ClassGroups) -> BoxRows:
    if rows.classes is None and len(rows):
        raise InputError(f"{rows.path}: --classes needs a class column, named in a header")
    if not rows.class_names and not all(label.isdecimal() for label in groups.labels):
        raise InputError(f"{rows.path} numbers its classes, so give --classes as numbers")
    if absent := [label for label in groups.labels if not rows.of_class(label).any()]:
        logger.warning("%s has no box of class %s", rows.path, ", ".join(absent))
    if rows.classes is None:
        return rows
    numbers, names = groups.resolve(rows.class_names)
    classes, is_kept = rows.classes.copy(), np.zeros(len(rows), bool)
    for index in group_rows(rows.frames).values():
        kept, regrouped = regroup(rows.boxes[index], rows.scores[index], rows.classes[index], numbers)
        is_kept[index[kept]], classes[index[kept]] = True, regrouped
    return replace(rows, classes=classes, class_names={**rows.class_names, **names})[is_kept]


def _key_frame_step(frames: np.ndarray) -> int:
    """N if these rising frame numbers show a detector that ran on every N-th frame, and otherwise 1."""
    gaps = np.diff(frames)
    step = int(np.gcd.reduce(gaps))
    return step if (gaps == step).sum() >= MIN_EVEN_GAPS else 1
