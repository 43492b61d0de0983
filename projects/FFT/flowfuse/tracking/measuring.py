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
from .step import Step
from .table import DETECTION_FEATURES, Found, TrackTable

TWIN_IOU = 0.85  # detectors suppress within each class only, so a car may come again as a lorry
RECOGNISED = 0.5  # the refiner's score from which a track's refined box counts as a measurement of it


def refiner_knows(detections: Detections | None, stream: Stream, cues: Cues) -> bool:
    """Whether the refiner recognises what this stream detects. If not, it would only add noise and take time.

    Now and then it is tried on the better half of the detections.
    """
    if detections and cues.refiner and cues.time >= stream.next_trial:
        stream.class_names.update(detections.class_names or {})
        is_better = detections.scores >= np.median(detections.scores)
        _, opinions = _refine(detections.boxes, detections.classes_or_zeros(), is_better, stream, cues)
        if (opinions >= 0).any():
            stream.next_trial = cues.time + RECENT_SECONDS
            stream.recognition.add(opinions[opinions >= 0].mean(keepdims=True)[None])
    return not stream.recognition.count or bool(stream.recognition.mean[0] >= RECOGNISED)


def weigh_detections(detections: Detections, stream: Stream, step: Step) -> Found:
    """Mix each detection with its refined self, and judge whether it is real."""
    stream.class_names.update(detections.class_names or {})
    # An order of our own, so that the ids don't depend on the detector's.
    rows = np.lexsort((geometry.areas(detections.boxes), detections.boxes[:, 1], -detections.scores))
    classes = detections.classes_or_zeros()
    people = is_person(classes, stream.class_names)
    pairs = Overlaps.of(detections.boxes[rows], people[rows])
    if (is_twin := _twins(detections.boxes[rows], detections.scores[rows], pairs)).any():
        rows = rows[~is_twin]
        pairs = Overlaps.of(detections.boxes[rows], people[rows])
    boxes, scores, classes = detections.boxes[rows], stream.score_scale(detections.scores[rows]), classes[rows]
    refined, opinions = _refine(boxes, classes, np.ones(len(rows), bool), stream, step.cues)
    states = geometry.to_state(np.stack([boxes, refined], axis=1))
    inputs = features.of_detections(boxes, pairs, states, scores, classes, opinions, step.frame)
    inputs = features.join(inputs, stream.size_errors(states[:, 1], step.frame))
    shares, real = step.ask("weigh", features.join(inputs, inputs - stream.detections.mean[:-1]))
    state = states[:, 0] + shares * (states[:, 1] - states[:, 0])
    boxes = geometry.from_state(state)
    embeddings = step.cues.describe(boxes, rows) if step.cues.describe else np.empty((len(rows), 0), np.float32)
    return Found(boxes, state, states, rows, classes, features.join(inputs, real), embeddings)


def _twins(boxes: np.ndarray, scores: np.ndarray, pairs: Overlaps) -> np.ndarray:
    """Whether a better box repeats each one."""
    rows, others = pairs.rows, pairs.others
    return pairs.largest((geometry.iou(boxes[rows], boxes[others]) > TWIN_IOU) & (scores[others] > scores[rows]))


def measure_tracks(tracks: TrackTable, stream: Stream, step: Step) -> np.ndarray:
    """A track is measured by its detection or, without one, by its own refined box. Gives the features of that."""
    hit, predicted = step.taken >= 0, tracks.boxes
    columns, is_confirmed, classes = step.taken[hit], tracks.ids > 0, tracks.classes
    refined, opinions = _refine(predicted, classes, ~hit & is_confirmed & is_recent(tracks), stream, step.cues)
    recognised = opinions >= RECOGNISED
    boxes = np.where(recognised[:, None], refined, predicted)
    detection = np.zeros((len(tracks), DETECTION_FEATURES), np.float32)
    boxes[hit], detection[hit] = step.found.boxes[columns], step.found.features[columns]
    step.measured, step.is_measured = geometry.to_state(boxes), hit | recognised

    reach = np.hstack([np.minimum(boxes, predicted)[:, :2], np.maximum(boxes, predicted)[:, 2:]])
    classes[hit] = step.found.classes[columns]  # a new track has no vote yet
    pairs = Overlaps.of(reach, is_person(classes, stream.class_names))
    covered = features.cover(pairs, boxes, boxes, (detection[:, -1] if step.detector_ran else tracks.scores)[:, None])
    claims = tracks.scores * is_confirmed
    contested = features.cover(pairs, boxes, predicted, features.join(claims, claims * ~hit))
    tracks.occlusion = covered[:, 1]
    return features.join(
        features.of_boxes(tracks, slice(None), boxes, step.measured, step.frame),
        detection,
        (detection - tracks.detection_means) * (hit & (tracks.hits > 0))[:, None],
        step.chances,
        hit,
        opinions >= 0,
        recognised,
        features.log_odds(opinions) * (opinions >= 0),
        covered,
        contested,
        features.placement(step.measured, step.frame),
    )


def _refine(
    boxes: np.ndarray, classes: np.ndarray, wanted: np.ndarray, stream: Stream, cues: Cues
) -> tuple[np.ndarray, np.ndarray]:
    """The refiner's boxes and scores, for the ``wanted`` of the classes that it knows. The others score -1."""
    refined, opinions = boxes.copy(), np.full(len(boxes), -1.0)
    if cues.refiner and (asked := wanted & is_among(classes, stream.class_names, cues.refiner.class_names)).any():
        refined[asked], opinions[asked], _ = cues.refiner.refine(boxes[asked])
    return refined, opinions
