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
    step.taken, step.chances, step.claims = (
        np.full(len(tracks), -1),
        np.zeros((len(tracks), 3)),
        np.zeros((len(found), 2)),
    )
    if not (len(tracks) and len(found)):
        return
    step.neighbours = nearest_detections(tracks, found)
    rows, columns = np.arange(len(tracks)).repeat(step.neighbours.shape[1]), step.neighbours.ravel()
    step.distances = features.appearance_distances(tracks, found, step.neighbours, stream.appearance)
    pairs = features.of_pairs(tracks, found, rows, columns, step.distances, stream.errors.mean, step.frame)
    layout = features.layout(tracks, found, rows, columns, step.frame)
    (chances,) = step.ask("match", step.tracks, found.features, pairs, layout, rows, columns)
    # Labels flicker between car and lorry, but a rider must not take over a bicycle's id.
    chances *= (
        is_person(tracks.classes, stream.class_names)[rows] == is_person(found.classes, stream.class_names)[columns]
    )
    chosen = assign(rows, columns, chances - min_probability)

    winners, prizes = rows[chosen], columns[chosen]
    step.taken[winners], step.chances[winners, 0], chances[chosen] = prizes, chances[chosen], 0
    step.claims[:, 0] = np.bincount(columns, chances, len(found))
    step.claims[:, 1] = np.bincount(columns, chances * (tracks.ids[rows] > 0), len(found))
    step.chances[:, 1], step.chances[winners, 2] = np.bincount(rows, chances, len(tracks)), step.claims[prizes, 1]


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
