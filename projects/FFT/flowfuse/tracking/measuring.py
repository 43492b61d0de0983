"""Fusing: what the detector, the refiner and the tracks' own guesses together say of each box."""

import numpy as np

from .. import boxes as geometry
from ..structures import Detections
from . import features
from .classes import is_among, is_person
from .history import Stream
from .motion import RECENT_SECONDS, is_recent
from .overlaps import Overlaps
from .protocols import Cues
from .scores import LIKELY, NEARLY_ALL
from .step import Step
from .table import DETECTION_FEATURES, Found, TrackTable

LEAST_GAIN = 0.06  # of IoU: the refiner changes a modern detector's boxes by about 0.03, and an old one's by 0.15


def refiner_helps(detections: Detections | None, stream: Stream, cues: Cues) -> bool:
    """Whether the refiner recognises what this stream detects, and has much to mend. If not, it would only take time.

    It is tried on the detections, ever less often. Each box counts by its rank, as the worst may be false.
    """
    gain = stream.refiner_gain
    if detections and cues.refiner and cues.time >= stream.next_trial:
        states, every = geometry.to_state(detections.boxes), np.ones(len(detections), bool)
        refined, opinions = _refine(states, detections.classes_or_zeros(), every, stream, cues)
        if (opinions >= 0).any():
            gains = opinions * (1 - geometry.iou(detections.boxes, geometry.from_state(refined)))
            gain.add(np.average(gains, weights=stream.score_scale.ranks(detections.scores) * (opinions >= 0)), 1)
            stream.next_trial = cues.time + RECENT_SECONDS * gain.count
    return not gain.count or bool(gain.mean[0] >= LEAST_GAIN)


def weigh_detections(detections: Detections, stream: Stream, step: Step) -> Found:
    """Mix each detection with its refined self, and judge whether it is real."""
    classes = detections.classes_or_zeros()
    people = is_person(classes, stream.class_names)
    values = stream.score_scale.values(detections.scores)
    rows, overlaps = _without_twins(detections.boxes, values, classes, people)
    detected, scores, classes = geometry.to_state(detections.boxes[rows]), detections.scores[rows], classes[rows]
    refined, opinions = _refine(detected, classes, np.ones(len(rows), bool), stream, step.cues)
    values, is_asked, moved = values[rows], opinions >= 0, refined - detected
    size_errors = stream.size_errors(refined, step.frame)
    inputs = features.join(
        values,
        stream.score_scale.ranks(scores),
        features.log_odds(values),
        features.log_odds(opinions * is_asked) * is_asked,
        overlaps,
        is_asked,
        *step.frame.placement(detected),
        features.magnitude(moved / geometry.units(detected)),
        size_errors,
        abs(size_errors),
    )
    shares, real = step.ask("weigh", features.join(inputs, inputs - stream.detections.mean[1:]))
    state = detected + shares * moved
    boxes = geometry.from_state(state)
    embeddings = step.cues.describe(boxes, rows) if step.cues.describe else np.empty((len(rows), 0), np.float32)
    return Found(boxes, state, detected, refined, rows, classes, people[rows], features.join(real, inputs), embeddings)


def _without_twins(
    boxes: np.ndarray, scores: np.ndarray, classes: np.ndarray, people: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that no better box repeats, and their ``features.overlaps``.

    Detectors suppress within each class only, so a car may come again as a lorry.
    """
    # An order of our own, so that the ids don't depend on the detector's.
    rows = np.lexsort((geometry.areas(boxes), boxes[:, 1], -scores))
    while True:
        kept = boxes[rows]
        overlaps = features.overlaps(kept, scores[rows], classes[rows], Overlaps.of(kept, people[rows]))
        if overlaps[:, 0].max() <= NEARLY_ALL:
            return rows, overlaps
        rows = rows[overlaps[:, 0] <= NEARLY_ALL]


def measure_tracks(tracks: TrackTable, stream: Stream, step: Step) -> tuple[np.ndarray, np.ndarray]:
    """A track is measured by its detection or, without one, by its own refined box. Gives the features of that."""
    hit = step.taken >= 0
    wanted = ~hit & (tracks.ids > 0) & is_recent(tracks)
    refined, opinions = _refine(tracks.state, tracks.classes, wanted, stream, step.cues)
    recognised, detections = opinions >= LIKELY, np.zeros((len(tracks), DETECTION_FEATURES), np.float32)
    step.measured, step.is_measured = np.where(recognised[:, None], refined, tracks.state), hit | recognised
    (rows,) = hit.nonzero()
    step.measured[rows], detections[rows] = step.found.state[step.taken[rows]], step.found.features[step.taken[rows]]
    return features.of_measurements(tracks, step, detections, opinions)


def _refine(
    states: np.ndarray, classes: np.ndarray, wanted: np.ndarray, stream: Stream, cues: Cues
) -> tuple[np.ndarray, np.ndarray]:
    """The refiner's states and scores, for the ``wanted`` of the classes that it knows. The others score -1."""
    refined, opinions = states.copy(), np.full(len(states), -1.0)
    if cues.refiner and (asked := wanted & is_among(classes, stream.class_names, cues.refiner.class_names)).any():
        boxes, opinions[asked], _ = cues.refiner.refine(geometry.from_state(states[asked]))
        refined[asked] = geometry.to_state(boxes)
    return refined, opinions
