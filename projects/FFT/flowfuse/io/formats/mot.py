"""MOTChallenge's text files, and other tables with a box in each row. Corners count from 1, but for CVAT's."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...boxes import sizes
from ...structures import Tracks
from ..rows import NORMALISED, BoxRows, GroundTruth, corners, is_normalised, number_names, with_persons
from .columns import CENTRE, CORNERS, Layout, find_layout
from .numbering import UNKNOWN_CLIP, Clip, frames_of_names
from .table import Table, read_lines, read_table

logger = logging.getLogger(__name__)

PEDESTRIAN = 1
DISTRACTORS = (2, 7, 8, 12)  # person on a vehicle, static person, distractor, reflection
MOT20_DISTRACTORS = (*DISTRACTORS, 6)  # and vehicles without a motor


def parse_boxes(table: Table, clip: Clip = UNKNOWN_CLIP) -> BoxRows:
    return _parse(table, find_layout(table), clip)


def _parse(table: Table, layout: Layout, clip: Clip) -> BoxRows:
    columns, form = layout.columns, layout.box_form
    boxes = np.column_stack([table.numbers(columns[name]) for name in form])
    # A normalised x and y may be a corner or, as in YOLO's labels, the centre. Those are refused.
    is_vague = layout.names.get(form[0], "x") in ("x", "bbx", "bboxx", "boxx")
    is_relative = len(boxes) > 0 and is_normalised(boxes) and not is_vague
    if form == CENTRE:
        boxes[:, :2] -= np.nan_to_num(boxes[:, 2:]) / 2
    boxes = boxes if form == CORNERS else corners(boxes)
    if len(table) and len(table.texts.get(columns["frame"], ())) == len(table):
        frames, certain = frames_of_names(table.words(columns["frame"]), clip, table.path)
    else:
        frames, certain = table.numbers(columns["frame"]), False
    ids = np.full(len(table), -1.0)  # detections need none, so what is not a number is refused only in tracks
    if columns.get("id", np.inf) < table.values.shape[1]:
        ids = table.values[:, columns["id"]].copy()
    scores = table.numbers(columns["score"]) if "score" in columns else np.ones(len(table))
    classes, names = _read_classes(table, columns)
    is_cvat = not layout.names and table.values.shape[1] == 9 and bool(labels := _read_labels(table.path))
    if is_cvat:
        classes, names = table.numbers(7), labels
    return BoxRows(
        table.path,
        table.lines,
        frames,
        ids,
        boxes if is_cvat or is_relative else boxes - 1,
        scores,
        classes,
        names,
        from_sizes=form != CORNERS,
        image_size=NORMALISED if is_relative else _stated_size(table, layout, boxes),
        counts_from=layout.counts_from,
        frames_are_certain=certain,
    ).checked()


def _read_labels(path: Path) -> dict[int, str]:
    """The classes' names, from the ``labels.txt`` that CVAT exports beside ``gt.txt``."""
    labels = path.with_name("labels.txt")
    return dict(enumerate((name for _, name in read_lines(labels)), 1)) if path.stem == "gt" and labels.exists() else {}


def _stated_size(table: Table, layout: Layout, boxes: np.ndarray) -> tuple[float, float] | None:
    """The image's width and height, if the rows state the same one throughout."""
    for roles in (("image_width", "image_height"), ("width", "height")):
        if len(table) and layout.columns.keys() >= set(roles) and roles[0] not in layout.box_form:
            stated = np.column_stack([table.numbers(layout.columns[role]) for role in roles])
            if (stated == stated[0]).all() and (stated > sizes(boxes) + 1).any():  # else it is the box's own
                return stated[0, 0], stated[0, 1]
    return None


def _read_classes(table: Table, columns: dict[str, int]) -> tuple[np.ndarray | None, dict[int, str]]:
    present = [columns[role] for role in ("name", "class") if columns.get(role, np.inf) < table.values.shape[1]]
    worded = [column for column in present if table.has_words(column)]
    numbered = [column for column in present if column not in worded]
    if not numbered:
        return number_names(table.words(worded[0])) if worded else (None, {})
    classes = table.numbers(numbered[-1])
    if (classes == -1).all():
        return None, {}
    return classes, dict(zip(classes.tolist(), table.words(worded[0]), strict=True)) if worded else {}


def read_ground_truth(path: Path, sequence_name: str) -> GroundTruth:
    """Read a ``gt.txt`` of MOT15 to MOT20, of DanceTrack, or with classes of the user's own."""
    table = read_table(path)
    layout = find_layout(table)
    rows = _parse(table, layout, UNKNOWN_CLIP).check_tracks()
    considered = rows.scores != 0
    if not np.isin(rows.scores, (-1, 0, 1)).all():
        logger.warning("%s has scores where the consider flag belongs, so every row is considered", path)
        considered[:] = True
    classes, visibility = _classes_and_visibility(table, layout, rows)
    names = with_persons(_read_labels(path) or rows.class_names)
    distractors = np.zeros(len(rows), bool)
    is_benchmark = sequence_name.startswith(("MOT16", "MOT17", "MOT20"))
    if is_benchmark or (not names and (classes[considered] == PEDESTRIAN).all()):
        considered &= classes == PEDESTRIAN
        distractors = np.isin(classes, MOT20_DISTRACTORS if sequence_name.startswith("MOT20") else DISTRACTORS)
        names = {PEDESTRIAN: "person"}
    names = {int(n): str(n) for n in np.unique(classes[considered])} | names
    return GroundTruth(replace(rows, classes=classes, class_names=names), considered, distractors, visibility)


def _classes_and_visibility(table: Table, layout: Layout, rows: BoxRows) -> tuple[np.ndarray, np.ndarray | None]:
    if rows.classes is not None and layout.names:
        column = layout.columns.get("visibility")
        return rows.classes, None if column is None else table.numbers(column)
    if table.values.shape[1] > 7 and not table.has_words(7):
        classes = table.numbers(7)
        visibility = table.numbers(8) if table.values.shape[1] > 8 else np.full(len(rows), -1.0)
        # MOT15 has world coordinates, or -1, where later benchmarks have a class and a visibility.
        if ((classes == np.round(classes)) & (classes >= 0) & (classes < 2**31) & (abs(visibility) <= 1)).all():
            classes = classes.astype(np.int64) if classes.any() else np.full(len(rows), PEDESTRIAN)
            return classes, None if (visibility < 0).all() else visibility
    return np.full(len(rows), PEDESTRIAN), None


def file_boxes(tracks: Tracks) -> list[list[float]]:
    """Left, top, width and height as MOTChallenge counts them."""
    return np.hstack([tracks.boxes[:, :2] + 1, tracks.boxes[:, 2:] - tracks.boxes[:, :2]]).tolist()


def format_tracks(frame: int, tracks: Tracks) -> str:
    """One frame's lines of a results file."""
    rows = zip(tracks.ids.tolist(), file_boxes(tracks), tracks.scores.tolist(), strict=True)
    return "".join(f"{frame},{id_},{x:.2f},{y:.2f},{w:.2f},{h:.2f},{s:.4f},-1,-1,-1\n" for id_, (x, y, w, h), s in rows)
