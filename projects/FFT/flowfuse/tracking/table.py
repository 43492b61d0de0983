"""What the default tracker knows of each track, and of each detection in the current frame."""

from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, Self

import numpy as np

from .. import boxes as geometry
from .columns import Columns

# A track keeps several guesses of where it is. The first are Kalman filters; see motion.py.
FILTERS, LAST, FLOWED, DETECTED, GUESSES = 3, 3, 4, 5, 6
DETECTION_FEATURES, ERROR_FEATURES, TRACK_FEATURES = 26, 47, 124  # as features.py makes them
LASTING_FEATURES = 7  # a detection's first ones, which say how real it looks, and of which its track keeps means
TRACK_MEMORY = 8  # detections: enough to average a detector's noise, and few enough to follow a change of pace
VOTE_SLOTS = 3  # a detector seldom gives one object more labels than this


@dataclass
class Found(Columns):
    """Detections, after the refiner has had its say."""

    boxes: np.ndarray
    state: np.ndarray
    detected: np.ndarray  # the two states that were mixed
    refined: np.ndarray
    rows: np.ndarray  # of those supplied
    classes: np.ndarray
    is_person: np.ndarray
    features: np.ndarray  # the first is the probability that the box is an object's best one
    embeddings: np.ndarray  # of no width if there is no appearance

    @classmethod
    @cache
    def none(cls) -> Self:
        boxes, rows, features = np.empty((0, 4)), np.empty(0, np.int64), np.empty((0, DETECTION_FEATURES))
        return cls(boxes, boxes, boxes, boxes, rows, rows, rows > 0, features, np.empty((0, 0)))


def _column(*shape: int, dtype: type = float) -> Any:
    return field(metadata={"shape": shape, "dtype": dtype})


@dataclass
class TrackTable(Columns):
    """A state is centre x, centre y, log w and log h. Deviations and covariances are in ``boxes.units``."""

    ids: np.ndarray = _column(dtype=np.int64)  # 0 while the track is tentative
    serials: np.ndarray = _column(dtype=np.int64)  # counts every track, tentative or not

    state: np.ndarray = _column(4)  # predicted, and then corrected
    deviation: np.ndarray = _column(4)  # of the prediction
    guesses: np.ndarray = _column(GUESSES, 4)
    velocity: np.ndarray = _column(FILTERS, 4)  # per second, against the background
    covariance: np.ndarray = _column(3, FILTERS, 4)  # of state with state, state with velocity, velocity with velocity
    noise: np.ndarray = _column(4)  # of its last measurement
    strides: np.ndarray = _column(4)  # to its last detection, from the measurement before

    embeddings: np.ndarray = _column(3, 0, dtype=np.float32)  # a slow mean, a quick one, and its last
    embedding_weights: np.ndarray = _column(2)  # how much each mean has seen
    light: np.ndarray = _column(4)  # in which it was last detected
    classes: np.ndarray = _column(dtype=np.int64)  # the label with the most votes
    labels: np.ndarray = _column(VOTE_SLOTS, dtype=np.int64)
    votes: np.ndarray = _column(VOTE_SLOTS)
    detection_means: np.ndarray = _column(LASTING_FEATURES, dtype=np.float32)
    lifetime_means: np.ndarray = _column(LASTING_FEATURES, dtype=np.float32)
    peaks: np.ndarray = _column(LASTING_FEATURES, dtype=np.float32)  # of the running means
    error_means: np.ndarray = _column(ERROR_FEATURES, dtype=np.float32)

    age: np.ndarray = _column()  # seconds
    time_since_update: np.ndarray = _column()  # by a detection, or by the refiner
    time_since_detection: np.ndarray = _column()
    time_since_report: np.ndarray = _column()
    time_reported: np.ndarray = _column()  # in all
    hits: np.ndarray = _column(dtype=np.int64)
    misses: np.ndarray = _column(dtype=np.int64)  # runs of the detector since the last hit
    runs: np.ndarray = _column(dtype=np.int64)  # and in its whole life
    scores: np.ndarray = _column()  # the probability that it is on an object in view
    occlusion: np.ndarray = _column(2)  # how much of it another's detection covers: any, and one lower in the frame

    def __len__(self) -> int:
        return len(self.ids)

    @classmethod
    def zeros(cls, count: int, embedding_width: int = 0) -> Self:
        tracks = cls(*[np.zeros((count, *shape), dtype) for shape, dtype in _LAYOUT])
        tracks.embeddings = np.zeros((*tracks.embeddings.shape[:2], embedding_width), np.float32)
        return tracks

    @property
    def boxes(self) -> np.ndarray:
        return geometry.from_state(self.state)

    def vote(self, tracks: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> None:
        """Count a label for each track. A label that is new to a track takes over its weakest slot."""
        labels, votes, rows = self.labels[tracks], self.votes[tracks], np.arange(len(tracks))
        slots = rows, np.where(labels == classes[:, None], -1, votes).argmin(axis=1)
        votes[slots], labels[slots] = votes[slots] * (labels[slots] == classes) + weights, classes
        self.labels[tracks], self.votes[tracks] = labels, votes
        self.classes[tracks] = labels[rows, votes.argmax(axis=1)]


_LAYOUT = [(each.metadata["shape"], each.metadata["dtype"]) for each in fields(TrackTable)]


def velocities(tracks: TrackTable) -> np.ndarray:
    """By the middle filter."""
    return tracks.velocity[:, FILTERS // 2]
