"""The default tracker. It gathers the cues, and the Associator, a small network, weighs them."""

from dataclasses import replace

import numpy as np
from fvcore.common.config import CfgNode

from .. import boxes as geometry
from ..structures import MEASUREMENT, Detections, Tracks
from . import features, history, motion, reporting
from .matching import match
from .measuring import measure_tracks, refiner_helps, weigh_detections
from .protocols import Associator, Cues
from .step import Step
from .table import DETECTED, FLOWED, LAST, TRACK_FEATURES, TrackTable, velocities

TENTATIVE_MISSES = 3  # runs of the detector that end a track which has no id


class OnlineTracker:
    def __init__(self, settings: CfgNode, fps: float, network: Associator) -> None:
        self._settings, self._network = settings, network
        frames = settings.BACKTRACK.FRAMES or max(settings.BACKTRACK.SECONDS * fps, 1)
        self._lifetime = (frames + 0.5) / fps
        self.tracks, self.stream, self.next_id, self.next_serial = TrackTable.zeros(0), history.Stream(), 1, 1
        self._flowed = self.detected = np.empty((0, 4))

    @property
    def flowed(self) -> np.ndarray:
        return geometry.from_state(self._flowed)

    def update(self, detections: Detections | None, cues: Cues) -> Tracks:
        step, stream = self._begin(detections, cues), self.stream
        self._expire(cues.seconds)
        # Predict: the camera, the flow and the filters each move every track, and the network mixes their guesses.
        self._predict(step)
        # Gather the cues: the refiner's opinion of each detection, and its appearance.
        if detections:
            step.found = weigh_detections(detections, stream, step)
        # Assign. Lost tracks take part too, which is the backtracking.
        match(self.tracks, stream, step, self._settings.MATCH.MIN_PROBABILITY)
        # Start a tentative track from every detection that is left.
        self._start(step)
        # Update: the network mixes each track's measurement with its guesses, and says whether to report it.
        if len(self.tracks):
            self._correct(step)
            if step.detector_ran:
                history.record_run(self.tracks, stream, step)
        return self._report(step)

    def _begin(self, detections: Detections | None, cues: Cues) -> Step:
        stream = self.stream
        if detections:
            stream.take(detections)
        if not refiner_helps(detections, stream, cues):
            cues = replace(cues, refiner=None)
        frame = stream.frame(detections, cues.size)
        return Step(cues, self._network, detections is not None, frame, stream.features(detections, cues))

    def _expire(self, seconds: float) -> None:
        tracks = self.tracks
        for clock in (tracks.age, tracks.time_since_update, tracks.time_since_detection):
            clock += seconds
        # A track that no run of the detector has missed is not lost, however seldom the detector runs.
        kept = np.where(tracks.misses > 0, tracks.time_since_update, seconds) <= self._lifetime
        kept &= (tracks.ids > 0) | (tracks.misses < TENTATIVE_MISSES)
        if not kept.all():
            self.tracks = tracks[kept]

    def _predict(self, step: Step) -> None:
        tracks = self.tracks
        step.camera, moves = motion.predict(tracks, step.cues.seconds, step.cues.mover)
        step.tracks = np.empty((0, TRACK_FEATURES), np.float32)
        self._flowed = tracks.guesses[(tracks.ids > 0) & (tracks.misses == 0), FLOWED]
        if len(tracks):
            last = tracks.guesses[:, LAST]
            scale = step.frame.scale(last, last)
            offsets = ((tracks.guesses - last[:, None]) * scale[:, None]).astype(np.float32)
            step.tracks = features.of_tracks(tracks, offsets, moves, scale, step)
            offset, tracks.deviation = step.ask("predict", step.tracks, offsets)
            tracks.state = last + offset / scale

    def _start(self, step: Step) -> None:
        (columns,) = (np.bincount(step.taken + 1, minlength=len(step.found) + 1)[1:] == 0).nonzero()
        if not (count := len(columns)):
            return
        new = TrackTable.zeros(count, self.tracks.embeddings.shape[2])
        motion.start(new, step.found.state[columns], self.tracks)
        new.serials = np.arange(self.next_serial, self.next_serial + count)
        self.tracks, self.next_serial = self.tracks + new, self.next_serial + count
        chances = np.zeros((count, 3))
        chances[:, 1:] = step.claims[columns]
        step.tracks = np.concatenate([step.tracks, np.zeros((count, TRACK_FEATURES), np.float32)])
        step.taken, step.chances = np.concatenate([step.taken, columns]), np.concatenate([step.chances, chances])

    def _correct(self, step: Step) -> None:
        tracks = self.tracks
        inputs = measure_tracks(tracks, self.stream, step)
        offset, noise, tracks.scores, step.clear = step.ask("correct", step.tracks, *inputs)
        tracks.state = step.measured + offset / step.scale
        motion.correct(tracks, step.is_measured, step.measured, noise)

    def _report(self, step: Step) -> Tracks:
        tracks, settings, self.detected = self.tracks, self._settings, step.found.boxes
        shown = reporting.in_view(tracks, settings)
        is_sure = shown & (tracks.scores >= settings.START_SCORE) & (step.taken >= 0)
        (confirmed,) = (is_sure & (tracks.ids == 0)).nonzero()
        tracks.ids[confirmed] = self.next_id + np.arange(len(confirmed))
        self.next_id += len(confirmed)
        shown &= tracks.ids > 0
        reporting.record(tracks, shown, step.cues.seconds, self._lifetime)
        rows = np.append(step.found.rows, -1)[step.taken]
        columns = tracks.boxes, tracks.scores, tracks.classes, rows, velocities(tracks)[:, :2]
        if not settings.OFFLINE.ENABLED:
            return step.cues.tracks(shown, tracks.ids, *columns)
        # For ``link_offline``: every track that may turn out to be in view, in the order of their serials.
        shown = motion.is_recent(tracks)
        measurements = np.zeros(len(tracks), MEASUREMENT)
        measurements["state"], measurements["noise"] = tracks.guesses[:, DETECTED], tracks.noise
        measurements["is_measured"] = step.is_measured
        measurements["is_missed"], measurements["is_confirmed"] = tracks.misses > 0, tracks.ids > 0
        reported = step.cues.tracks(shown, tracks.serials, *columns)
        return replace(reported, measurements=measurements[shown], camera=step.camera)

    def end_scene(self) -> None:
        self.tracks = TrackTable.zeros(0)

    def rescale(self, factors: np.ndarray) -> None:
        motion.rescale(self.tracks, factors)
