"""Running means, from which the Associator learns how a track, and its whole stream, have behaved so far."""

import numpy as np

from .. import boxes as geometry
from ..structures import Detections
from . import features
from .appearance import AppearanceMetric
from .protocols import Cues
from .scores import STREAM_MEMORY, ScoreScale
from .step import Step
from .table import DETECTION_FEATURES, ERROR_FEATURES, LASTING, TRACK_MEMORY, TrackTable

APPEARANCE_SECONDS = np.array([6.0, 0.8])  # one mean outlasts a meeting with another object, and one follows its pose


class RunningMean:
    def __init__(self, width: int, memory: int = STREAM_MEMORY) -> None:
        self.mean, self.count, self._memory = np.zeros(width), 0, memory

    def add(self, values: np.ndarray) -> None:
        if len(values):
            self.count = min(self.count, self._memory) + len(values)
            self.mean = self.mean + (values.sum(axis=0) - len(values) * self.mean) / self.count


class Stream:
    """Its confirmed tracks show how noisy its detector is, how its objects move, and how well each cue serves."""

    def __init__(self) -> None:
        self.score_scale, self.class_names = ScoreScale(), dict[int, str]()
        self.detections, self.errors = RunningMean(DETECTION_FEATURES), RunningMean(ERROR_FEATURES)
        self.misses = RunningMean(2)  # the share of tracks that the next run misses, and that it misses in plain view
        self.starts = RunningMean(3)  # of new tracks: the share that is found again, their score, and the product
        self.recognition = RunningMean(1, TRACK_MEMORY)  # the refiner's score in its trials
        self.next_trial = -np.inf
        self.appearance = AppearanceMetric()
        self.perspective = RunningMean(25)  # the second moments of 1, x, y, w and h
        self.extent = np.array([np.inf, np.inf, -np.inf, -np.inf])

    def frame(self, detections: Detections | None, size: tuple[int, int] | None) -> np.ndarray:
        if size:
            return np.array([0.0, 0, *size])
        boxes = np.vstack([self.extent, *([detections.boxes] if detections else [])])
        self.extent = np.append(boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0))
        return self.extent

    def size_errors(self, states: np.ndarray, frame: np.ndarray) -> np.ndarray:
        """Over flat ground, size is linear in position. Gives each box's log error against that, and the usual one."""
        if self.perspective.count < TRACK_MEMORY:
            return np.zeros((len(states), 4))
        moments, terms = self.perspective.mean.reshape(5, 5), _perspective_terms(states, frame)
        fit = np.linalg.solve(moments[:3, :3] + np.diag([0, 1, 1]) * features.RESOLUTION / 10, moments[:3, 3:])
        usual = np.sqrt(abs(moments.diagonal()[3:] - (moments[:3, 3:] * fit).sum(axis=0))) / moments[0, 3:]
        expected = np.maximum(terms[:, :3] @ fit, moments[0, 3:] / 4)
        return np.hstack([np.log(terms[:, 3:] / expected), np.broadcast_to(usual, expected.shape)])

    def features(self, detections: Detections | None, cues: Cues) -> np.ndarray:
        present = [each is not None for each in (cues.size, cues.mover, cues.refiner, cues.describe, detections)]
        counts = np.minimum([self.detections.count, self.errors.count, len(detections or ())], STREAM_MEMORY)
        means = self.detections.mean, self.errors.mean, self.misses.mean
        starts = self.starts.mean, [np.log1p(min(self.starts.count, STREAM_MEMORY))]
        return np.concatenate([*means, np.log1p(counts), present, *starts], dtype=np.float32)[None]


def _perspective_terms(states: np.ndarray, frame: np.ndarray) -> np.ndarray:
    place = np.hstack([states[:, :2] - geometry.centres(frame), np.exp(states[:, 2:])]) / geometry.sizes(frame).sum()
    return np.hstack([np.ones((len(states), 1)), place])


def record_errors(tracks: TrackTable, stream: Stream, step: Step) -> None:
    """Before the filters are corrected: how far off each guess was, for the tracks that were matched."""
    (rows,) = ((step.taken >= 0) & (tracks.hits > 0)).nonzero()
    if not len(rows):
        return
    errors = features.errors(tracks, rows, step)
    tracks.error_means[rows] = _remember(tracks.error_means[rows], errors, tracks.hits[rows])
    stream.errors.add(errors[tracks.ids[rows] > 0])


def record_run(tracks: TrackTable, stream: Stream, step: Step) -> None:
    """Count one run of the detector, and remember the detections that the tracks took."""
    hit, found = step.taken >= 0, step.found
    rows, columns, is_confirmed = hit.nonzero()[0], step.taken[hit], tracks.ids > 0
    stream.misses.add(np.column_stack([~hit, ~hit * (1 - tracks.occlusion)])[is_confirmed & (tracks.misses == 0)])
    is_new = tracks.runs == 1
    found_again, scores = hit[is_new], tracks.detection_means[is_new, 0]
    stream.starts.add(np.column_stack([found_again, scores, found_again * scores]))
    tracks.runs += 1
    tracks.hits += hit
    seen, sizes = found.features[columns], found.sizes[columns]
    tracks.detection_means[rows] = _remember(tracks.detection_means[rows], seen, tracks.hits[rows])
    tracks.lifetime_means[rows] += (seen[:, LASTING] - tracks.lifetime_means[rows]) / tracks.hits[rows, None]
    tracks.peaks[rows] = np.maximum(tracks.peaks[rows], tracks.detection_means[rows][:, LASTING])
    stream.detections.add(seen[is_confirmed[rows]])
    terms = _perspective_terms(found.state[columns[is_confirmed[rows]]], step.frame)
    stream.perspective.add((terms[:, None] * terms[..., None]).reshape(-1, 25))
    tracks.size_steps[rows], tracks.sizes[rows] = sizes - tracks.sizes[rows], sizes
    tracks.vote(rows, found.classes[columns], seen[:, -1])
    if found.embeddings.size:
        _record_appearance(tracks, stream, rows, found.embeddings[columns], step.clear[rows])
    tracks.misses, tracks.time_since_detection[rows] = (tracks.misses + 1) * ~hit, 0


def _remember(means: np.ndarray, values: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Each track's running mean, after its ``counts``-th value."""
    return means + (values - means) / np.minimum(counts, TRACK_MEMORY)[:, None]


def _record_appearance(
    tracks: TrackTable, stream: Stream, rows: np.ndarray, latest: np.ndarray, clear: np.ndarray
) -> None:
    """Means weighted by how clear each view was, so that a hidden object doesn't take on the looks of what hides it."""
    if tracks.embeddings.shape[2] != latest.shape[1]:  # the stream's first frame with pixels
        tracks.embeddings = np.zeros((*tracks.embeddings.shape[:2], latest.shape[1]), np.float32)
    is_sure = (clear > 0.5) & (tracks.embedding_weights[rows, 0] > clear)
    stream.appearance.learn(latest, (latest - tracks.embeddings[rows, 0])[is_sure])
    # Time out of sight doesn't count, or the first view after it would wipe out the rest.
    seconds = tracks.time_since_detection[rows] / (tracks.misses[rows] + 1)
    weights = tracks.embedding_weights[rows] * np.exp(-seconds[:, None] / APPEARANCE_SECONDS) + clear[:, None]
    means = tracks.embeddings[rows, :-1]
    means += (clear[:, None] / weights)[..., None].astype(np.float32) * (latest[:, None] - means)
    means /= np.sqrt(np.einsum("ijk,ijk->ij", means, means))[..., None]
    tracks.embeddings[rows, :-1], tracks.embeddings[rows, -1], tracks.embedding_weights[rows] = means, latest, weights
