"""Detections in any form that the predictor takes, copied and checked."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..errors import InputError
from ..structures import MAX_DETECTIONS, Detections
from .arrays import as_numbers
from .for_detectron2 import from_instances
from .for_supervision import from_supervision
from .for_ultralytics import from_ultralytics, is_ultralytics


def read_detections(source: Any) -> Detections:
    """Libraries' types are told by their attributes, so that none has to be imported."""
    if isinstance(source, Detections):
        return _checked(source)
    if hasattr(source, "get_fields"):
        return _checked(from_instances(source))
    if hasattr(source, "class_id"):
        return _checked(from_supervision(source))
    return _checked(from_ultralytics(source) if is_ultralytics(source) else _from_rows(source))


def _from_rows(source: Any) -> Detections:
    rows = as_numbers(source)
    rows = np.atleast_2d(rows) if rows.size else np.empty((0, 5))
    if rows.ndim != 2 or rows.shape[1] not in (5, 6):
        raise InputError(f"detections: expected rows of x1 y1 x2 y2 score [class], got shape {rows.shape}")
    return Detections(rows[:, :4], rows[:, 4], rows[:, 5] if rows.shape[1] == 6 else None)


def _checked(given: Detections) -> Detections:
    boxes = as_numbers(given.boxes)
    if boxes.size and boxes.shape[-1:] != (4,):
        raise InputError(f"detections: expected boxes of x1 y1 x2 y2, got shape {boxes.shape}")
    boxes = boxes.reshape(-1, 4)
    count, classes = len(boxes), None
    if count > MAX_DETECTIONS:
        raise InputError(f"detections: {count:,} in one frame is past the limit of {MAX_DETECTIONS:,}")
    scores = np.ones(count) if given.scores is None else _one_each(given.scores, count, "scores")
    if given.classes is not None:
        classes = _one_each(given.classes, count, "classes")
        is_lost = ~np.isfinite(classes)
        scores[is_lost], classes[is_lost] = np.nan, 0  # the predictor leaves such rows out
        if (classes != classes.round()).any():
            raise InputError("detections: classes must be whole numbers; are score and class swapped?")
        classes = classes.astype(np.int64)
    if given.extras is not None:
        given.extras.check(count)
    embeddings = None if given.embeddings is None else _embeddings(given.embeddings, count)
    return Detections(boxes, scores, classes, _names(given.class_names), embeddings, given.extras or None)


def _one_each(values: Any, count: int, name: str) -> np.ndarray:
    numbers = as_numbers(values, name=f"detections: {name}")
    if numbers.size != count:
        raise InputError(f"detections: {count} boxes, but {name} of shape {numbers.shape}")
    return numbers.reshape(count)


def _names(names: Any) -> Mapping[int, str] | None:
    if names is None or isinstance(names, Mapping):
        return names
    if not isinstance(names, list | tuple):
        raise InputError(f"detections: class_names is a list, or a dict by class number, not {type(names).__name__}")
    return dict(enumerate(names))


def _embeddings(values: Any, count: int) -> np.ndarray | None:
    embeddings = as_numbers(values, np.float32, "detections: embeddings")
    if not count and not embeddings.size:
        return None
    if embeddings.ndim != 2 or len(embeddings) != count or not embeddings.size:
        raise InputError(f"detections: {count} boxes need embeddings of shape ({count}, D), not {embeddings.shape}")
    embeddings[~np.isfinite(embeddings).all(axis=1)] = 0  # one bad crop should not end the stream
    return embeddings
