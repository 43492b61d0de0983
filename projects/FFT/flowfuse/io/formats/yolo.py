"""YOLO's label folders: a file for each frame, with rows of ``class cx cy w h [score] [id]`` as shares of the image."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...boxes import from_centres
from ...errors import InputError
from ..rows import NORMALISED, BoxRows, is_normalised
from .numbering import Clip, frames_of_names
from .table import read_lines, read_table

_CLASS_LIST = "classes.txt"


def is_label_folder(folder: Path) -> bool:
    """Whether the first row in any of the folder's files is a YOLO label."""
    table = next(filter(len, map(read_table, _label_files(folder))), None)
    return table is not None and table.widths[0] >= 5 and is_normalised(table.values[:1, 1:5])


def read_labels(folder: Path, clip: Clip) -> BoxRows:
    files = _label_files(folder)
    own = [file for file in files if re.fullmatch(re.escape(clip.name) + r"_\d+", file.stem)]
    files = files if clip.images else own or files  # Ultralytics puts the labels of several videos in one folder
    labels = [_read_file(file) for file in files]
    names = [file.stem for file, rows in zip(files, labels, strict=True) for _ in rows]
    frames, certain = frames_of_names(names, clip, folder, [file.stem for file in files])
    table = np.vstack([np.empty((0, 7)), *labels])
    listing = folder / _CLASS_LIST
    class_names = dict(enumerate(name for _, name in read_lines(listing))) if listing.exists() else {}
    boxes = from_centres(table[:, 1:3], table[:, 3:5])
    rows = BoxRows(folder, frames.astype(int), frames, table[:, 6], boxes, table[:, 5], table[:, 0], class_names)
    return replace(rows, unit="frame", image_size=NORMALISED, frames_are_certain=certain).checked()


def _label_files(folder: Path) -> list[Path]:
    return sorted(file for file in folder.glob("[!.]*.txt") if file.name != _CLASS_LIST)


def _read_file(path: Path) -> np.ndarray:
    """Rows of class, box, score and id."""
    table = read_table(path)
    if not len(table) and table.headings:
        raise InputError(f"{path}: found no rows of class, centre and size")
    table.reject(table.widths > 7, "more than class, centre, size, score and id; polygons and key points are not read")
    rows = np.column_stack([*map(table.numbers, range(5)), np.ones(len(table)), np.full(len(table), -1)])
    if not is_normalised(rows[:, 1:5]):
        raise InputError(f"{path}: a YOLO label's centre and size are shares of the image, from 0 to 1")
    for row, extra in zip(rows, table.values[:, 5:], strict=True):
        extra = extra[np.isfinite(extra)]
        start = 6 if len(extra) == 1 and extra[0] > 1 else 5  # a tracker's labels may have an id and no score
        row[start : start + len(extra)] = extra
    return rows
