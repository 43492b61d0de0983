"""The Associator's inputs. Lengths are as in ``frame.py``, and times in seconds. A cue that is absent gives zeros."""

import numpy as np

from .. import boxes as geometry
from .overlaps import Overlaps
from .step import Step
from .table import DETECTED, LAST, TRACK_MEMORY, TrackTable, velocities

RESOLUTION = 0.005  # errors smaller than this, in box sizes, are all alike
SCORE, RANK = 1, 2  # columns of ``Found.features``
DISTANCES, DISTANCE_SQUARED = slice(-9, -3), -3  # and of ``of_matches``
_ONES = np.ones(4, np.float32)


def join(*columns: np.ndarray) -> np.ndarray:
    """Columns, and groups of columns, side by side."""
    count = len(columns[0])
    return np.concatenate([each.reshape(count, -1) for each in columns], axis=1, dtype=np.float32)


def magnitude(values: np.ndarray) -> np.ndarray:
    """On a log scale, so that a mean of them is not ruled by outliers."""
    return np.log1p(abs(values) / RESOLUTION)


def log_odds(scores: np.ndarray) -> np.ndarray:
    """Half of them, within bounds."""
    return np.arctanh((2 * scores - 1) * (1 - 2 * RESOLUTION**2))


def overlaps(boxes: np.ndarray, scores: np.ndarray, classes: np.ndarray, pairs: Overlaps) -> np.ndarray:
    """Each box's largest overlaps with a better one: as IoU, and as a share of itself and of that one.

    Then its largest IoU with any box, times that one's lead in score, and with one of another class.
    """
    rows, others = pairs.rows, pairs.others
    areas, shared = geometry.areas(boxes), geometry.intersection(boxes[rows], boxes[others])
    own, other, lead = areas[rows], areas[others], scores[others] - scores[rows]
    iou, under, is_unlike = shared / (own + other - shared), shared * (lead > 0), classes[rows] != classes[others]
    return pairs.largest(join(iou * (lead > 0), under / own, under / other, iou, iou * lead, iou * is_unlike))


def of_tracks(tracks: TrackTable, offsets: np.ndarray, moves: np.ndarray, scale: np.ndarray, step: Step) -> np.ndarray:
    """``offsets`` lead from each track's last box to its guesses, and ``moves`` are ``motion.predict``'s."""
    light = tracks.light if step.cues.light is None else step.cues.light
    return join(
        offsets,
        velocities(tracks) * scale,
        tracks.noise,
        moves[:, :2] * scale[:, :2],
        moves[:, 2:],
        *step.frame.placement(tracks.guesses[:, LAST]),
        tracks.time_since_update,
        tracks.time_since_detection,
        tracks.age,
        tracks.embedding_weights[:, 0] / TRACK_MEMORY,
        tracks.hits / TRACK_MEMORY,
        tracks.misses / TRACK_MEMORY,
        tracks.hits / tracks.runs,
        tracks.ids > 0,
        tracks.scores,
        tracks.occlusion,
        abs(tracks.light - light).max(axis=1),
        tracks.detection_means,
        tracks.lifetime_means,
        tracks.peaks,
        tracks.error_means,
    )


def of_pairs(
    tracks: TrackTable, step: Step, changes: np.ndarray, covered: np.ndarray, stream_errors: np.ndarray
) -> np.ndarray:
    """A row for each track and each of its neighbours. ``changes`` lead from the prediction to that detection."""
    found, neighbours = step.found, step.neighbours
    scale = step.frame.scale(tracks.state, tracks.guesses[:, LAST])[:, None]
    error = changes * scale
    surprise, shift, growth = error / tracks.deviation[:, None], error[..., :2], np.expm1(error[..., 2:]) / 2
    to_guesses = (error[:, :, None] + ((tracks.state[:, None] - tracks.guesses) * scale)[:, None]).astype(np.float32)
    # One that the frame cuts off keeps an edge in place, however its centre and size change.
    edges = shift + growth, shift - growth
    groups = (
        error,
        surprise / 3,
        np.log1p(surprise**2),
        covered[..., None],
        (tracks.classes[:, None] == found.classes[neighbours])[..., None],
        found.features[neighbours, : RANK + 1] - tracks.detection_means[:, None, : RANK + 1],
        magnitude(np.concatenate([error, *edges, np.sqrt(to_guesses**2 @ _ONES)], axis=2, dtype=np.float32)),
        _appearance_of_pairs(tracks, step, stream_errors),
    )
    return np.concatenate(groups, axis=2, dtype=np.float32).reshape(neighbours.size, -1)


def _appearance_of_pairs(tracks: TrackTable, step: Step, stream_errors: np.ndarray) -> np.ndarray:
    """The distances are set against those of earlier matches, and those of their rivals."""
    distances, usual = step.distances, stream_errors[DISTANCES].astype(np.float32)
    if distances is None:
        return np.zeros((*step.neighbours.shape, 5 * len(usual)), np.float32)
    nearest = np.full((len(step.found), len(usual)), np.inf, np.float32)
    np.minimum.at(nearest, step.neighbours, distances)
    variance = abs(4 * stream_errors.item(DISTANCE_SQUARED) - usual.item(0) ** 2) + RESOLUTION
    groups = (
        distances,
        (distances - usual) / (3 * variance**0.5),
        distances - tracks.error_means[:, None, DISTANCES],
        distances - distances.min(axis=1, keepdims=True),
        distances - nearest[step.neighbours],
    )
    return np.concatenate(groups, axis=2)


def of_measurements(
    tracks: TrackTable, step: Step, detections: np.ndarray, opinions: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Also the offsets from each measurement to its track's guesses. What ``history`` needs stays in ``step``."""
    measured, hit = step.measured, step.taken >= 0
    scale = step.scale = step.frame.scale(tracks.state, tracks.guesses[:, LAST])
    offsets, error = (tracks.guesses - measured[:, None]) * scale[:, None], (measured - tracks.state) * scale
    step.strides = measured - tracks.guesses[:, DETECTED]
    step.errors = magnitude(
        join(
            offsets,
            error,
            # Noise makes a second difference larger than a first. Real motion is smooth, and makes it smaller.
            (step.strides - tracks.strides) * scale,
            velocities(tracks)[:, :2] * scale[:, :2],
            detections[:, SCORE] - tracks.detection_means[:, SCORE],
            tracks.time_since_detection,
        )
    )
    is_asked = opinions >= 0
    inputs = join(
        error,
        error / (3 * tracks.deviation),
        tracks.deviation,
        step.errors,
        detections,
        step.chances,
        hit,
        step.is_measured,
        is_asked,
        log_odds(opinions * is_asked) * is_asked,
        tracks.occlusion,
        *step.frame.placement(measured),
    )
    return inputs, offsets.astype(np.float32)


def of_matches(tracks: TrackTable, rows: np.ndarray, step: Step) -> np.ndarray:
    """What the matches of these tracks show of the motion, the detector's noise and the appearance."""
    groups = step.errors[rows], tracks.misses[rows] > 0, 1 / tracks.hits[rows]
    if step.distances is None:
        return join(*groups, np.zeros((len(rows), -DISTANCES.start)))
    distances, rivals = step.distances[rows], step.neighbours.shape[1] - 1
    own = distances[step.neighbours[rows] == step.taken[rows, None]]
    to_rivals = (distances[..., 0].sum(axis=1) - own[:, 0]) / max(rivals, 1)
    return join(*groups, own, own[:, 0] ** 2 / 4, to_rivals, np.full(len(rows), rivals > 0))
