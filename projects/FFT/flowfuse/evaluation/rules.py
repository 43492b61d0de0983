"""Each benchmark's rules for which true boxes and which results are scored."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..boxes import areas, intersection, pairwise_iou
from ..io.formats import detrac, kitti
from ..io.rows import BoxRows, GroundTruth
from ..structures import group_rows

MATCH_IOU = 0.5
_EPSILON = np.finfo(float).eps  # TrackEval's allowance at each threshold


@dataclass(frozen=True)
class ScoredFrame:
    number: int
    truth_rows: np.ndarray
    result_rows: np.ndarray
    overlaps: np.ndarray  # IoU of each true box with each result


@dataclass(frozen=True)
class Comparison:
    """A sequence's truth and results, and the rows of them that count in each frame that has any."""

    truth: GroundTruth
    results: BoxRows
    frames: list[ScoredFrame]


def compare(
    truth: GroundTruth, results: BoxRows, frames: range | None = None, class_name: str | None = None
) -> Comparison:
    """Apply the benchmark's rules, to all frames or some. Results without classes count as the class scored."""
    present, considered, distractors = np.ones(len(truth.rows), bool), truth.considered, truth.distractors
    submitted = np.ones(len(results), bool)
    if truth.benchmark == "KITTI":
        class_name = class_name or "car"
    if class_name:
        class_name = "person" if class_name.lower() == "pedestrian" else class_name.lower()
        considered = considered & truth.rows.of_class(class_name)
        if has_classes(results, class_name):
            submitted = results.of_class(class_name, *["pedestrian"] * (class_name == "person"))
        if truth.benchmark == "KITTI":
            present = truth.rows.of_class(class_name, kitti.NEIGHBOURS.get(class_name, class_name))
            distractors = ~considered
    if truth.benchmark == "UA-DETRAC":
        submitted &= ~detrac.in_regions(results.boxes, truth.ignored_in(0))

    truth_rows, result_rows, no_rows = group_rows(truth.rows.frames), group_rows(results.frames), np.empty(0, int)
    scored = []
    for number in sorted(n for n in truth_rows.keys() | result_rows.keys() if frames is None or n in frames):
        true, found = truth_rows.get(number, no_rows), result_rows.get(number, no_rows)
        true, found = true[present[true]], found[submitted[found]]
        overlaps = pairwise_iou(truth.rows.boxes[true], results.boxes[found])
        excused = np.zeros(len(found), bool)
        if truth.benchmark == "KITTI":
            excused = _kitti_excuses(results.boxes[found], truth.ignored_in(number))
        if excused.any() or distractors[true].any():
            rows, columns = match(overlaps)
            excused[columns] = distractors[true[rows]]
        wanted = considered[true]
        scored.append(ScoredFrame(number, true[wanted], found[~excused], overlaps[wanted][:, ~excused]))
    return Comparison(truth, results, scored)


def has_classes(results: BoxRows, class_name: str) -> bool:
    """Whether the results say which of them are of this class."""
    if class_name.isdecimal():
        return results.classes is not None
    return bool(set(results.class_names.values()) - {kitti.UNKNOWN_TYPE})


def match(overlaps: np.ndarray, bonus: np.ndarray | float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the best one-to-one pairing among boxes that overlap enough."""
    gains = np.where(overlaps >= MATCH_IOU - _EPSILON, overlaps + bonus, 0)
    rows, columns = linear_sum_assignment(-gains)
    paired = gains[rows, columns] > 0
    return rows[paired], columns[paired]


def _kitti_excuses(boxes: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Which results are not false even if unmatched: the small, and those mostly inside a DontCare region."""
    inside = intersection(boxes[:, None], regions[None]) > (0.5 + _EPSILON) * abs(areas(boxes))[:, None]
    return inside.any(axis=1) | (boxes[:, 3] - boxes[:, 1] <= kitti.MIN_HEIGHT + _EPSILON)
