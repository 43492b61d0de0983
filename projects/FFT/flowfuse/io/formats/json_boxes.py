"""Boxes in JSON: COCO's results, whose corners count from 0, and our own JSON Lines, whose corners count from 1."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...errors import InputError
from ..media.images import frame_numbers
from ..rows import BoxRows, corners
from .table import read_lines

_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)


def read_coco(path: Path, images: Sequence[Path] = ()) -> BoxRows:
    """Read a list of results, or a data set with ``images``, ``annotations`` and ``categories``."""
    place, rows, named = "", [], {}
    try:
        content = json.loads(path.read_bytes())
        dataset = content if isinstance(content, dict) else {"annotations": content}
        names = {int(each["id"]): str(each["name"]) for each in dataset.get("categories", ())}
        files = {each["id"]: each["file_name"] for each in dataset.get("images", ()) if "file_name" in each}
        for index, entry in enumerate(dataset["annotations"]):
            place = f", entry {index + 1}"
            image = entry["image_id"]
            file = entry.get("file_name", files.get(image)) if images else None
            if file or (images and isinstance(image, str) and not image.isdecimal()):
                named[index], image = str(file or image), 0
            left, top, width, height = list(entry["bbox"])
            values = image, entry.get("track_id", -1), left, top, width, height, entry.get("score", 1)
            rows.append([*map(float, values), float(entry.get("category_id", -1))])
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except _MALFORMED as error:
        raise InputError(f"{path}{place}: not COCO results with image_id, bbox and score: {_cause(error)}") from None
    table = np.array(rows).reshape(-1, 8)
    table[list(named), 0] = frame_numbers(list(named.values()), images, path)
    return _as_rows(path, np.arange(len(table)) + 1, table, names, "entry")


def read_json_lines(path: Path) -> BoxRows:
    keys = ("frame", "id", "left", "top", "width", "height", "score", "class")
    lines, rows, names = [], [], {}
    for number, line in read_lines(path):
        try:
            entry = {"id": -1, "score": 1, "class": -1, **json.loads(line)}
            rows.append([float(entry[key]) for key in keys])
            if "label" in entry:
                names[int(entry["class"])] = str(entry["label"])
        except _MALFORMED as error:
            raise InputError(f"{path}, line {number}: not an object of {', '.join(keys)}: {_cause(error)}") from None
        lines.append(number)
    table = np.array(rows).reshape(-1, 8)
    table[:, 2:4] -= 1
    return _as_rows(path, np.array(lines), table, names, "line")


def _cause(error: Exception) -> str:
    return f"{error} is missing" if isinstance(error, KeyError) else str(error)[:200]


def _as_rows(path: Path, places: np.ndarray, table: np.ndarray, names: dict[int, str], unit: str) -> BoxRows:
    frames, ids, boxes, scores = table[:, 0], table[:, 1], corners(table[:, 2:6]), table[:, 6]
    classes = None if (table[:, 7] == -1).all() else table[:, 7]
    return BoxRows(path, places, frames, ids, boxes, scores, classes, names, from_sizes=True, unit=unit).checked()
