"""Refining (steps 1, 2 and 4): FuseTracker's opinion of boxes, and how far it is believed."""

from typing import Any

import numpy as np
from fvcore.common.config import CfgNode
from scipy.special import expit

from .. import boxes as geometry
from ..structures import Detections
from .columns import Candidates
from .comparison import BoxComparison
from .ground import Ground
from .protocols import Refiner
from .scores import ScoreScale, log_odds

PERSON_NAMES = {"person", "people", "pedestrian", "human"}
PEOPLE_ONLY = ["person"]  # a refiner's classes
MIN_SCORE = 0.1  # between this and THRESH_SCORE a box can extend a track, but not start one
SURE = 0.85  # a detector's score
MEMORY = 300  # sure detections
REFINED_SCORE = 0.65  # the refiner's share in the log-odds of a box that it is surer of than the detector
LEAST_SHARE = 0.3  # and its share in a good detector's box
SAME_OBJECT = 0.85  # the IoU above which two labels are two opinions of one object
ECHO_IOU = 0.3  # above it, NMS takes a box that is much weaker than its neighbour
BUILTIN_ALONE = 0.75  # where it is this sure of nobody, its boxes are mostly clutter, and start no track
BUILTIN_NMS = 0.45  # the built-in detector puts many proposals on each object
BUILTIN_BIAS = 1.8  # in log-odds: it trained on far more people per proposal than a frame holds
OWN_BIAS = 1.5  # the same for a track's own box, or a track would live for ever on a tripod
VOTING_IOU = 0.7
CONVINCED = 0.8  # the refiner doubts a box that it scores lower
STANDING = 1.5  # height over width; no squatter box is doubted
SETTLED_IOU, STRAYED_IOU = 0.88, 0.3  # of a box with its refined self


class Refinement:
    def __init__(self, settings: CfgNode) -> None:
        self._settings = settings
        self.score_scale, self.comparison, self.ground = ScoreScale(), BoxComparison(), Ground()
        self.recognised = np.empty(0)  # the refiner's scores for the detector's latest sure boxes
        self.class_names: dict[int, str] = {}  # where the source names its classes

    def state(self) -> dict[str, Any]:
        return {
            "recent_scores": self.score_scale.recent,
            "recognised": self.recognised,
            "class_names": list(self.class_names.items()),
            "ground": self.ground.people,
            **self.comparison.state(),
        }

    def restore(self, state: dict[str, Any]) -> None:
        self.score_scale.recent, self.recognised = state["recent_scores"], state["recognised"]
        self.class_names = dict(state["class_names"])
        self.ground.people = state["ground"]
        self.comparison.restore(state)

    def end_scene(self) -> None:
        self.ground = Ground()

    def rescale(self, factors: np.ndarray) -> None:
        self.ground.people *= factors[1]

    def is_person(self, classes: np.ndarray) -> np.ndarray:
        if not self.class_names:
            return classes == 0
        return np.isin(classes, [number for number, name in self.class_names.items() if name.lower() in PERSON_NAMES])

    @property
    def trust(self) -> float:
        """0 if the refiner fails to recognise even the detector's surest boxes, up to 1."""
        return float(np.clip(((self.recognised > 0.5).mean() - 0.2) / 0.4, 0, 1)) if len(self.recognised) else 1.0

    def of_detections(self, detections: Detections, refiner: Refiner | None) -> Candidates:
        """Refine supplied detections, leaving out those that aren't finite or cover no pixel of the frame."""
        self.class_names.update(detections.class_names or {})
        rows = np.arange(len(detections))
        boxes, scores = detections.boxes[rows], self.score_scale(detections.scores[rows])
        classes = np.zeros(len(rows), np.int64) if detections.classes is None else detections.classes[rows]
        found = Candidates.of(boxes, scores, classes, is_detection=True, rows=rows)
        if refiner is not None:
            known = np.flatnonzero(self._knows(refiner, classes) | (detections.classes is None))
            if self._settings.FUSE.RULE == "weighted":
                self._weigh(found, known, refiner, is_labelled=detections.classes is not None)
            else:
                refined = self.of_boxes(boxes[known], classes[known], refiner)
                found.boxes[known], found.scores[known], found.refinable[known] = refined.boxes, refined.scores, True
        return self._survivors(found)

    def _knows(self, refiner: Refiner, classes: np.ndarray) -> np.ndarray:
        names = [name.lower() for name in refiner.class_names]
        if not self.class_names:
            return (classes >= 0) & (classes < len(names))
        known = np.isin(classes, [number for number, name in self.class_names.items() if name.lower() in names])
        return known | (self.is_person(classes) & ("person" in names))

    def _weigh(self, found: Candidates, known: np.ndarray, refiner: Refiner, is_labelled: bool) -> None:
        """Mix the refiner's opinion into the ``known`` rows of ``found``."""
        boxes, scores = found.boxes[known], found.scores[known]
        refined, opinions = _refine_loose(refiner, boxes)
        if refiner.class_names == PEOPLE_ONLY and not is_labelled:
            width, height = geometry.sizes(boxes).T
            opinions = opinions * (height > width)  # a wide box with no class is likelier a vehicle
        self.recognised = np.concatenate([self.recognised[-MEMORY:], opinions[scores > SURE]])
        trust, recognised = self.trust, opinions > self._settings.THRESH_SCORE
        self.comparison.learn(boxes[recognised], refined[recognised])
        say, disagreement = trust * self.comparison.steadiness, self.comparison.disagreement
        refined = np.where(recognised[:, None], refined, boxes)
        found.boxes[known] = boxes + say * max(disagreement, LEAST_SHARE) * (refined - boxes)
        # No score falls here, as what the refiner doesn't recognise may be something other than a person.
        lift = trust * recognised * REFINED_SCORE * np.maximum(log_odds(opinions) - log_odds(scores), 0)
        found.scores[known] = np.where(lift > 0, expit(log_odds(scores) + lift), scores)
        found.refinable[known] = recognised & (trust > 0)
        doubts = self._doubts(refiner, refined, opinions, 1 - opinions / CONVINCED)
        # A good detector's sure boxes are people too small or hidden for the refiner.
        found.doubts[known] = say * np.where(scores > SURE, disagreement, 1) * doubts

    def _doubts(self, refiner: Refiner, boxes: np.ndarray, opinions: np.ndarray, least: np.ndarray | int) -> np.ndarray:
        """For boxes shaped like a standing person: at ``least`` this, and more for one too tall for where it stands."""
        if refiner.class_names != PEOPLE_ONLY:
            return np.zeros(len(boxes))
        self.ground.learn(boxes[opinions > CONVINCED])
        width, height = geometry.sizes(boxes).T
        return np.maximum(self.ground.too_tall(boxes), least) * (height > STANDING * width)

    def of_proposals(self, refiner: Refiner) -> Candidates:
        """The built-in detector."""
        self.class_names = dict(enumerate(refiner.class_names))
        boxes, scores, classes = refiner.refine(refiner.propose())
        if self._settings.FUSE.RULE in ("best", "score"):
            return self._survivors(Candidates.of(boxes, scores, classes, is_detection=True))
        odds = expit(log_odds(scores) - BUILTIN_BIAS)
        if odds.max(initial=0) < BUILTIN_ALONE:
            odds = np.minimum(odds, 0.99 * self._settings.THRESH_SCORE)
        found = self._survivors(Candidates.of(boxes, odds, classes, is_detection=True), BUILTIN_NMS)
        votes = (geometry.pairwise_iou(found.boxes, boxes) > VOTING_IOU) * scores
        found.boxes = votes @ boxes / votes.sum(axis=1, keepdims=True)
        found.doubts = self._doubts(refiner, found.boxes, found.scores, 0)
        return found

    def of_boxes(self, boxes: np.ndarray, classes: np.ndarray, refiner: Refiner) -> Candidates:
        """Refine boxes on the refiner's word alone: one candidate for each, in order."""
        refined, scores, _ = refiner.refine(boxes)
        refined = boxes if self._settings.FUSE.RULE == "score" else refined
        if self._settings.FUSE.RULE == "weighted":
            scores = expit(log_odds(scores) - OWN_BIAS)
        return Candidates.of(refined, scores, classes, is_detection=False)

    def _survivors(self, candidates: Candidates, nms: float | None = None) -> Candidates:
        candidates = candidates[candidates.scores >= MIN_SCORE]
        kept = self.suppress(candidates, nms)
        return candidates if len(kept) == len(candidates) else candidates[kept]

    def suppress(self, candidates: Candidates, nms: float | None = None) -> np.ndarray:
        """NMS. Boxes of different classes may overlap, as a rider does a bicycle."""
        if len(candidates) < 2:
            return np.arange(len(candidates))
        classes, scores, threshold = candidates.classes, candidates.scores, nms or self._settings.THRESH_NMS
        # Two sure boxes may be two people; a much weaker one is an echo.
        threshold = np.maximum(threshold - abs(scores[:, None] - scores), min(ECHO_IOU, threshold))
        if classes.min() != classes.max():
            people = self.is_person(classes)
            across_classes = np.where(people[:, None] == people, SAME_OBJECT, 1)
            threshold = np.where(classes[:, None] == classes, threshold, across_classes)
        return geometry.nms(candidates.boxes, candidates.scores, threshold)


def _refine_loose(refiner: Refiner, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Boxes and scores. One pass takes a loose box only part of the way, so that gets another."""
    refined, scores, _ = refiner.refine(boxes)
    loose = np.flatnonzero(geometry.iou(boxes, refined) < SETTLED_IOU)
    refined[loose], again, _ = refiner.refine(refined[loose])
    scores[loose] = (scores[loose] + again) / 2
    return refined, scores * (geometry.iou(boxes, refined) > STRAYED_IOU)
