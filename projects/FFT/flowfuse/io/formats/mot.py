"""MOTChallenge's text files, and the same rows under a header of named columns. Corners count from 1 in both."""

import logging
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...structures import Tracks
from ..media.images import frame_numbers
from ..rows import BoxRows, GroundTruth, corners, number_names
from .table import Table, read_lines, read_table

logger = logging.getLogger(__name__)

PEDESTRIAN = 1
DISTRACTORS = (2, 7, 8, 12)  # person on a vehicle, static person, distractor, reflection
MOT20_DISTRACTORS = (*DISTRACTORS, 6)  # and vehicles without a motor

_POSITIONS = {"frame": 0, "id": 1, "left": 2, "top": 3, "width": 4, "height": 5, "score": 6}
_ALIASES = {  # in order of preference, in lower case and without punctuation
    "frame": "frame frameid framenumber frameno framenum frameindex frameidx imageid image filename file imagename",
    "id": "trackid trackerid objectid targetid id",
    "left": "bbleft bboxleft left x1 xmin xtl bboxx x",
    "top": "bbtop bboxtop top y1 ymin ytl bboxy y",
    "width": "bbwidth bboxwidth bboxw width w",
    "height": "bbheight bboxheight bboxh height h",
    "right": "right x2 xmax xbr",
    "bottom": "bottom y2 ymax ybr",
    "centre_x": "cx xc xcenter xcentre centerx centrex",
    "centre_y": "cy yc ycenter ycentre centery centrey",
    "score": "score conf confidence prob probability detectionscore consider flag notignored",
    "class": "classid categoryid cls class category labelid",
    "name": "classname categoryname label name",
    "visibility": "visibility vis",
}
_BOX_FORMS = (  # corners first: beside them, a width and a height are often the image's
    ("left", "top", "right", "bottom"),
    ("centre_x", "centre_y", "width", "height"),
    ("left", "top", "width", "height"),
)


def parse_boxes(table: Table, images: Sequence[Path] = ()) -> BoxRows:
    """Rows of ``frame, id, left, top, width, height[, score, ...]``, or of the columns that a header names."""
    columns = _find_columns(table)
    form = next(form for form in _BOX_FORMS if columns.keys() >= set(form))
    boxes = np.column_stack([table.numbers(columns[name]) for name in form])
    if "centre_x" in form:
        boxes[:, :2] -= np.nan_to_num(boxes[:, 2:]) / 2
    if images and len(table.texts.get(columns["frame"], ())) == len(table):
        frames = frame_numbers(table.words(columns["frame"]), images, table.path)
    else:
        frames = table.numbers(columns["frame"])
    ids = np.full(len(table), -1.0)  # detections need none, so what is not a number is refused only in tracks
    if columns.get("id", np.inf) < table.values.shape[1]:
        ids = table.values[:, columns["id"]].copy()
    scores = table.numbers(columns["score"]) if "score" in columns else np.ones(len(table))
    boxes = (boxes if "right" in form else corners(boxes)) - 1
    classes, names = _read_classes(table, columns)
    return BoxRows(table.path, table.lines, frames, ids, boxes, scores, classes, names, "width" in form).checked()


def _find_columns(table: Table) -> dict[str, int]:
    headings = table.headings if len(table) else [re.split("[,;\t]", ",".join(cells)) for cells in table.headings]
    header = max(reversed(headings), key=lambda cells: len(_named_columns(cells)), default=[])
    columns = _named_columns(header)
    if "frame" in columns and any(columns.keys() >= set(form) for form in _BOX_FORMS):
        if "score" not in columns and len(header) > len(columns):
            logger.warning("%s: no column is named score, so every box counts as sure", table.path)
        return columns
    if not len(table) and any(not "".join(cells).startswith("#") for cells in table.headings):
        raise InputError(f"{table.path}: found no rows of frame, id, left, top, width, height, score")
    if len(columns) > 2 or len(header) >= max(table.values.shape[1], 5):
        raise InputError(
            f"{table.path}: the header must name frame, left, top, width and height (or x1, y1, x2, y2), "
            f"but has: {', '.join(header)[:200]}"
        )
    table.reject(table.widths < 6, "expected at least 6 columns: frame, id, left, top, width, height")
    if len(set(table.widths)) > 1:
        table.reject(table.widths > 10, "more than 10 columns; are commas both separators and decimal marks?")
    return {role: column for role, column in _POSITIONS.items() if column < max(table.values.shape[1], 6)}


def _named_columns(header: list[str]) -> dict[str, int]:
    names = [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", cell.lower()) for cell in header]
    if names[:1] == [""] and header[0].strip() == "#":  # a comment sign, split off by white space
        names = names[1:]
    columns = {}
    for role, aliases in _ALIASES.items():
        numbered = str(_POSITIONS.get(role))  # as pandas names the columns of a file without a header
        if found := [alias for alias in (*aliases.split(), numbered) if alias in names]:
            columns[role] = names.index(found[0])
    return columns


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
    rows = parse_boxes(table).check_tracks()
    considered = rows.scores != 0
    if not np.isin(rows.scores, (-1, 0, 1)).all():
        logger.warning("%s has scores where the consider flag belongs, so every row is considered", path)
        considered[:] = True
    classes, visibility = _classes_and_visibility(table, rows)
    labels = path.with_name("labels.txt")  # as CVAT exports
    names = dict(enumerate((name for _, name in read_lines(labels)), 1)) if labels.exists() else rows.class_names
    names = {int(n): "person" if name.lower() == "pedestrian" else name for n, name in names.items()}
    distractors = np.zeros(len(rows), bool)
    is_benchmark = sequence_name.startswith(("MOT16", "MOT17", "MOT20"))
    if is_benchmark or (not names and (classes[considered] == PEDESTRIAN).all()):
        considered &= classes == PEDESTRIAN
        distractors = np.isin(classes, MOT20_DISTRACTORS if sequence_name.startswith("MOT20") else DISTRACTORS)
        names = {PEDESTRIAN: "person"}
    names = {int(n): str(n) for n in np.unique(classes[considered])} | names
    return GroundTruth(replace(rows, classes=classes, class_names=names), considered, distractors, visibility)


def _classes_and_visibility(table: Table, rows: BoxRows) -> tuple[np.ndarray, np.ndarray | None]:
    if rows.classes is not None:
        column = _find_columns(table).get("visibility")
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
