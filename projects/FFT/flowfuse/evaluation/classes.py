"""Which results are of the class that is scored, when the two files may number and name classes differently."""

import numpy as np

from ..boxes import pairwise_iou
from ..errors import InputError
from ..io.formats.kitti import UNKNOWN_TYPE
from ..io.rows import BoxRows, GroundTruth, class_key
from ..structures import group_rows

_SAME_OBJECT_IOU = 0.7


def scored_class(truth: GroundTruth, given: str | None) -> str | None:
    """The truth's name for the class given by name or by the truth's number. None stands for every class."""
    if not given:
        return "car" if truth.benchmark == "KITTI" else None
    return _key(truth.rows.class_names.get(int(given), given) if given.isdecimal() else given)


def has_classes(results: BoxRows) -> bool:
    return results.classes is not None and set(results.class_names.values()) != {UNKNOWN_TYPE}


def results_of_class(truth: GroundTruth, results: BoxRows, name: str) -> np.ndarray:
    """Classes are compared by name where both files have one, and otherwise by number. No class counts as any."""
    if results.classes is None or not has_classes(results):
        return np.ones(len(results), bool)
    true_names = {n: _key(each) for n, each in truth.rows.class_names.items()}
    names = {n: _key(results.class_names.get(n, str(n))) for n in np.unique(results.classes).tolist()}
    unnamed = {n for n, each in names.items() if each.isdecimal()}
    if len(names) == 1 and (len(true_names) == 1 if truth.benchmark == "MOTChallenge" else unnamed):
        return np.ones(len(results), bool)  # the only class, whatever each file calls it
    by_number = [n for n in names if true_names.get(n) == name and (n in unnamed or name.isdecimal())]
    selected = np.isin(results.classes, by_number + [n for n, each in names.items() if each == name])
    if unnamed or not set(names.values()) & set(true_names.values()):  # no shared names to vouch for the choice
        found = results.classes[_results_on(truth.rows[truth.considered & truth.rows.of_class(name)], results)]
        if len(found) and not selected[results.classes == (commonest := _mode(found))].any():
            raise InputError(
                f"{results.path}: the truth's class {name} is mostly class {names[commonest]} here; give the classes "
                "the same names in both (the truth's are the lines of gt/labels.txt), or the same numbers"
            )
    return selected


def _key(name: str) -> str:
    return "person" if class_key(name) == "pedestrian" else class_key(name)


def _mode(values: np.ndarray) -> int:
    distinct, counts = np.unique(values, return_counts=True)
    return int(distinct[counts.argmax()])


def _results_on(truth: BoxRows, results: BoxRows) -> np.ndarray:
    """Which results lie on one of these true boxes."""
    found, by_frame = np.zeros(len(results), bool), group_rows(results.frames)
    for frame, true in group_rows(truth.frames).items():
        if (rows := by_frame.get(frame)) is not None:
            found[rows] = (pairwise_iou(results.boxes[rows], truth.boxes[true]) > _SAME_OBJECT_IOU).any(axis=1)
    return found
