"""From and to ``supervision.Detections``."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import needs
from ..structures import Detections, Tracks
from .arrays import as_column, as_numbers, unshared
from .extras import Extras
from .masks import Masks

if TYPE_CHECKING:
    import supervision

MAX_METADATA = 4096  # values in an array; a larger one is taken for the frame, which some detectors attach


def from_supervision(source: supervision.Detections) -> Detections:
    data = {name: as_column(values) for name, values in source.data.items()}
    classes, names = source.class_id, None
    if classes is not None and "class_name" in data:
        names = dict(zip(map(int, classes), map(str, data.pop("class_name")), strict=True))
    extras = Extras(
        masks=None if source.mask is None else Masks.pack(source.mask),
        keypoints=_pop_points(data, "keypoints"),
        corners=_pop_points(data, "xyxyxyxy"),
        data=data,
        metadata={name: unshared(value) for name, value in source.metadata.items() if not _is_picture(value)},
    )
    return Detections(source.xyxy, source.confidence, classes, names, source.data.get("embeddings"), extras)  # type: ignore[arg-type]


def _pop_points(data: dict[str, np.ndarray], name: str) -> np.ndarray | None:
    has_points = name in data and data[name].shape[2:] in ((2,), (3,))
    return as_numbers(data.pop(name), np.float32) if has_points else None


def _is_picture(value: Any) -> bool:
    return hasattr(value, "getpixel") or math.prod(getattr(value, "shape", ())) > MAX_METADATA


def to_supervision(tracks: Tracks, extras: Extras) -> supervision.Detections:
    with needs("Tracks.to_supervision", "pip install supervision"):
        import supervision

    data: dict[str, Any] = {name: each.tolist() if each.dtype == object else each for name, each in extras.data.items()}
    own = {"keypoints": extras.keypoints, "xyxyxyxy": extras.corners, "velocities": unshared(tracks.velocities)}
    data.update({name: column for name, column in own.items() if column is not None})
    if tracks.class_names is not None:
        data["class_name"] = np.array(tracks.labels, str)
    return supervision.Detections(
        tracks.boxes.copy(),
        mask=extras.masks.in_frame() if extras.masks else None,
        confidence=tracks.scores.copy(),
        class_id=tracks.classes.copy(),
        tracker_id=tracks.ids.copy(),
        data=data,
        metadata=dict(extras.metadata),
    )
