"""From and to Detectron2's ``Instances``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import DETECTRON2, InputError, needs
from ..structures import Detections, Tracks
from . import oriented
from .arrays import as_column, as_numbers
from .extras import Extras
from .masks import Masks

if TYPE_CHECKING:
    from detectron2.structures import Instances

_TO_RADIANS = np.array([1, 1, 1, 1, -np.pi / 180])  # RotatedBoxes turn anticlockwise, in degrees


def from_instances(source: Instances) -> Detections:
    given = source.get_fields()
    if "pred_boxes" not in given:
        raise InputError(f"detections: Instances needs pred_boxes, but has {sorted(given)}")
    fields = {name: getattr(value, "tensor", value) for name, value in given.items()}
    boxes, scores, classes = (
        as_numbers(fields.pop("pred_boxes")),
        fields.pop("scores", None),
        fields.pop("pred_classes", None),
    )
    corners = oriented.to_corners(boxes * _TO_RADIANS) if boxes.shape[1:] == (5,) else None
    # Before its postprocessing, a model's masks have four dimensions and are relative to their boxes.
    masks = Masks.pack(fields.pop("pred_masks")) if getattr(fields.get("pred_masks"), "ndim", 0) == 3 else None
    keypoints = as_numbers(fields.pop("pred_keypoints"), np.float32) if "pred_keypoints" in fields else None
    data = {name: as_column(value) for name, value in fields.items() if name not in ("track_ids", "ID")}
    wrappers = {name: type(given[name]) for name in data if hasattr(given[name], "tensor")}
    extras = Extras(masks, keypoints, corners, data, wrappers)
    return Detections(boxes if corners is None else oriented.bounds(corners), scores, classes, extras=extras)


def to_instances(tracks: Tracks, extras: Extras) -> Instances:
    with needs("Tracks.to_instances", DETECTRON2):
        import torch
        from detectron2.structures import Boxes, Instances, RotatedBoxes

        from .id_tensor import IdTensor

    fields: dict[str, Any] = {}
    for name, column in extras.data.items():
        value = torch.from_numpy(column) if column.dtype.kind in "biuf" else column.tolist()
        fields[name] = extras.wrappers[name](value) if name in extras.wrappers else value
    if extras.masks:
        fields["pred_masks"] = torch.from_numpy(extras.masks.in_frame())
    if extras.keypoints is not None:
        fields["pred_keypoints"] = torch.from_numpy(_with_scores(extras.keypoints))
    if extras.corners is not None:
        fields["rotated_boxes"] = RotatedBoxes(torch.tensor(oriented.from_corners(extras.corners) / _TO_RADIANS))
    if tracks.velocities is not None:
        fields["velocities"] = torch.tensor(tracks.velocities, dtype=torch.float32)
    fields.update(
        pred_boxes=Boxes(torch.tensor(tracks.boxes, dtype=torch.float32)),
        scores=torch.tensor(tracks.scores, dtype=torch.float32),
        pred_classes=torch.tensor(tracks.classes),
        track_ids=torch.tensor(tracks.ids),
        ID=torch.tensor(tracks.ids).as_subclass(IdTensor),
    )
    return Instances(tracks.image_size, **fields)


def _with_scores(keypoints: np.ndarray) -> np.ndarray:
    """Detectron2's keypoints always have a score. Without one, a point at the origin is unseen."""
    return keypoints if keypoints.shape[2] == 3 else np.dstack([keypoints, keypoints.any(axis=2)])
