"""From and to Ultralytics' ``Results``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .. import boxes as geometry
from ..errors import InputError, needs
from ..structures import Detections, Tracks
from . import oriented
from .arrays import as_numbers
from .extras import Extras
from .masks import Masks

if TYPE_CHECKING:
    from ultralytics.engine.results import Results


def is_ultralytics(source: Any) -> bool:
    return hasattr(source[0] if isinstance(source, list | tuple) and source else source, "orig_shape")


def from_ultralytics(source: Any) -> Detections:
    """From ``Results``, a list of one, or their ``Boxes`` or ``OBB``."""
    if isinstance(source, list | tuple):
        if len(source) > 1:
            raise InputError(f"detections: got Ultralytics' results for {len(source)} frames; give one at a time")
        (source,) = source
    found, names, masks, keypoints = source, None, None, None
    if hasattr(source, "orig_img"):
        found, names = boxes_of(source), source.names
        if source.masks is not None:
            masks = Masks.pack(source.masks.data, source.orig_shape)
        if source.keypoints is not None:
            keypoints = as_numbers(source.keypoints.data, np.float32)
    if not hasattr(found, "xyxy"):
        raise InputError(f"detections: this {type(source).__name__} of Ultralytics has no boxes to track")
    corners = oriented.to_corners(as_numbers(found.xywhr)) if hasattr(found, "xywhr") else None
    boxes = found.xyxy if corners is None else oriented.bounds(corners)
    return Detections(boxes, found.conf, found.cls, names, extras=Extras(masks, keypoints, corners))


def boxes_of(results: Results) -> Any:
    return results.boxes if results.obb is None else results.obb


def to_ultralytics(tracks: Tracks, extras: Extras, frame: np.ndarray) -> Results:
    with needs("Tracks.to_ultralytics", "pip install ultralytics"):
        import torch
        from ultralytics.engine.results import Results

    if not isinstance(frame, np.ndarray) or frame.ndim < 2:
        raise InputError(f"frame: expected the image that was tracked, got {type(frame).__name__}")
    if any(tracks.image_size) and frame.shape[:2] != tracks.image_size:
        raise InputError(f"frame: its size is {frame.shape[:2]}, but these tracks are of one of {tracks.image_size}")
    if extras.corners is None:
        kind, places = "boxes", geometry.clip(tracks.boxes, frame.shape[1], frame.shape[0])
    else:
        kind, places = "obb", oriented.from_corners(extras.corners)
    parts = {kind: np.column_stack([places, tracks.ids, tracks.scores, tracks.classes]).astype(np.float32)}
    if extras.masks and len(tracks):
        parts["masks"] = extras.masks.as_given().view(np.uint8)
    if extras.keypoints is not None:
        parts["keypoints"] = extras.keypoints
    names = {**(tracks.class_names or {}), **dict(zip(tracks.classes.tolist(), tracks.labels, strict=True))}
    tensors: dict[str, Any] = {name: torch.from_numpy(part) for name, part in parts.items()}
    return Results(frame, "image0.jpg", names, **tensors)
