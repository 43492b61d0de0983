"""Which detection goes to which track."""

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial import KDTree

from .. import boxes as geometry
from . import features
from .classes import is_person
from .history import Stream
from .step import Step
from .table import Found, TrackTable

NEIGHBOURS = 6  # detections that each track considers; the right one is nearly always among them
SHORTLIST = 3 * NEIGHBOURS  # in a crowd they are chosen from so many, which a spatial index finds


def match(tracks: TrackTable, stream: Stream, step: Step, min_probability: float) -> None:
    """The network scores each pair, and the Hungarian method chooses among them."""
    found = step.found
    step.taken, step.chances = np.full(len(tracks), -1), np.zeros((len(tracks), 3))
    step.claims = np.zeros((len(found), 2))
    if step.detector_ran:
        tracks.occlusion[:] = 0
    if not (len(tracks) and len(found)):
        return
    neighbours = step.neighbours = nearest_detections(tracks, found)
    rows, columns = np.arange(len(tracks)).repeat(neighbours.shape[1]), neighbours.ravel()
    # Labels flicker between car and lorry, but a rider must not take over a bicycle's id.
    is_allowed = is_person(tracks.classes, stream.class_names)[:, None] == found.is_person[neighbours]
    boxes, others = tracks.boxes[:, None], found.boxes[neighbours]
    covered = geometry.intersection(boxes, others) / geometry.areas(boxes) * is_allowed
    chances = _pair_chances(tracks, stream, step, covered, rows, columns) * is_allowed.ravel()
    chosen = assign(rows, columns, chances - min_probability)

    winners, prizes = rows[chosen], columns[chosen]
    step.taken[winners], step.chances[winners, 0], chances[chosen] = prizes, chances[chosen], 0
    step.claims[:, 0] = np.bincount(columns, chances, len(found))
    step.claims[:, 1] = np.bincount(columns, chances * (tracks.ids[rows] > 0), len(found))
    step.chances[:, 1], step.chances[winners, 2] = np.bincount(rows, chances, len(tracks)), step.claims[prizes, 1]
    covered *= found.features[neighbours, 0]
    covered.flat[chosen] = 0
    tracks.occlusion[:, 0] = covered.max(axis=1)
    tracks.occlusion[:, 1] = (covered * (others[..., 3] > boxes[..., 3])).max(axis=1)


def _pair_chances(
    tracks: TrackTable, stream: Stream, step: Step, covered: np.ndarray, rows: np.ndarray, columns: np.ndarray
) -> np.ndarray:
    found, length = step.found, step.frame.length
    if tracks.embeddings.size and found.embeddings.size:
        is_known = tracks.embedding_weights[:, :1, None] > 0
        step.distances = stream.appearance.distances(tracks.embeddings, found.embeddings, step.neighbours) * is_known
    changes = found.state[step.neighbours] - tracks.state[:, None]
    pairs = features.of_pairs(tracks, step, changes, covered, stream.errors.mean)
    # In one unit for all, for finding the shift that the pairs share.
    shifts = features.join(changes.reshape(-1, 4)[:, :2] / length)
    spans = features.join(np.exp(tracks.state[:, 2:]) / length, tracks.deviation[:, :2])
    return step.ask("match", step.tracks, found.features, pairs, shifts, spans, rows, columns)[0]


def nearest_detections(tracks: TrackTable, found: Found) -> np.ndarray:
    """For each track, the rows of its nearest detections by position and size."""
    if len(found) <= NEIGHBOURS:
        return np.indices((len(tracks), len(found)))[1]
    weights = (tracks.deviation * geometry.units(tracks.state)) ** -2.0
    if len(found) <= SHORTLIST**2 // 3:  # until then, comparing them all is faster
        states = found.state
        distances = weights @ (states**2).T - 2 * (weights * tracks.state) @ states.T  # less a constant for each track
        return distances.argpartition(NEIGHBOURS, axis=1)[:, :NEIGHBOURS]
    _, shortlist = KDTree(found.state[:, :2]).query(tracks.state[:, :2], SHORTLIST)
    distances = ((found.state[shortlist] - tracks.state[:, None]) ** 2 @ weights[..., None])[..., 0]
    return np.take_along_axis(shortlist, distances.argpartition(NEIGHBOURS, axis=1)[:, :NEIGHBOURS], axis=1)


def assign(rows: np.ndarray, columns: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """The indices of those pairs that make the one-to-one choice with the largest total gain."""
    (worthwhile,) = (gains > 0).nonzero()
    rows, columns = rows[worthwhile], columns[worthwhile]
    is_contested = np.bincount(rows)[rows] + np.bincount(columns)[columns] > 2
    if not is_contested.any():
        return worthwhile
    row_of, column_of = _renumber(rows[is_contested]), _renumber(columns[is_contested])
    pairs = np.full((row_of.max() + 1, column_of.max() + 1), -1)
    pairs[row_of, column_of] = worthwhile[is_contested]
    chosen = pairs[linear_sum_assignment(gains[pairs] * (pairs >= 0), maximize=True)]
    return np.concatenate([worthwhile[~is_contested], chosen[chosen >= 0]])


def _renumber(indices: np.ndarray) -> np.ndarray:
    """From 0, without gaps."""
    return np.bincount(indices).nonzero()[0].searchsorted(indices)
