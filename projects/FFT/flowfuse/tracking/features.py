"""The Associator's inputs.

Lengths are in box sizes and times in seconds, so no feature depends on the frames' resolution. Signed ones count
outwards from the middle of the frame, so a mirrored scene has the same features. A cue that is absent gives zeros.
"""

import numpy as np

from .. import boxes as geometry
from .appearance import AppearanceMetric
from .overlaps import Overlaps
from .step import Step
from .table import LAST, TRACK_FEATURES, TRACK_MEMORY, Found, TrackTable

RESOLUTION = 0.005  # errors smaller than this, in box sizes, are all alike
LONG_SECONDS = 6.0  # longer times are all alike, so that a stream may run for days
DISTANCE, DISTANCE_SQUARED, RIVAL_DISTANCE = -4, -3, -1  # columns of ``errors``


def join(*columns: np.ndarray) -> np.ndarray:
    """Columns, and groups of columns, side by side."""
    return np.concatenate([each.reshape(len(each), -1) for each in columns], axis=1, dtype=np.float32)


def offsets(states: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """(N, K, 4) states, as seen from (N, 4) others."""
    return ((states - origins[:, None]) / geometry.units(origins)[:, None]).astype(np.float32)


def magnitude(values: np.ndarray) -> np.ndarray:
    """On a log scale, so that a mean of them is not ruled by outliers."""
    return np.log1p(abs(values) / RESOLUTION)


def saturating(counts: np.ndarray) -> np.ndarray:
    """Counts, of which the large ones are all alike."""
    return np.minimum(counts / TRACK_MEMORY, 2)


def outwards(states: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """(N, 4) signs that make x and y count away from the frame's middle."""
    signs = np.ones_like(states)
    signs[:, :2] = np.copysign(1, states[:, :2] - geometry.centres(frame))
    return signs


def placement(states: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """The gaps to the frame's nearer edges, the distance from its middle, and the box's size and shape."""
    half, size = geometry.sizes(frame) / 2, np.exp(states[:, 2:])
    off_centre = abs(states[:, :2] - geometry.centres(frame))
    gaps = ((half - off_centre) / size - 0.5).clip(-3, 3)
    area = (states[:, 2] + states[:, 3] - np.log(half).sum()) / 2
    return join(
        gaps, np.minimum(off_centre / half, 2), (area + 2).clip(-2, 2), (states[:, 3] - states[:, 2]).clip(-2, 2)
    )


def of_detections(
    boxes: np.ndarray,
    pairs: Overlaps,
    sources: np.ndarray,
    scores: np.ndarray,
    classes: np.ndarray,
    opinions: np.ndarray,
    frame: np.ndarray,
) -> np.ndarray:
    """``scores`` are ``ScoreScale``'s. ``opinions`` are the refiner's scores, and -1 where it wasn't asked."""
    states, areas, values = sources[:, 0], geometry.areas(boxes), scores[:, 0]
    rows, others = pairs.rows, pairs.others
    shared, leads = geometry.intersection(boxes[rows], boxes[others]), values[others] - values[rows]
    overlaps, under = shared / (areas[rows] + areas[others] - shared), shared * (leads > 0)
    is_unlike = classes[rows] != classes[others]
    kinds = overlaps * (leads > 0), under / areas[rows], under / areas[others], overlaps, overlaps * is_unlike
    largest = pairs.largest(np.stack(kinds, axis=1))
    is_rival = (overlaps == largest[rows, 3]) & (overlaps > 0)
    rivals_lead = np.bincount(rows, leads * is_rival) / np.maximum(np.bincount(rows, is_rival), 1)
    moved = (sources[:, 1] - states) / geometry.units(states)
    return join(
        scores,
        log_odds(values),
        placement(states, frame),
        largest[:, :4],
        rivals_lead,
        largest[:, 4],
        opinions >= 0,
        log_odds(opinions) * (opinions >= 0),
        magnitude(moved),
        moved[:, 2:],
    )


def log_odds(scores: np.ndarray) -> np.ndarray:
    scores = scores.clip(RESOLUTION**2, 1 - RESOLUTION**2)
    return np.log(scores / (1 - scores)) / 2


def of_tracks(tracks: TrackTable, moves: np.ndarray, seconds: float, frame: np.ndarray) -> np.ndarray:
    if not len(tracks):
        return np.empty((0, TRACK_FEATURES), np.float32)
    last = tracks.guesses[:, LAST]
    signs = outwards(last, frame)
    scale = (signs / geometry.units(last))[:, None]
    return join(
        (tracks.guesses - last[:, None]) * scale,
        tracks.velocity * scale,
        np.sqrt(tracks.covariance[:, 0, :, 0]),
        tracks.noise,
        moves[:, :2] * signs[:, :2],
        moves[:, 2:],
        placement(last, frame),
        np.full(len(tracks), min(seconds, LONG_SECONDS)),
        np.minimum(join(tracks.time_since_update, tracks.time_since_detection, tracks.age), LONG_SECONDS) / 2,
        saturating(tracks.embedding_weights[:, 0]),
        saturating(tracks.hits),
        saturating(tracks.misses),
        tracks.misses > 0,
        tracks.hits / np.maximum(tracks.runs, 1),
        tracks.ids > 0,
        tracks.scores,
        tracks.occlusion,
        tracks.detection_means,
        tracks.error_means,
        tracks.lifetime_means,
        tracks.peaks,
        np.minimum(np.hypot(*tracks.travelled.T), 5),
    )


def of_boxes(
    tracks: TrackTable, rows: np.ndarray | slice, boxes: np.ndarray, states: np.ndarray, frame: np.ndarray
) -> np.ndarray:
    """How each box differs from the prediction, and from each guess, of the track in the same place of ``rows``."""
    guesses, predicted = tracks.guesses[rows], tracks.state[rows]
    scale = outwards(guesses[:, LAST], frame) / geometry.units(predicted)
    error = (states - predicted) * scale
    surprise = error / tracks.deviation[rows]
    growth = np.expm1(error[:, 2:]) / 2
    candidates = geometry.from_state(np.concatenate([predicted[:, None], guesses], axis=1))
    return join(
        error,
        surprise / 3,
        np.log1p(surprise**2).mean(axis=1),
        magnitude(error[:, :2] + growth),  # the outer edges
        magnitude(error[:, :2] - growth),
        magnitude((states[:, None] - guesses) * scale[:, None]),
        geometry.iou(candidates, boxes[:, None]),
        tracks.deviation[rows],
    )


def of_pairs(
    tracks: TrackTable,
    found: Found,
    rows: np.ndarray,
    columns: np.ndarray,
    distances: np.ndarray,
    stream_errors: np.ndarray,
    frame: np.ndarray,
) -> np.ndarray:
    """The ``appearance_distances`` are set against those of earlier matches, and those of their rivals."""
    distance, own = distances.reshape(len(rows), -1), tracks.error_means[rows]
    nearest = np.full((len(found), distance.shape[1]), np.inf, np.float32)
    np.minimum.at(nearest, columns, distance)
    spread = np.sqrt(max(stream_errors[DISTANCE_SQUARED] * 4 - stream_errors[DISTANCE] ** 2, 0) + RESOLUTION)
    return join(
        of_boxes(tracks, rows, found.boxes[columns], found.state[columns], frame),
        distance,
        (distance - stream_errors[DISTANCE]) / spread / 3,
        distance[:, 0] - stream_errors[RIVAL_DISTANCE],
        (distance[:, 0] - own[:, DISTANCE]) * (tracks.hits[rows] > 1),
        distance - distances.min(axis=1)[rows],
        distance - nearest[columns],
        tracks.classes[rows] == found.classes[columns],
        found.features[columns, :2] - tracks.detection_means[rows, :2],
    )


def layout(tracks: TrackTable, found: Found, rows: np.ndarray, columns: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Each pair's shift and size, in one unit for all, and its deviation: for finding the shift that they share."""
    predicted, scale = tracks.state[rows], geometry.sizes(frame).sum()
    shifts = found.state[columns, :2] - predicted[:, :2]
    return join(shifts / scale, np.exp(predicted[:, 2:]) / scale, tracks.deviation[rows, :2])


def appearance_distances(
    tracks: TrackTable, found: Found, neighbours: np.ndarray, metric: AppearanceMetric
) -> np.ndarray:
    """(tracks, neighbours, 3): from each of a track's embeddings. 0 where either has none."""
    if not (tracks.embeddings.size and found.embeddings.size):
        return np.zeros((*neighbours.shape, tracks.embeddings.shape[1]), np.float32)
    known = metric(tracks.embeddings.reshape(-1, found.embeddings.shape[1])).reshape(tracks.embeddings.shape)
    similarity = metric(found.embeddings)[neighbours] @ known.transpose(0, 2, 1)
    return 4.5 * np.sqrt(abs(1 - similarity)) * (tracks.embedding_weights[:, :1, None] > 0)


def errors(tracks: TrackTable, rows: np.ndarray, step: Step) -> np.ndarray:
    """What a match shows of the motion, the detector's noise and the appearance."""
    found, columns, distances = step.found, step.taken[rows], step.distances[rows]
    states, predicted = found.state[columns], tracks.state[rows]
    scale, steps = 1 / geometry.units(predicted), found.sizes[columns] - tracks.sizes[rows]
    is_own, to_all = step.neighbours[rows] == columns[:, None], distances[..., 0]
    distance, nearest = to_all[is_own], np.where(is_own, np.inf, to_all).min(axis=1)
    return join(
        magnitude((states[:, None] - tracks.guesses[rows, :-1]) * scale[:, None]),
        magnitude((states - predicted) * scale),
        magnitude(steps[:, :2]),
        # Noise makes a second difference larger than a first. Real changes of size are smooth, and make it smaller.
        magnitude(steps - tracks.size_steps[rows]),
        magnitude(tracks.velocity[rows, 1, :2] * scale[:, :2]),
        tracks.misses[rows] > 0,
        magnitude(tracks.time_since_detection[rows]),
        1 / tracks.hits[rows],
        magnitude(found.features[columns, 0] - tracks.detection_means[rows, 0]),
        nearest < np.inf,
        np.where(nearest < np.inf, nearest, 0),
        distance,
        distance**2 / 4,
        distances[is_own, -1],
        (to_all.sum(axis=1) - distance) / max(to_all.shape[1] - 1, 1),
    )


def cover(pairs: Overlaps, boxes: np.ndarray, others: np.ndarray, weightings: np.ndarray) -> np.ndarray:
    """Under each column of ``weightings`` of the ``others``: a box's largest IoU with one, and the most of it that one
    covers, and that one lower in the frame covers. Row n of ``others`` is the same track as row n of ``boxes``.
    """
    boxes, others = boxes[pairs.rows], others[pairs.others]
    shared, areas = geometry.intersection(boxes, others), geometry.areas(boxes)
    covered = shared / areas
    kinds = join(shared / (areas + geometry.areas(others) - shared), covered, covered * (others[:, 3] > boxes[:, 3]))
    return pairs.largest(join(weightings[pairs.others, :, None] * kinds[:, None]))
