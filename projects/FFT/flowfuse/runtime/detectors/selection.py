"""A detector narrowed to the classes that a user asked for."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ...class_groups import ClassGroups, regroup
from ...errors import InputError
from ...structures import Detections
from .protocol import Detector


class SelectedDetector:
    def __init__(self, detector: Detector, groups: ClassGroups) -> None:
        self._detector, self._groups = detector, groups

    @property
    def class_names(self) -> Mapping[int, str]:
        return self._groups.resolve(self._detector.class_names)[1]

    def __call__(self, image: np.ndarray) -> Detections:
        found = self._detector(image)
        if not len(found):
            return found
        if found.classes is None:
            raise InputError("classes: the detector's boxes have no class to select by")
        if not self._detector.class_names and not all(label.isdecimal() for label in self._groups.labels):
            raise InputError("classes: the detector numbers its classes, so give them as numbers")
        numbers, names = self._groups.resolve(self._detector.class_names)
        rows, classes = regroup(found.boxes, found.scores, found.classes, numbers)
        return replace(found[rows], classes=classes, class_names=names or None)
