"""What goes into the tracker and what comes out. ``interop/`` converts both."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    import supervision
    from detectron2.structures import Instances
    from ultralytics.engine.results import Results

    from .interop.extras import Extras

MAX_DETECTIONS = 5_000  # per frame
# What the offline mode keeps of each box: its detection or refined box as a state, and that one's standard deviation.
MEASUREMENT = np.dtype(
    [("state", "f4", 4), ("noise", "f2", 4), ("is_measured", "?"), ("is_missed", "?"), ("is_confirmed", "?")]
)
_TRACK_COLUMNS = ("ids", "boxes", "scores", "classes", "detection_index", "measurements", "velocities")


@dataclass(frozen=True)
class Detections:
    """One frame's detections. Scores may be on any scale."""

    boxes: np.ndarray  # (N, 4): x1 y1 x2 y2, in pixels
    scores: np.ndarray
    classes: np.ndarray | None = None
    class_names: Mapping[int, str] | None = None  # where the source names its classes; else class 0 is a person
    embeddings: np.ndarray | None = None  # (N, D): each one's appearance, or zeros where it is unknown
    extras: Extras | None = field(default=None, repr=False)  # masks, keypoints and the like, for the tracks

    def classes_or_zeros(self) -> np.ndarray:
        return np.zeros(len(self), np.int64) if self.classes is None else self.classes

    def __len__(self) -> int:
        return len(self.boxes)

    def __getitem__(self, rows: np.ndarray) -> Detections:
        classes, embeddings, extras = (_select(each, rows) for each in (self.classes, self.embeddings, self.extras))
        return Detections(self.boxes[rows], self.scores[rows], classes, self.class_names, embeddings, extras)

    @staticmethod
    def convert(source: Any) -> Detections:
        """Copy and check an (N, 5) or (N, 6) array or tensor, or Detectron2's, supervision's or Ultralytics' type."""
        from .interop.reading import read_detections

        return read_detections(source)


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
    velocities: np.ndarray | None = None  # (N, 2): of the centres against the background, in pixels a second
    class_names: Mapping[int, str] | None = field(default=None, repr=False)
    # The rows of the detections that tracks took, ascending, and their extras. These are looked up by
    # ``detection_index``, so they stay right however the tracks are filtered or reordered.
    taken: tuple[np.ndarray, Extras] | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, rows: int | slice | Sequence[int] | np.ndarray) -> Tracks:
        """The tracks that a mask, a slice or row numbers pick."""
        index = np.arange(len(self))[rows].reshape(-1)
        return replace(self, **{name: _select(getattr(self, name), index) for name in _TRACK_COLUMNS})

    @property
    def labels(self) -> list[str]:
        """Each track's class name, or its class number where there is none."""
        return [(self.class_names or {}).get(number, str(number)) for number in self.classes.tolist()]

    def matched_to(self, detections: Detections | None, rows: np.ndarray) -> Tracks:
        """These tracks, each with its row of the frame's ``detections``, or -1."""
        names, taken = self.class_names or None, None
        if detections is not None:
            names = names or detections.class_names
            if detections.extras is not None:
                kept = np.unique(rows[rows >= 0])
                taken = kept, detections.extras[kept]
        return replace(self, detection_index=rows, class_names=names, taken=taken)

    def to_instances(self) -> Instances:
        """As Detectron2's ``Instances``, with ``pred_boxes``, ``scores``, ``pred_classes`` and ``track_ids``.

        ``ID`` holds the ids too: Detectron2's own trackers and ``VideoVisualizer`` read them there.
        """
        from .interop.for_detectron2 import to_instances

        return to_instances(self, self._extras())

    def to_supervision(self) -> supervision.Detections:
        """As ``supervision.Detections``, with the ids in ``tracker_id``."""
        from .interop.for_supervision import to_supervision

        return to_supervision(self, self._extras())

    def to_ultralytics(self, frame: np.ndarray) -> Results:
        """As Ultralytics' ``Results`` on ``frame``, with the ids in ``boxes.id``, or ``obb.id``."""
        from .interop.for_ultralytics import to_ultralytics

        return to_ultralytics(self, self._extras(), frame)

    def _extras(self) -> Extras:
        """A fresh row for each track."""
        from .interop.extras import Extras

        if self.taken is None:
            return Extras()
        kept, extras = self.taken
        is_matched = np.isin(self.detection_index, kept)
        return extras[kept.searchsorted(self.detection_index[is_matched])].spread(is_matched, self.boxes)


def _select(column: Any, rows: Any) -> Any:
    return None if column is None else column[rows]


def group_rows(keys: np.ndarray) -> dict[int, np.ndarray]:
    """The rows that hold each value of ``keys``, such as each frame's."""
    order = np.argsort(keys, kind="stable")
    values, starts = np.unique(keys[order], return_index=True)
    return dict(zip(map(int, values), np.split(order, starts[1:]), strict=False))
