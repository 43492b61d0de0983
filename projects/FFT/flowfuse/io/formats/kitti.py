"""KITTI tracking's text files, whose frames and corners count from 0."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...structures import Tracks, group_rows
from ..rows import BoxRows, GroundTruth, number_names
from .table import Table, read_table

FPS = 10.0
MAX_TRUNCATION, MAX_OCCLUSION = 0, 2  # of the objects that are scored
MIN_HEIGHT = 25  # an unmatched result no taller than this is not counted
NEIGHBOURS = {"car": "van", "person": "person_sitting"}  # the scored classes, and what each may be mistaken for
UNKNOWN_TYPE = "object"

# The tracking labels say Person for someone seated.
_NAMES = {"pedestrian": "person", "person": "person_sitting"}
_TYPE, _TRUNCATION, _OCCLUSION, _BOX, _SCORE = 2, 3, 4, range(6, 10), 17


def is_kitti(table: Table) -> bool:
    """Whether the rows have a type in their third column, and no header that names it."""
    width = table.values.shape[1]
    return width >= 10 and len(table.texts.get(_TYPE, ())) == len(table) and all(len(h) < width for h in table.headings)


def parse_boxes(table: Table) -> BoxRows:
    types = [word.lower() for word in table.words(_TYPE)]
    classes, names = number_names([_NAMES.get(word, word) for word in types])
    boxes = np.column_stack([table.numbers(column) for column in _BOX])
    scores = table.numbers(_SCORE) if table.values.shape[1] > _SCORE else np.ones(len(table))
    typed = (None, {}) if set(types) == {UNKNOWN_TYPE} else (classes, names)
    rows = BoxRows(table.path, table.lines, table.numbers(0) + 1, table.numbers(1), boxes, scores, *typed)
    return replace(rows, frames_are_certain=True).checked()


def read_ground_truth(path: Path) -> GroundTruth:
    table = read_table(path)
    if not is_kitti(table):
        raise InputError(f"{path}: expected KITTI's rows of frame, id, type, truncation, occlusion, angle and box")
    rows = parse_boxes(table)
    is_region = rows.of_class("dontcare")
    regions, labelled = rows[is_region], ~is_region & (rows.ids >= 0)
    clear = (np.trunc(table.numbers(_TRUNCATION)) <= MAX_TRUNCATION) & (table.numbers(_OCCLUSION) <= MAX_OCCLUSION)
    ignored = {frame: regions.boxes[each] for frame, each in group_rows(regions.frames).items()}
    rows = replace(rows, class_names={n: name for n, name in rows.class_names.items() if name != "dontcare"})
    return GroundTruth(rows[labelled].check_tracks(), clear[labelled], ~clear[labelled], None, ignored, "KITTI")


def format_tracks(frame: int, tracks: Tracks, labels: Sequence[str]) -> str:
    """One frame's lines of a results file, with the benchmark's stand-ins for the 3D columns."""
    lines = []
    for id_, box, score, label in zip(tracks.ids, tracks.boxes.tolist(), tracks.scores, labels, strict=True):
        kind = "_".join(("pedestrian" if label.lower() == "person" else label).split()).capitalize()
        corners = " ".join(f"{value:.2f}" for value in box)
        lines.append(f"{frame - 1} {id_} {kind} -1 -1 -10 {corners} -1 -1 -1 -1000 -1000 -1000 -10 {score:.4f}\n")
    return "".join(lines)
