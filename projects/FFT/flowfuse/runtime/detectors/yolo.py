"""The layouts of Ultralytics' YOLO exports and of YOLOX's."""

import ast
import math
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np

from .layout import Candidates, Export, Layout, Outputs, best_classes

FLOOR = 0.1
_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))
_MAX_OFFSET = 20  # cells; undecoded centres stay near their own


def stated(metadata: Mapping[str, str], key: str) -> Any:
    """Ultralytics writes its metadata as Python literals."""
    try:
        return ast.literal_eval(metadata[key])
    except (KeyError, ValueError, SyntaxError, TypeError):
        return None


def stated_names(metadata: Mapping[str, str]) -> dict[int, str] | None:
    names = stated(metadata, "names")
    if isinstance(names, list):
        names = dict(enumerate(names))
    is_valid = isinstance(names, dict) and all(isinstance(number, int) for number in names)
    return {number: str(name) for number, name in names.items()} if is_valid else None


def ultralytics(export: Export) -> Layout | None:
    """A pose or a segmentation model's further columns and outputs are passed over."""
    (key, rows), *others = export.outputs.items()
    if len(export.inputs) > 1 or rows.ndim != 2 or export.metadata.get("task") in ("obb", "classify"):
        return None
    names = stated_names(export.metadata)
    masks = len(others[0][1]) if len(others) == 1 and others[0][1].ndim == 3 else 0
    cells = [len(_grid(export.size, strides)) for strides in _STRIDES]
    layout = partial(Layout, fit="centre", floor=FLOOR, names=names)

    if rows.shape[1] in cells and 0 < (count := len(names or ()) or len(rows) - 4 - masks) <= len(rows) - 4:
        # v8 and 11: a column for each cell.
        return layout(lambda found: best_classes(found[key][:4].T, found[key][4 : 4 + count].T), count, nms_iou=0.5)
    if len(rows) / 3 in cells and 0 < (count := len(names or ()) or rows.shape[1] - 5 - masks) <= rows.shape[1] - 5:
        # v5: a row for each of a cell's three anchors.
        return layout(lambda found: _with_objectness(found[key][:, : 5 + count]), count, nms_iou=0.45)
    if names and "task" in export.metadata and rows.shape[1] >= 6 and not (rows[:, 5] % 1).any():
        # v10, 26, and any export with NMS inside: finished rows.
        return layout(lambda found: (found[key][:, :4], found[key][:, 4], found[key][:, 5]), len(names))
    return None


def yolox(export: Export) -> Layout | None:
    (key, rows), *others = export.outputs.items()
    grid = next((grid for each in _STRIDES if len(grid := _grid(export.size, each)) == len(rows)), None)
    if others or len(export.inputs) > 1 or rows.ndim != 2 or rows.shape[1] < 6 or grid is None:
        return None
    is_decoded = abs(rows[:, :2]).max() > _MAX_OFFSET
    if is_decoded and (key != "output" or (rows[:, 4] == 1).all()):  # other families share this shape, but want RGB
        return None

    def decode(outputs: Outputs) -> Candidates:
        rows = outputs[key]
        if not is_decoded:
            rows[:, :2], rows[:, 2:4] = (rows[:, :2] + grid[:, :2]) * grid[:, 2:], np.exp(rows[:, 2:4]) * grid[:, 2:]
        return _with_objectness(rows)

    return Layout(decode, rows.shape[1] - 5, "corner", FLOOR, nms_iou=0.45, is_rgb=False, deviation=(1, 1, 1))


def _with_objectness(rows: np.ndarray) -> Candidates:
    return best_classes(rows[:, :4], rows[:, 5:], rows[:, 4])


def _grid(size: tuple[int, int], strides: tuple[int, ...]) -> np.ndarray:
    """The column, row and stride of each cell, level by level."""
    levels = []
    for stride in strides:
        rows, columns = np.indices([math.ceil(side / stride) for side in size[::-1]]).reshape(2, -1)
        levels.append(np.column_stack([columns, rows, np.full(len(rows), stride)]))
    return np.concatenate(levels).astype(np.float32)
