"""The paper's Algorithm 1, to the letter. Comments give its steps, and in brackets its lines and symbols."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from fvcore.common.config import CfgNode

from .. import boxes as geometry
from ..structures import Detections, Tracks
from .columns import Columns
from .protocols import Cues


@dataclass
class Boxes(Columns):
    boxes: np.ndarray
    scores: np.ndarray
    classes: np.ndarray
    rows: np.ndarray  # of the supplied detections, or -1
    ids: np.ndarray  # 0 for a detection
    ages: np.ndarray  # how many frames ago the box was seen

    @classmethod
    def of(cls, detections: Detections | None) -> Self:
        found = detections or Detections(np.empty((0, 4)), np.empty(0))
        ids, ages = np.zeros((2, len(found)), np.int64)
        return cls(found.boxes, found.scores, found.classes_or_zeros(), np.arange(len(found)), ids, ages)


class PaperTracker:
    def __init__(self, settings: CfgNode, fps: float) -> None:
        self._thresh_score, self._thresh_iou = settings.THRESH_SCORE, settings.THRESH_IOU
        self._thresh_nms, self._bt = settings.THRESH_NMS, backtracking_frames(settings.BACKTRACK, fps)
        self._only_scores = settings.FUSE.RULE == "score"  # Table 1's "without FuseTracker"
        self.trajectories, self.next_id = Boxes.of(None), 1  # [T], as the last box of each
        self.flowed = self.detected = np.empty((0, 4))

    def update(self, detections: Detections | None, cues: Cues) -> Tracks:
        """Step 1 needs no code of its own: with no trajectories yet, steps 2 and 7 are all that happens."""
        self.trajectories.ages += 1
        self.trajectories = self.trajectories[self.trajectories.ages <= self._bt]

        # Step 2 [8]: refine the detections [D_ref].
        detected = self._refine(Boxes.of(detections), cues)
        # Step 3 [9-11]: move the last frame's tracked boxes to this one [B_t].
        flowed = self._flow(self.trajectories[self.trajectories.ages == 1], cues)
        # Step 4 [12]: fuse them with the detections [B_trk, D_umt].
        tracked, unmatched = self._fuse(flowed, detected, cues)
        # Step 5 [13]: extend their trajectories.
        self._extend(tracked)
        # Step 6 [14-19]: backtrack the trajectories that have no box now [T_nas], from 2 to BT frames ago.
        if len(unmatched):
            lost = self._flow(self.trajectories[self.trajectories.ages >= 2], cues)
            revived, unmatched = self._fuse(lost, unmatched, cues)
            self._extend(revived[revived.rows >= 0])  # only those that met a detection
        # Step 7 [20]: start trajectories from the detections still unmatched.
        self._start(unmatched)

        self.flowed, self.detected = flowed.boxes, detected.boxes
        every = self.trajectories
        return cues.tracks(every.ages == 0, every.ids, every.boxes, every.scores, every.classes, every.rows)

    def _refine(self, proposals: Boxes, cues: Cues) -> Boxes:
        """FuseTracker regresses and scores each box. Those under thresh_score are killed, and NMS is applied."""
        assert cues.refiner is not None
        boxes, scores, _ = cues.refiner.refine(proposals.boxes)
        refined = replace(proposals, boxes=proposals.boxes if self._only_scores else boxes, scores=scores)
        return self._nms(refined[scores >= self._thresh_score])

    def _flow(self, last_seen: Boxes, cues: Cues) -> Boxes:
        """FlowTracker moves each box from the frame where it was last seen, straight to this one."""
        boxes = cues.mover.move(last_seen.boxes, last_seen.ages)[0] if cues.mover else last_seen.boxes
        return replace(last_seen, boxes=boxes, rows=np.full(len(boxes), -1), ages=np.zeros(len(boxes), np.int64))

    def _fuse(self, flowed: Boxes, detected: Boxes, cues: Cues) -> tuple[Boxes, Boxes]:
        """The tracked boxes, and the unmatched detections. Of a matched pair, the box with the higher score stays."""
        fused = self._refine(flowed, cues)
        tracks, partners = match_greedily(fused.boxes, detected.boxes, self._thresh_iou)
        fused.rows[tracks], fused.classes[tracks] = detected.rows[partners], detected.classes[partners]
        wins = (detected.scores[partners] > fused.scores[tracks]) | self._only_scores
        fused.boxes[tracks[wins]] = detected.boxes[partners[wins]]
        fused.scores[tracks[wins]] = detected.scores[partners[wins]]
        return self._nms(fused), detected[np.setdiff1d(np.arange(len(detected)), partners)]

    def _nms(self, found: Boxes) -> Boxes:
        return found[geometry.nms(found.boxes, found.scores, self._thresh_nms)]

    def _extend(self, tracked: Boxes) -> None:
        self.trajectories = self.trajectories[~np.isin(self.trajectories.ids, tracked.ids)] + tracked

    def _start(self, unmatched: Boxes) -> None:
        self.trajectories += replace(unmatched, ids=self.next_id + np.arange(len(unmatched)))
        self.next_id += len(unmatched)

    def end_scene(self) -> None:
        self.trajectories = Boxes.of(None)

    def rescale(self, factors: np.ndarray) -> None:
        self.trajectories.boxes *= np.tile(factors, 2)


def match_greedily(boxes: np.ndarray, others: np.ndarray, min_iou: float) -> tuple[np.ndarray, np.ndarray]:
    """Pair each box with the other that it overlaps most. If two want the same, the larger overlap gets it."""
    overlaps, pairs = geometry.pairwise_iou(boxes, others), []
    while overlaps.max(initial=0) > min_iou:
        row, column = np.unravel_index(overlaps.argmax(), overlaps.shape)
        pairs.append((row, column))
        overlaps[row] = overlaps[:, column] = 0
    rows, columns = np.array(pairs, np.int64).reshape(-1, 2).T
    return rows, columns


def backtracking_frames(settings: CfgNode, fps: float) -> int:
    """BT: as set, or else by the frame rate, as in the paper's section 4.2."""
    if settings.FRAMES or settings.SECONDS:
        return settings.FRAMES or max(round(settings.SECONDS * fps), 1)
    return 3 if fps < 5 else 10 if fps < 12 else 30
