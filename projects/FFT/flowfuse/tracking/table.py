"""What the default tracker knows of each track, and of each detection in the current frame."""

from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from .. import boxes as geometry
from .columns import Columns

# A track keeps several guesses of where it is. The first are Kalman filters; see motion.py.
FILTERS, LAST, FLOWED, DETECTED, GUESSES = 3, 3, 4, 5, 6
DETECTION_FEATURES, ERROR_FEATURES, TRACK_FEATURES = 34, 42, 156  # as features.py makes them
TRACK_MEMORY = 8  # detections: enough to average a detector's noise, and few enough to follow a change of pace
# The detection features that are remembered for a track's whole life: score, rank, two overlaps with better boxes, the
# refiner's score, and the chance of being real.
LASTING = [0, 1, 15, 16, 22, 33]
FILLABLE = 0.25  # offline, a gap is filled if the online tracker gave the object this chance of being in view
VOTE_SLOTS = 3  # a detector seldom gives one object more labels than this


@dataclass
class Found(Columns):
    """Detections, after the refiner has had its say."""

    boxes: np.ndarray
    state: np.ndarray
    sources: np.ndarray  # (N, 2, 4): the states that were mixed, as detected and as refined
    rows: np.ndarray  # of those supplied
    classes: np.ndarray
    features: np.ndarray  # the last is the probability that the box is an object's best one
    embeddings: np.ndarray  # of no width if there is no appearance

    @classmethod
    def none(cls) -> Self:
        boxes, rows, features = np.empty((0, 4)), np.empty(0, np.int64), np.empty((0, DETECTION_FEATURES))
        return cls(boxes, boxes, np.empty((0, 2, 4)), rows, rows, features, np.empty((0, 0)))

    @property
    def sizes(self) -> np.ndarray:
        """Log w and log h, as detected and as refined."""
        return self.sources[..., 2:].reshape(-1, 4)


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
    sizes: np.ndarray = _column(4)  # of its last detection, as in ``Found``
    size_steps: np.ndarray = _column(4)  # and their change from the one before

    embeddings: np.ndarray = _column(3, 0, dtype=np.float32)  # a slow mean, a quick one, and its last
    embedding_weights: np.ndarray = _column(2)  # how much each mean has seen
    labels: np.ndarray = _column(VOTE_SLOTS, dtype=np.int64)
    votes: np.ndarray = _column(VOTE_SLOTS)
    detection_means: np.ndarray = _column(DETECTION_FEATURES)
    lifetime_means: np.ndarray = _column(len(LASTING))
    peaks: np.ndarray = _column(len(LASTING))
    travelled: np.ndarray = _column(2)  # from where it began, against the background
    error_means: np.ndarray = _column(ERROR_FEATURES)

    age: np.ndarray = _column()  # seconds
    time_since_update: np.ndarray = _column()  # by a detection, or by the refiner
    time_since_detection: np.ndarray = _column()
    hits: np.ndarray = _column(dtype=np.int64)
    misses: np.ndarray = _column(dtype=np.int64)  # runs of the detector since the last hit
    runs: np.ndarray = _column(dtype=np.int64)  # and in its whole life
    scores: np.ndarray = _column()  # the probability that it is on an object in view
    occlusion: np.ndarray = _column()  # how much of it another track covered in the last frame

    @classmethod
    def zeros(cls, count: int, embedding_width: int = 0) -> Self:
        tracks = cls(**{f.name: np.zeros((count, *f.metadata["shape"]), f.metadata["dtype"]) for f in fields(cls)})
        tracks.embeddings = np.zeros((*tracks.embeddings.shape[:2], embedding_width), np.float32)
        return tracks

    @property
    def boxes(self) -> np.ndarray:
        return geometry.from_state(self.state)

    @property
    def classes(self) -> np.ndarray:
        return self.labels[np.arange(len(self)), self.votes.argmax(axis=1)]

    def vote(self, tracks: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> None:
        """Count a label for each track. A label that is new to a track takes over its weakest slot."""
        slots = np.where(self.labels[tracks] == classes[:, None], -1, self.votes[tracks]).argmin(axis=1)
        self.votes[tracks, slots] = self.votes[tracks, slots] * (self.labels[tracks, slots] == classes) + weights
        self.labels[tracks, slots] = classes
