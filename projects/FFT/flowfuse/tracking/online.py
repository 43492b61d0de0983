"""The default tracker."""

from typing import Any

import numpy as np
from fvcore.common.config import CfgNode

from .. import boxes as geometry
from ..structures import Detections, Tracks
from .columns import VOTE_SLOTS, Candidates, TrackTable, from_state
from .evidence import LIKELY, MAX_EVIDENCE, doubted_scores, heed_doubts, weigh_frame, worth_reporting
from .filter import BoxFilter
from .fusion import Fused, Fusion
from .protocols import Cues, Describer, Mover
from .refinement import Refinement

UNREPORTED_SECONDS = 0.3  # how long a track that was never reported may go unseen
OUTSIDE_SECONDS = 1.0  # and one that has left the frame
LONGEST_STEP = 60.0  # no track survives so many seconds between two frames
APPEARANCE_SECONDS = 1.3  # how long a track remembers its colours
_COUNTERS = ("next_id", "next_serial", "is_first_frame", "glided")


class OnlineTracker:
    def __init__(self, settings: CfgNode) -> None:
        self._settings, self._depth = settings, settings.BACKTRACK.FRAMES
        self._filter, self.refinement = BoxFilter(settings.FILTER), Refinement(settings)
        self.next_id, self.next_serial, self.is_first_frame = 1, 1, True
        self.glided = 0.0  # seconds since the last step
        self.tracks = self._new_tracks(Candidates.none(), np.empty((0, 875), np.float32))
        self.flowed = self.detected = np.empty((0, 4))  # of the last step, to draw

    def update(self, detections: Detections | None, cues: Cues) -> Tracks:
        if cues.detector:
            self.step(self.refinement.of_proposals(cues.detector), cues)
        elif detections is not None:
            self.step(self.refinement.of_detections(detections, cues.refiner), cues)
        else:
            self.glide(cues)
        return self.report(cues.size, cues.time, cues.scene)

    def step(self, detected: Candidates, cues: Cues) -> None:
        self._move(cues.seconds, cues.size, cues.mover)
        seconds, self.glided = cues.seconds + self.glided, 0.0
        fused = Fusion(self._settings, self.refinement, self._filter, cues.describe)(
            self.tracks, detected, cues.refiner
        )
        self._extend(fused, seconds)
        self._start(fused.unmatched, seconds, cues.describe)
        self.detected = detected.boxes

    def glide(self, cues: Cues) -> None:
        """Pass a frame in which nobody looked for the objects: the flow alone carries them, and none is missed."""
        self._move(cues.seconds, cues.size, cues.mover)
        self.glided += cues.seconds
        seen = self.tracks.ages == 1
        self.tracks.ages[seen], self.tracks.unseen[seen] = 0, 0
        self.detected = np.empty((0, 4))

    def end_scene(self) -> None:
        self.tracks, self.is_first_frame = self.tracks[np.arange(0)], True
        self.refinement.end_scene()

    def rescale(self, factors: np.ndarray) -> None:
        """The frames' width and height have changed by ``factors``."""
        tracks = self.tracks
        tracks.mean[:, 2:] += np.log(factors)
        self.refinement.rescale(factors)
        for column in (tracks.mean, tracks.velocity):
            column[:, :2] *= factors
        for column in (tracks.variance, tracks.covariance, tracks.velocity_variance):
            column[:, :2] *= factors**2

    def state(self) -> dict[str, Any]:
        counters = {name: getattr(self, name) for name in _COUNTERS}
        return {**counters, **vars(self.tracks), **self.refinement.state(), **self._filter.state()}

    def restore(self, state: dict[str, Any]) -> None:
        vars(self).update({name: state[name] for name in _COUNTERS})
        count = len(state["ids"])
        self.tracks = TrackTable(
            **{name: state[name].reshape(count, *c.shape[1:]) for name, c in vars(self.tracks).items()}
        )
        self.refinement.restore(state)
        self._filter.restore(state)

    def _move(self, seconds: float, size: tuple[int, int], mover: Mover) -> None:
        self.tracks.ages += 1
        self.tracks.unseen += seconds
        self.tracks.rows[:] = -1
        self._forget(size)
        tracks = self.tracks
        flowing = np.flatnonzero(tracks.ages == 1)
        boxes = tracks.boxes[flowing]
        self.flowed, spreads = mover.move(boxes, tracks.ages[flowing])
        if len(tracks):
            camera = mover.camera(boxes)
            self._filter.predict(
                tracks, seconds, camera, flowing, self.flowed, spreads, geometry.hidden_shares(boxes, boxes)
            )

    def _forget(self, size: tuple[int, int]) -> None:
        tracks, backtrack = self.tracks, self._settings.BACKTRACK
        by_time = backtrack.SECONDS and not backtrack.FRAMES
        kept = tracks.unseen <= backtrack.SECONDS + 1e-6 if by_time else tracks.ages <= self._depth
        kept &= (tracks.ids > 0) | (tracks.unseen <= UNREPORTED_SECONDS)
        if tracks.unseen.max(initial=0) > OUTSIDE_SECONDS:
            kept &= (geometry.inside_shares(tracks.boxes, size) > 0) | (tracks.unseen <= OUTSIDE_SECONDS)
        kept |= (tracks.ages == 1) & (tracks.unseen < LONGEST_STEP)
        if not kept.all():
            self.tracks = tracks[kept]

    def _extend(self, fused: Fused, seconds: float) -> None:
        tracks, rows, found = self.tracks, fused.tracks, fused.boxes
        found.scores = heed_doubts(tracks, rows, found, seconds)
        # A box that another track also covers may span both objects, and show the colours of both.
        rivals = np.flatnonzero((tracks.evidence >= LIKELY) & (tracks.ids > 0))
        overlaps = geometry.pairwise_iou(found.boxes, tracks.boxes[rivals]) * (rivals != rows[:, None])
        contested = overlaps.max(axis=1, initial=0)
        self._filter.update(tracks, rows, found.boxes, found.scores, contested)
        tracks.vote(rows, found.classes, found.scores * found.is_detection)
        tracks.hits[rows] += 1
        pace = np.maximum(1 / tracks.hits[rows], min(seconds / APPEARANCE_SECONDS, 1))
        rate = pace * found.scores * (1 - contested) ** 4
        looks = tracks.appearance[rows]
        looks += rate[:, None].astype(np.float32) * (fused.looks - looks)
        tracks.appearance[rows] = looks / np.sqrt(np.einsum("ij,ij->i", looks, looks))[:, None]
        tracks.scores[rows], tracks.rows[rows], tracks.refinable[rows] = found.scores, found.rows, found.refinable
        tracks.ages[rows], tracks.unseen[rows] = 0, 0

    def _start(self, unmatched: Candidates, seconds: float, describe: Describer) -> None:
        """Start a track from each sure enough detection, and give an id to those with enough evidence."""
        starting, needed = unmatched.scores >= self._settings.THRESH_SCORE, self._settings.START_EVIDENCE
        if starting.any():
            self.tracks = self.tracks + self._new_tracks(unmatched[starting], describe(unmatched.boxes[starting]))
        tracks = self.tracks
        weigh_frame(tracks, seconds)
        ready = (tracks.evidence >= min(needed, MAX_EVIDENCE)) | self.is_first_frame
        confirmed = np.flatnonzero(ready & (tracks.ids == 0) & (tracks.ages == 0))
        tracks.evidence[confirmed] = np.maximum(tracks.evidence[confirmed], needed)
        tracks.ids[confirmed] = self.next_id + np.arange(len(confirmed))
        self.next_id, self.is_first_frame = self.next_id + len(confirmed), False

    def _new_tracks(self, found: Candidates, appearance: np.ndarray) -> TrackTable:
        count, scores = len(found), doubted_scores(found)
        self.next_serial += count
        return TrackTable(
            ids=np.zeros(count, np.int64),
            serials=np.arange(self.next_serial - count, self.next_serial),
            **self._filter.start(found.boxes, scores),
            appearance=appearance,
            labels=found.classes[:, None].repeat(VOTE_SLOTS, axis=1),
            votes=scores[:, None] * np.eye(1, VOTE_SLOTS),
            scores=scores,
            evidence=np.zeros(count),
            refinable=found.refinable,
            heed=np.ones(count),
            rows=found.rows,
            ages=np.zeros(count, np.int64),
            unseen=np.zeros(count),
            hits=np.ones(count, np.int64),
        )

    def report(self, size: tuple[int, int], time: float, scene: int) -> Tracks:
        """This frame's tracks. For offline linking: every track that was seen, however unsure, and no other."""
        tracks, settings, offline = self.tracks, self._settings, self._settings.OFFLINE.ENABLED
        if offline:
            ids, shown = tracks.serials, worth_reporting(tracks, size, min_score=0, coast_seconds=0)
        else:
            ids, shown = tracks.ids, worth_reporting(tracks, size, settings.THRESH_SCORE, settings.COAST_SECONDS)
        rows = np.flatnonzero(shown & (ids > 0))
        rows = rows[np.argsort(ids[rows])]
        return Tracks(
            ids=ids[rows],
            boxes=from_state(tracks.mean[rows]),
            scores=tracks.scores[rows] * np.where(tracks.ages[rows] == 0, 1, 0.5),
            classes=tracks.classes[rows],
            detection_index=tracks.rows[rows],
            image_size=(size[1], size[0]),
            time=time,
            scene=scene,
            appearance=tracks.appearance[rows].astype(np.float16) if offline else None,
        )
