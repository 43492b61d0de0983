"""What goes into the tracker and what comes out, and their conversions."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from .errors import DETECTRON2, InputError, needs

if TYPE_CHECKING:
    import supervision
    from detectron2.structures import Instances

MAX_DETECTIONS = 5_000  # per frame
# What the offline mode keeps of each box: its detection or refined box as a state, and that one's standard deviation.
MEASUREMENT = np.dtype(
    [("state", "f4", 4), ("noise", "f2", 4), ("is_measured", "?"), ("is_missed", "?"), ("is_confirmed", "?")]
)


@dataclass(frozen=True)
class Detections:
    """One frame's detections. Scores may be on any scale."""

    boxes: np.ndarray  # (N, 4): x1 y1 x2 y2, in pixels
    scores: np.ndarray
    classes: np.ndarray | None = None
    class_names: Mapping[int, str] | None = None  # where the source names its classes; else class 0 is a person

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, rows: np.ndarray) -> Detections:
        classes = None if self.classes is None else self.classes[rows]
        return Detections(self.boxes[rows], self.scores[rows], classes, self.class_names)

    @classmethod
    def convert(cls, source: Any) -> Detections:
        """Copy an (N, 5) or (N, 6) array or tensor, an ``Instances`` or a ``supervision.Detections``."""
        names = None
        if isinstance(source, Detections):
            boxes, scores, classes, names = source.boxes, source.scores, source.classes, source.class_names
        elif hasattr(source, "get_fields"):
            fields = source.get_fields()
            if "pred_boxes" not in fields:
                raise InputError(f"detections: Instances needs pred_boxes, but has {sorted(fields)}")
            boxes, scores, classes = fields["pred_boxes"].tensor, fields.get("scores"), fields.get("pred_classes")
        elif hasattr(source, "class_id"):
            boxes, scores, classes = source.xyxy, source.confidence, source.class_id
            if classes is not None and "class_name" in source.data:
                names = dict(zip(map(int, classes), map(str, source.data["class_name"]), strict=True))
        else:
            rows = _as_array(source)
            rows = np.atleast_2d(rows) if rows.size else np.empty((0, 5))
            if rows.ndim != 2 or rows.shape[1] not in (5, 6):
                raise InputError(f"detections: expected rows of x1 y1 x2 y2 score [class], got shape {rows.shape}")
            boxes, scores, classes = rows[:, :4], rows[:, 4], rows[:, 5] if rows.shape[1] == 6 else None
        if len(boxes) > MAX_DETECTIONS:
            raise InputError(f"detections: {len(boxes):,} in one frame is past the limit of {MAX_DETECTIONS:,}")
        scores = np.ones(len(boxes)) if scores is None else _as_array(scores)
        if classes is not None:
            classes = _as_array(classes)
            scores = np.where(np.isfinite(classes), scores, np.nan)  # the predictor leaves such rows out
            classes = np.nan_to_num(classes, posinf=0, neginf=0)
            if (classes != np.round(classes)).any():
                raise InputError("detections: classes must be whole numbers; are score and class swapped?")
            classes = classes.astype(np.int64)
        return cls(_as_array(boxes).reshape(-1, 4), scores, classes, names)


def _as_array(values: Any) -> np.ndarray:
    try:
        return np.array(values.detach().cpu().double().numpy() if hasattr(values, "detach") else values, np.float64)
    except (TypeError, ValueError):
        raise InputError(f"detections: expected an array of numbers, got {type(values).__name__}") from None


@dataclass(frozen=True)
class Tracks:
    """One frame's tracked objects, in order of id."""

    ids: np.ndarray
    boxes: np.ndarray  # (N, 4): x1 y1 x2 y2, in pixels
    scores: np.ndarray  # 0 to 1
    classes: np.ndarray  # 0 where the detections had none
    detection_index: np.ndarray  # the row of the supplied detections that each track was matched to, or -1
    image_size: tuple[int, int]  # height, width
    time: float  # seconds
    scene: int = 0  # how many cuts came before this frame
    measurements: np.ndarray | None = field(default=None, repr=False)  # for ``link_offline``
    camera: np.ndarray | None = field(default=None, repr=False)  # likewise

    def __len__(self) -> int:
        return len(self.ids)

    def matched_to(self, detections: Detections | None, rows: np.ndarray) -> Tracks:
        """These tracks, each with its row of the frame's ``detections``, or -1."""
        return replace(self, detection_index=rows)

    def to_instances(self) -> Instances:
        """As Detectron2's ``Instances``, with ``pred_boxes``, ``scores``, ``pred_classes`` and ``track_ids``.

        ``ID`` holds the ids too: Detectron2's own trackers and ``VideoVisualizer`` read them there.
        """
        with needs("Tracks.to_instances", DETECTRON2):
            import torch
            from detectron2.structures import Boxes, Instances

            from .id_tensor import IdTensor

        return Instances(
            self.image_size,
            pred_boxes=Boxes(torch.tensor(self.boxes, dtype=torch.float32)),
            scores=torch.tensor(self.scores, dtype=torch.float32),
            pred_classes=torch.tensor(self.classes),
            track_ids=torch.tensor(self.ids),
            ID=torch.tensor(self.ids).as_subclass(IdTensor),
        )

    def to_supervision(self) -> supervision.Detections:
        with needs("Tracks.to_supervision", "pip install supervision"):
            import supervision

        return supervision.Detections(
            self.boxes.copy(), confidence=self.scores.copy(), class_id=self.classes.copy(), tracker_id=self.ids.copy()
        )


def group_rows(keys: np.ndarray) -> dict[int, np.ndarray]:
    """The rows that hold each value of ``keys``, such as each frame's."""
    order = np.argsort(keys, kind="stable")
    values, starts = np.unique(keys[order], return_index=True)
    return dict(zip(map(int, values), np.split(order, starts[1:]), strict=False))
