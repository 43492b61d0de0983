"""What a detector gives beside its boxes. The tracker reads none of it, and hands it on to the tracks."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..errors import InputError
from .masks import Masks
from .oriented import upright_corners

_BLANKS = {"f": np.nan, "i": -1, "O": None}  # by NumPy's kind of type; the rest have 0, False or ""


@dataclass(frozen=True)
class Extras:
    """A row for each detection, in no library's types."""

    masks: Masks | None = None
    keypoints: np.ndarray | None = None  # (N, K, 2 or 3): x, y [, score]
    corners: np.ndarray | None = None  # (N, 4, 2), of oriented boxes
    data: Mapping[str, np.ndarray] = field(default_factory=dict)  # all other fields
    wrappers: Mapping[str, type] = field(default_factory=dict)  # Detectron2's class of such a field, like Boxes
    metadata: Mapping[str, Any] = field(default_factory=dict)  # of the whole frame

    def __bool__(self) -> bool:
        return bool(self._columns() or self.metadata)

    def __getitem__(self, rows: Any) -> Extras:
        return self._map(lambda column: column[rows])

    def check(self, count: int) -> None:
        for name, column in self._columns():
            if len(column) != count:
                raise InputError(f"detections: {count} boxes, but {len(column)} rows of {name}")

    def spread(self, is_matched: np.ndarray, boxes: np.ndarray) -> Extras:
        """These rows on the tracks that are matched, and blanks on the others, whose ``boxes`` stand in for corners."""

        def widen(column: np.ndarray) -> np.ndarray:
            wide = np.zeros((len(is_matched), *column.shape[1:]), column.dtype)
            if column.dtype.kind in _BLANKS:
                wide[:] = _BLANKS[column.dtype.kind]
            wide[is_matched] = column
            return wide

        extras = self._map(widen)
        if extras.keypoints is not None:
            extras.keypoints[~is_matched] = 0  # which every library takes for unseen
        if extras.corners is not None:
            extras.corners[~is_matched] = upright_corners(boxes[~is_matched])
        return extras

    def _columns(self) -> list[tuple[str, np.ndarray]]:
        own = {"masks": self.masks and self.masks.crops, "keypoints": self.keypoints, "corners": self.corners}
        return [(name, column) for name, column in (*own.items(), *self.data.items()) if isinstance(column, np.ndarray)]

    def _map(self, change: Callable[[np.ndarray], np.ndarray]) -> Extras:
        return replace(
            self,
            masks=self.masks and replace(self.masks, crops=change(self.masks.crops)),
            keypoints=None if self.keypoints is None else change(self.keypoints),
            corners=None if self.corners is None else change(self.corners),
            data={name: change(column) for name, column in self.data.items()},
        )
