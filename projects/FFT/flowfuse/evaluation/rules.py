"""Each benchmark's rules for which true boxes and which results are scored."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from ..boxes import areas, clip, intersection, pairwise_iou
from ..io.formats import detrac, kitti
from ..io.rows import BoxRows, GroundTruth
from ..structures import group_rows
from .classes import results_of_class, scored_class

MATCH_IOU = 0.5
EPSILON = np.finfo(float).eps  # TrackEval's allowance at each threshold


@dataclass(frozen=True)
class ScoredFrame:
    truth_rows: np.ndarray
    result_rows: np.ndarray


@dataclass(frozen=True)
class Comparison:
    """A sequence's truth and results, and the rows of them that count in each frame that has any."""

    truth: GroundTruth
    results: BoxRows
    frames: list[ScoredFrame]

    @property
    def truth_rows(self) -> np.ndarray:
        return np.concatenate([np.empty(0, int), *(frame.truth_rows for frame in self.frames)])

    @property
    def result_rows(self) -> np.ndarray:
        return np.concatenate([np.empty(0, int), *(frame.result_rows for frame in self.frames)])

    def overlaps(self, frame: ScoredFrame) -> np.ndarray:
        """The IoU of each true box with each result. A crowd's tables are too large to keep for every frame."""
        return pairwise_iou(self.truth.rows.boxes[frame.truth_rows], self.results.boxes[frame.result_rows])


def compare(
    truth: GroundTruth, results: BoxRows, frames: range | None = None, class_name: str | None = None
) -> Comparison:
    """Apply the benchmark's rules, to all frames or some. Results without classes count as the class scored."""
    if truth.bounds:
        results = replace(results, boxes=clip(results.boxes, *truth.bounds))
        truth = replace(truth, rows=replace(truth.rows, boxes=clip(truth.rows.boxes, *truth.bounds)))
    present, considered, distractors = np.ones(len(truth.rows), bool), truth.considered, truth.distractors
    submitted = np.ones(len(results), bool)
    if class_name := scored_class(truth, class_name):
        considered = considered & truth.rows.of_class(class_name)
        submitted = results_of_class(truth, results, class_name)
        if truth.benchmark == "KITTI":
            present = truth.rows.of_class(class_name, kitti.NEIGHBOURS.get(class_name, class_name))
            distractors = ~considered
    if truth.benchmark == "UA-DETRAC":
        submitted &= ~detrac.in_regions(results.boxes, truth.ignored_in(0))

    truth_rows, result_rows, no_rows = group_rows(truth.rows.frames), group_rows(results.frames), np.empty(0, int)
    scored = []
    limits = [each for each in (frames, truth.frames) if each is not None]
    for number in sorted(n for n in truth_rows.keys() | result_rows.keys() if all(n in each for each in limits)):
        true, found = truth_rows.get(number, no_rows), result_rows.get(number, no_rows)
        true, found = true[present[true]], found[submitted[found]]
        excused = np.zeros(len(found), bool)
        if truth.benchmark == "KITTI":
            excused = _kitti_excuses(results.boxes[found], truth.ignored_in(number))
        if excused.any() or distractors[true].any():
            rows, columns = match(pairwise_iou(truth.rows.boxes[true], results.boxes[found]))
            excused[columns] = distractors[true[rows]]
        scored.append(ScoredFrame(true[considered[true]], found[~excused]))
    return Comparison(truth, results, scored)


def match(overlaps: np.ndarray, bonus: np.ndarray | float = 0.0) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the best one-to-one pairing among boxes that overlap enough."""
    gains = np.where(overlaps >= MATCH_IOU - EPSILON, overlaps + bonus, 0)
    rows, columns = linear_sum_assignment(-gains)
    paired = gains[rows, columns] > 0
    return rows[paired], columns[paired]


def _kitti_excuses(boxes: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Which results are not false even if unmatched: the small, and those mostly inside a DontCare region."""
    inside = intersection(boxes[:, None], regions[None]) > (0.5 + EPSILON) * abs(areas(boxes))[:, None]
    return inside.any(axis=1) | (boxes[:, 3] - boxes[:, 1] <= kitti.MIN_HEIGHT + EPSILON)
