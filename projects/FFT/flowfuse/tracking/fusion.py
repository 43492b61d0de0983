"""Fusing (step 4): from moved tracks and refined detections to one box for each track that is still there."""

from dataclasses import dataclass

import numpy as np
from fvcore.common.config import CfgNode

from .. import boxes as geometry
from .columns import Candidates, TrackTable, to_state
from .filter import BoxFilter
from .matching import match_costs, match_optimally
from .protocols import Describer, Refiner
from .refinement import Refinement

OWN_SECONDS = 1.0  # a track lost for longer is too vague a proposal
OWN_COST = 1.0  # of going on with a track's refined box, which no detection backs
OWN_LEAD = 0.35  # in IoU with the track: by how much its refined box must beat its detection
TAKEN_IOU = 0.5
_NO_OWNERS, _NO_BOXES = np.empty(0, np.int64), Candidates.none()


@dataclass
class Fused:
    tracks: np.ndarray  # indices
    boxes: Candidates  # what each of them takes
    looks: np.ndarray  # and its appearance
    unmatched: Candidates  # the detections left over


class Fusion:
    def __init__(self, settings: CfgNode, refinement: Refinement, box_filter: BoxFilter, describe: Describer) -> None:
        self._settings, self._refinement, self._filter, self._describe = settings, refinement, box_filter, describe

    def __call__(self, tracks: TrackTable, detected: Candidates, refiner: Refiner | None) -> Fused:
        owners, own = _NO_OWNERS, _NO_BOXES
        if refiner is not None:
            asks = tracks.refinable & (tracks.ids > 0) & (self._refinement.trust > 0)
            owners = np.flatnonzero(asks & ((tracks.unseen <= OWN_SECONDS) | (tracks.ages == 1)))
            own = self._refinement.of_boxes(tracks.boxes[owners], tracks.classes[owners], refiner)
        if len(own):
            sure = own.scores >= self._settings.THRESH_SCORE
            owners, own = owners[sure], own[sure]
        fused = self._optimally(tracks, own, detected)
        if len(own) and len(fused.tracks):
            self._prefer_own(tracks.boxes, owners, own.boxes, fused)
        return fused

    def _optimally(self, tracks: TrackTable, own: Candidates, detected: Candidates) -> Fused:
        """A track's refined box is one more candidate for everyone: refining can slide it onto a neighbour."""
        settings, candidates = self._settings, detected
        if len(own):
            own = own[geometry.pairwise_iou(own.boxes, detected.boxes).max(axis=1, initial=0) < settings.THRESH_IOU]
            candidates = detected + own[geometry.nms(own.boxes, own.scores, settings.THRESH_IOU)]
        looks, people = self._describe(candidates.boxes), self._refinement.is_person
        noise = self._filter.box_variance(to_state(candidates.boxes), candidates.scores)
        rows, columns, costs = match_costs(tracks, candidates, noise, looks, settings.MATCH.APPEARANCE)
        is_detection = candidates.is_detection[columns]
        possible = people(tracks.classes)[rows] == people(candidates.classes)[columns]
        possible &= is_detection | (tracks.refinable & (tracks.ids > 0))[rows]
        rows, columns = match_optimally(
            rows, columns, (settings.MATCH.GATE - costs - OWN_COST * ~is_detection) * possible
        )
        unmatched = candidates.is_detection.copy()
        unmatched[columns] = False
        return Fused(rows, candidates[columns], looks[columns], candidates[unmatched])

    def _prefer_own(self, predicted: np.ndarray, owners: np.ndarray, own: np.ndarray, fused: Fused) -> None:
        """A detection that spans two people fits neither track. The refined box stands in, if nobody else has it."""
        pairs, mine = np.nonzero(fused.tracks[:, None] == owners)
        expected, own, taken = predicted[owners[mine]], own[mine], fused.boxes.boxes
        better = geometry.iou(expected, own) > geometry.iou(expected, taken[pairs]) + OWN_LEAD
        if better.any():
            rivals = geometry.pairwise_iou(own, taken) * (pairs[:, None] != np.arange(len(taken)))
            better &= rivals.max(axis=1) < TAKEN_IOU
            taken[pairs[better]], fused.looks[pairs[better]] = own[better], self._describe(own[better])
