"""The tracker's two tables, each a set of arrays with one row per object."""

from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from .. import boxes as geometry

_Table = TypeVar("_Table", bound="Columns")
VOTE_SLOTS = 3
# With a few boxes the number of NumPy calls sets the time, and one product does the work of many.
_TO_CENTRES = np.array([[1.0, 0, 1, 0], [0, 1, 0, 1], [0, 0, 0, 0], [0, 0, 0, 0]])
_TO_CORNERS = np.array([[-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]])
_ROOT_AREA, _PERSON_HEIGHT = np.outer([0, 0, 0.5, 0.5], [1, 1, 0, 0]), np.array([1.6, 1.6, 1, 1])


def to_state(boxes: np.ndarray) -> np.ndarray:
    """Centre x, centre y, log w and log h."""
    return np.concatenate([geometry.centres(boxes), np.log(geometry.sizes(boxes))], axis=1)


def from_state(state: np.ndarray) -> np.ndarray:
    return state @ _TO_CENTRES + np.exp(state[:, 2:]) @ _TO_CORNERS


def units(state: np.ndarray) -> np.ndarray:
    """The scale of each coordinate: for the centre, the height of a standing person of the same area."""
    return np.exp(state @ _ROOT_AREA) * _PERSON_HEIGHT


class Columns:
    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self: _Table, rows: np.ndarray) -> _Table:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    def __add__(self: _Table, other: _Table) -> _Table:
        return self.concatenate([self, other])

    @classmethod
    def concatenate(cls: type[_Table], parts: list[_Table]) -> _Table:
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0])})


@dataclass
class Candidates(Columns):
    """Boxes of this frame that a track may take: refined detections, and the tracks' own refined boxes."""

    boxes: np.ndarray
    scores: np.ndarray  # 0 to 1
    classes: np.ndarray
    rows: np.ndarray  # of the supplied detections, or -1
    refinable: np.ndarray  # whether the refiner knows this object
    is_detection: np.ndarray  # and not a track's own box
    doubts: np.ndarray  # 0 to 1: how sure the refiner is that a box shaped like a person frames none

    @classmethod
    def none(cls) -> "Candidates":
        return cls.of(np.empty((0, 4)), np.empty(0), np.empty(0, np.int64), is_detection=False)

    @classmethod
    def of(
        cls,
        boxes: np.ndarray,
        scores: np.ndarray,
        classes: np.ndarray,
        is_detection: bool,
        rows: np.ndarray | None = None,
    ) -> "Candidates":
        """The caller's ``rows``, before the refiner has seen them; or, with none, the refiner's own boxes."""
        count = len(boxes)
        flags = np.full(count, rows is None), np.full(count, is_detection)
        return cls(boxes, scores, classes, np.full(count, -1) if rows is None else rows, *flags, doubts=np.zeros(count))


@dataclass
class TrackTable(Columns):
    """Every track that may yet be extended. The filter's columns each cover the four of ``to_state``."""

    ids: np.ndarray  # 0 until the track is first reported
    serials: np.ndarray  # counts every track, reported or not
    mean: np.ndarray
    velocity: np.ndarray  # per second, against the background
    variance: np.ndarray
    covariance: np.ndarray  # of mean and velocity
    velocity_variance: np.ndarray
    appearance: np.ndarray
    labels: np.ndarray  # (N, VOTE_SLOTS): the classes that its detections had most
    votes: np.ndarray
    scores: np.ndarray
    evidence: np.ndarray  # that the object is real; see evidence.py
    refinable: np.ndarray
    heed: np.ndarray  # 0 to 1: how much the refiner's doubts count against its boxes; see evidence.py
    rows: np.ndarray  # its detection in this frame, or -1
    ages: np.ndarray  # frames since it last had a box
    unseen: np.ndarray  # seconds since then
    hits: np.ndarray

    @property
    def boxes(self) -> np.ndarray:
        return from_state(self.mean)

    @property
    def classes(self) -> np.ndarray:
        return self.labels[np.arange(len(self)), self.votes.argmax(axis=1)]

    def vote(self, tracks: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> None:
        """Count a label for each track. A label that is new to a track takes over its weakest slot."""
        slots = np.where(self.labels[tracks] == classes[:, None], -1, self.votes[tracks]).argmin(axis=1)
        self.votes[tracks, slots] = self.votes[tracks, slots] * (self.labels[tracks, slots] == classes) + weights
        self.labels[tracks, slots] = classes
