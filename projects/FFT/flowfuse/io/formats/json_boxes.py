"""Boxes in JSON: COCO's results, whose corners count from 0, and our own JSON Lines, whose corners count from 1."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import InputError
from ..rows import BoxRows, corners, number_names
from .kitti import UNKNOWN_TYPE
from .numbering import Clip, frames_of_names
from .table import read_lines

_MALFORMED = (LookupError, TypeError, ValueError, AttributeError, OverflowError, RecursionError)


def read_coco(path: Path, clip: Clip) -> BoxRows:
    """Read a list of results, or a data set with ``images``, ``annotations`` and ``categories``."""
    place, rows, image_ids = "", [], []
    try:
        content = json.loads(path.read_bytes())
        dataset = content if isinstance(content, dict) else {"annotations": content}
        names = {int(each["id"]): str(each.get("name") or each["id"]).strip() for each in dataset.get("categories", ())}
        images = dataset.get("images", ())
        files = {str(each["id"]): str(each["file_name"]) for each in images if "file_name" in each}
        stated = {(float(each.get("width") or 0), float(each.get("height") or 0)) for each in images}
        for index, entry in enumerate(dataset["annotations"]):
            place, image = f", entry {index + 1}", entry["image_id"]
            if "file_name" in entry or (isinstance(image, str) and not image.isdecimal()):
                files.setdefault(str(image), str(entry.get("file_name", image)))
            left, top, width, height = list(entry["bbox"])
            values = 0 if str(image) in files else image, entry.get("track_id", -1), left, top, width, height
            rows.append([*map(float, values), float(entry.get("score", 1)), float(entry.get("category_id", -1))])
            image_ids.append(str(image))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except _MALFORMED as error:
        raise InputError(f"{path}{place}: not COCO results with image_id, bbox and score: {_cause(error)}") from None
    table, certain = np.array(rows).reshape(-1, 8), False
    if named := [index for index, image in enumerate(image_ids) if image in files]:
        numbers = list(map(int, files)) if all(key.isdecimal() and len(key) < 19 for key in files) else []
        wanted = [files[image_ids[index]] for index in named]
        table[named, 0], certain = frames_of_names(wanted, clip, path, list(files.values()), numbers)
    size = stated.pop() if len(stated) == 1 else (0, 0)
    boxes = _as_rows(path, np.arange(len(table)) + 1, table, names, "entry")
    return replace(boxes, image_size=size if min(size) > 1 else None, frames_are_certain=certain)


def read_json_lines(path: Path) -> BoxRows:
    keys = ("frame", "id", "left", "top", "width", "height", "score", "class")
    lines, rows, labels = [], [], []
    for number, line in read_lines(path):
        try:
            entry = {"id": -1, "score": 1, "class": -1, **json.loads(line)}
            rows.append([float(entry[key]) for key in keys])
            labels.append(str(entry.get("label") or "").strip())
        except _MALFORMED as error:
            raise InputError(f"{path}, line {number}: not an object of {', '.join(keys)}: {_cause(error)}") from None
        lines.append(number)
    table = np.array(rows).reshape(-1, 8)
    table[:, 2:4] -= 1
    names = {number: label for number, label in zip(table[:, 7].tolist(), labels, strict=True) if label}
    if names.keys() == {-1}:  # labels with no numbers
        table[:, 7], names = number_names([label or UNKNOWN_TYPE for label in labels])
    return replace(_as_rows(path, np.array(lines), table, names, "line"), counts_from=1)


def _cause(error: Exception) -> str:
    return f"{error} is missing" if isinstance(error, KeyError) else str(error)[:200]


def _as_rows(path: Path, places: np.ndarray, table: np.ndarray, names: dict[int, str], unit: str) -> BoxRows:
    frames, ids, boxes, scores = table[:, 0], table[:, 1], corners(table[:, 2:6]), table[:, 6]
    classes = None if (table[:, 7] == -1).all() else table[:, 7]
    return BoxRows(path, places, frames, ids, boxes, scores, classes, names, from_sizes=True, unit=unit).checked()
