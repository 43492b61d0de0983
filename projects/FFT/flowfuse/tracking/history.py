"""Running means, from which the Associator learns how a track, and its whole stream, have behaved so far."""

import math

import numpy as np
from scipy.linalg.lapack import dposv

from ..structures import Detections
from . import features
from .appearance import AppearanceMetric
from .frame import FrameGeometry
from .protocols import Cues
from .scores import LIKELY, STREAM_MEMORY, ScoreScale
from .step import Step
from .table import DETECTION_FEATURES, ERROR_FEATURES, LASTING_FEATURES, TRACK_MEMORY, TrackTable

APPEARANCE_SECONDS = np.array([6.0, 0.8])  # one mean outlasts a meeting with another object, and one follows its pose
_RIDGE = np.diag([0, 1, 1]) * features.RESOLUTION / 2.5  # boxes along one line leave a slope open


class RunningMean:
    def __init__(self, *shape: int, memory: int = STREAM_MEMORY) -> None:
        self.mean, self.count, self._memory = np.zeros(shape), 0, memory

    def add(self, total: np.ndarray | float, count: int) -> None:
        """Take so many more values, by their sum."""
        if count:
            self.count = min(self.count, self._memory) + count
            self.mean = self.mean * (1 - count / self.count) + total / self.count


class Stream:
    """Its confirmed tracks show how noisy its detector is, how its objects move, and how well each cue serves."""

    def __init__(self) -> None:
        self.score_scale, self.class_names = ScoreScale(), dict[int, str]()
        self.detections, self.errors = RunningMean(DETECTION_FEATURES), RunningMean(ERROR_FEATURES)
        self.starts = RunningMean(3)  # of new tracks: the share that is found again, their score, and the product
        self.refiner_gain = RunningMean(1, memory=TRACK_MEMORY)  # in its trials
        self.next_trial = -np.inf
        self.appearance = AppearanceMetric()
        self.perspective = RunningMean(3, 5)  # the products of 1, x and y with those and with w and h
        self.extent = np.array([np.inf, np.inf, -np.inf, -np.inf])

    def take(self, detections: Detections) -> None:
        self.class_names.update(detections.class_names or {})
        self.score_scale.add(detections.scores)

    def frame(self, detections: Detections | None, size: tuple[int, int] | None) -> FrameGeometry:
        if size:
            return FrameGeometry(0, 0, *size)
        if detections:
            boxes = np.vstack([self.extent, detections.boxes])
            self.extent = np.append(boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0))
        return FrameGeometry(*self.extent.tolist())

    def size_errors(self, states: np.ndarray, frame: FrameGeometry) -> np.ndarray:
        """Over flat ground, size is linear in position. Gives each box's log error against that."""
        if self.perspective.count < TRACK_MEMORY:
            return np.zeros((len(states), 2))
        moments, terms = self.perspective.mean, _perspective_terms(states, frame)
        _, fit, _ = dposv(moments[:, :3] + _RIDGE, moments[:, 3:])
        return np.log(terms[:, 3:] / np.maximum(terms[:, :3] @ fit, moments[0, 3:] / 4))

    def features(self, detections: Detections | None, cues: Cues) -> np.ndarray:
        present = [each is not None for each in (cues.size, cues.mover, cues.refiner, cues.describe, detections)]
        means = self.detections, self.errors, self.starts
        amounts = *(each.count for each in means), len(detections or ()), cues.seconds / features.RESOLUTION
        logs = [math.log1p(min(each, STREAM_MEMORY)) for each in amounts]
        groups = [each.mean for each in means] + [self.score_scale.summary, np.array(logs + present)]
        return np.concatenate(groups, dtype=np.float32)[None]


def _perspective_terms(states: np.ndarray, frame: FrameGeometry) -> np.ndarray:
    terms = np.ones((len(states), 5))
    terms[:, 1:3], terms[:, 3:] = (states[:, :2] - frame.middle) / frame.length, np.exp(states[:, 2:]) / frame.length
    return terms


def record_run(tracks: TrackTable, stream: Stream, step: Step) -> None:
    """Count one run of the detector, and remember how the tracks' matches went."""
    hit = step.taken >= 0
    _record_errors(tracks, stream, step, (hit & (tracks.hits > 0)).nonzero()[0])
    if (is_new := tracks.runs == 1).any():
        found_again, scores = hit[is_new], tracks.detection_means[is_new, features.SCORE]
        stream.starts.add(np.array([found_again.sum(), scores.sum(), scores @ found_again]), len(scores))
    tracks.runs += 1
    tracks.hits += hit
    (rows,) = hit.nonzero()
    if len(rows):
        _record_detections(tracks, stream, step, rows)
    tracks.misses, tracks.time_since_detection[rows] = (tracks.misses + 1) * ~hit, 0


def _record_errors(tracks: TrackTable, stream: Stream, step: Step, rows: np.ndarray) -> None:
    if len(rows):
        errors = features.of_matches(tracks, rows, step)
        tracks.error_means[rows] = _remember(tracks.error_means[rows], errors, tracks.hits[rows])
        confirmed = errors[tracks.ids[rows] > 0]
        stream.errors.add(confirmed.sum(axis=0), len(confirmed))


def _record_detections(tracks: TrackTable, stream: Stream, step: Step, rows: np.ndarray) -> None:
    found, columns = step.found, step.taken[rows]
    seen, confirmed = found.features[columns, :LASTING_FEATURES], columns[tracks.ids[rows] > 0]
    hits = tracks.hits[rows]
    means = tracks.detection_means[rows] = _remember(tracks.detection_means[rows], seen, hits)
    tracks.lifetime_means[rows] += (seen - tracks.lifetime_means[rows]) / hits[:, None]
    tracks.peaks[rows] = np.maximum(tracks.peaks[rows], means)
    tracks.strides[rows] = step.strides[rows]
    tracks.vote(rows, found.classes[columns], seen[:, 0])
    stream.detections.add(found.features[confirmed].sum(axis=0), len(confirmed))
    terms = _perspective_terms(found.state[confirmed], step.frame)
    stream.perspective.add(terms[:, :3].T @ terms, len(terms))
    if step.cues.light is not None:
        tracks.light[rows] = step.cues.light
    if found.embeddings.size:
        _record_appearance(tracks, stream, rows, found.embeddings[columns], step.clear[rows])


def _remember(means: np.ndarray, values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each track's running mean, after its ``counts``-th value."""
    return means + (values - means) / np.minimum(counts, TRACK_MEMORY, dtype=np.float32)[:, None]


def _record_appearance(
    tracks: TrackTable, stream: Stream, rows: np.ndarray, latest: np.ndarray, clear: np.ndarray
) -> None:
    """Means weighted by how clear each view was, so that a hidden object doesn't take on the looks of what hides it."""
    if tracks.embeddings.shape[2] != latest.shape[1]:  # the stream's first frame with pixels
        tracks.embeddings = np.zeros((*tracks.embeddings.shape[:2], latest.shape[1]), np.float32)
    is_sure = (clear > LIKELY) & (tracks.embedding_weights[rows, 0] > clear)
    stream.appearance.learn(latest, (latest - tracks.embeddings[rows, 0])[is_sure])
    # Time out of sight doesn't count, or the first view after it would wipe out the rest.
    seconds = tracks.time_since_detection[rows] / (tracks.misses[rows] + 1)
    weights = tracks.embedding_weights[rows] * np.exp(-seconds[:, None] / APPEARANCE_SECONDS) + clear[:, None]
    means = tracks.embeddings[rows, :-1]
    means += (clear[:, None] / weights)[..., None].astype(np.float32) * (latest[:, None] - means)
    means /= np.sqrt(np.einsum("ijk,ijk->ij", means, means))[..., None]
    tracks.embeddings[rows, :-1], tracks.embeddings[rows, -1], tracks.embedding_weights[rows] = means, latest, weights
