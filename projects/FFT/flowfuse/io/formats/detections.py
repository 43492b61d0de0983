"""A file of detections, served frame by frame and checked against the footage."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...boxes import sizes
from ...errors import InputError
from ...structures import Detections, group_rows
from .kitti import UNKNOWN_TYPE
from .reading import read_boxes

logger = logging.getLogger(__name__)


class DetectionFile:
    def __init__(self, path: Path, images: Sequence[Path] = (), classes: Sequence[str] = ()) -> None:
        rows = read_boxes(path, images)
        finite = np.isfinite(rows.boxes).all(axis=1) & np.isfinite(rows.scores)
        if not finite.all():
            logger.warning("%s: %d rows hold NaN or infinity, and are left out", path, (~finite).sum())
        rows = rows[finite]
        rows.reject((sizes(rows.boxes) < 0).any(axis=1), "the box has a negative size")
        if (rows.frames == 0).any():
            logger.warning("%s counts frames from 0, so its frame 0 is frame 1 of the results", path)
            rows = replace(rows, frames=rows.frames + 1)
        if classes:
            if rows.classes is None and len(rows):
                raise InputError(f"{path}: --classes needs a class column, named in a header")
            if not rows.class_names and not all(name.isdecimal() for name in classes):
                raise InputError(f"{path} numbers its classes, so give --classes as numbers")
            if absent := [name for name in classes if not rows.of_class(name).any()]:
                logger.warning("%s has no box of class %s", path, ", ".join(absent))
            rows = rows[rows.of_class(*classes)]
        # Category 1 is a person in COCO and anything in a user's own data, so alone it is as good as no class.
        self.sole_class = None
        if path.suffix.lower() == ".json" and not rows.class_names and len(rows) and rows.of_class("1").all():
            self.sole_class, rows = 1, replace(rows, classes=None)
        unnamed = {self.sole_class or 0: UNKNOWN_TYPE} if rows.classes is None else {0: "person"}
        self.class_names = rows.class_names or unnamed
        self.rows = rows[np.lexsort((*rows.boxes.T, -rows.scores))]  # so that the file's order doesn't matter
        self._by_frame = group_rows(self.rows.frames)
        self._served = self._outside = 0

    def at(self, frame: int, image_size: tuple[int, int]) -> Detections:
        rows, index = self.rows, self._by_frame.get(frame, np.empty(0, int))
        if frame == 1:
            rows.check_coordinates(image_size)
        self._served += len(index)
        self._outside += int((rows.boxes[index, :2] >= image_size[::-1]).any(axis=1).sum())
        if self._served >= min(100, len(rows)) and self._outside > self._served / 2:
            height, width = image_size
            raise InputError(f"{rows.path}: most boxes lie outside the {width}x{height} frame; made for another size?")
        classes = None if rows.classes is None else rows.classes[index]
        return Detections(rows.boxes[index], rows.scores[index], classes, rows.class_names or None)

    def check_length(self, length: int) -> None:
        last = self.rows.frames.max(initial=0)
        self.rows.reject(
            (self.rows.frames == last) & (last > length),
            f"frame {last} is past the end of the source, which has {length} frames; made for another video?",
        )
