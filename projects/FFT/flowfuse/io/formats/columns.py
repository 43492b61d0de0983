"""Which column of a table holds what: by the names in its header, or else by the values."""

import logging
import re
from dataclasses import dataclass, field

import numpy as np

from ...errors import InputError
from ..rows import is_normalised, look_like_corners
from .table import Table

logger = logging.getLogger(__name__)

CORNERS, CENTRE, TOP_LEFT = _BOX_FORMS = (  # corners first: beside them, a width and a height are often the image's
    ("left", "top", "right", "bottom"),
    ("centre_x", "centre_y", "width", "height"),
    ("left", "top", "width", "height"),
)
_MOT_COLUMNS = {"frame": 0, "id": 1, "left": 2, "top": 3, "width": 4, "height": 5, "score": 6}
_BOX_ALIASES = {  # in order of preference, in lower case and without punctuation
    "left": "left x1 xmin xtl x",
    "top": "top y1 ymin ytl y",
    "width": "width w",
    "height": "height h",
    "right": "right x2 xmax xbr",
    "bottom": "bottom y2 ymax ybr",
    "centre_x": "cx xc xcenter xcentre centerx centrex",
    "centre_y": "cy yc ycenter ycentre centery centrey",
}
_ALIASES = {
    "frame": "frame frameid framenumber frameno framenum frameindex frameidx imageid image filename file imagename",
    "id": "trackid trackerid objectid targetid id",
    **{
        role: " ".join(prefix + alias for prefix in ("bb", "bbox", "box", "") for alias in aliases.split())
        for role, aliases in _BOX_ALIASES.items()
    },
    "image_width": "imagewidth imgwidth imgw framewidth width w",
    "image_height": "imageheight imgheight imgh frameheight height h",
    "score": "score conf confidence prob probability detectionscore detscore detconf consider flag notignored",
    "class": "classid categoryid cls class category labelid",
    "name": "classname categoryname label name",
    "visibility": "visibility vis",
}


@dataclass(frozen=True)
class Layout:
    columns: dict[str, int]  # by role
    names: dict[str, str] = field(default_factory=dict)  # the header's word for each role
    counts_from: int | None = None  # the first frame's number, where the layout suggests one

    @property
    def box_form(self) -> tuple[str, ...]:
        return next((form for form in _BOX_FORMS if self.columns.keys() >= set(form)), ())


def find_layout(table: Table) -> Layout:
    headings = table.headings if len(table) else [re.split("[,;\t]", ",".join(cells)) for cells in table.headings]
    header = max(reversed(headings), key=lambda cells: len(_named_layout(cells).columns), default=[])
    layout = _named_layout(header)
    columns = layout.columns
    if "frame" in columns and layout.box_form:
        if "score" not in columns and len(header) > len(columns):
            logger.warning("%s: no column is named score, so every box counts as sure", table.path)
        if len(table) and columns.keys() >= {"width", "height", "image_width", "image_height"}:
            for side in ("width", "height"):  # of w and width, the smaller is the box's
                pair = columns[side], columns[f"image_{side}"]
                columns[side], columns[f"image_{side}"] = sorted(pair, key=lambda each: table.numbers(each).mean())
        return layout
    if not len(table) and any(not "".join(cells).startswith("#") for cells in table.headings):
        raise InputError(f"{table.path}: found no rows of frame, id, left, top, width, height, score")
    if len(columns) > 2 or len(header) >= max(table.values.shape[1], 5):
        raise InputError(
            f"{table.path}: the header must name frame, left, top, width and height (or x1, y1, x2, y2), "
            f"but has: {', '.join(header)[:200]}"
        )
    return _unnamed_layout(table)


def _named_layout(header: list[str]) -> Layout:
    words = [re.sub(r"\(.*\)|\[.*\]|[\W_]", "", cell.lower()) for cell in header]
    if words[:1] == [""] and header[0].strip() == "#":  # a comment sign, split off by white space
        words = words[1:]
    if "0" in words and "1" in words:  # pandas numbers the columns of a file that had no header
        positions = {str(column): role for role, column in _MOT_COLUMNS.items()}
        words = [positions.get(word, word) for word in words]
    names: dict[str, str] = {}
    for role, aliases in _ALIASES.items():
        if found := [alias for alias in aliases.split() if alias in words and alias not in names.values()]:
            names[role] = found[0]
    counts_from = 0 if names.get("frame") in ("frameindex", "frameidx") else None
    return Layout({role: words.index(name) for role, name in names.items()}, names, counts_from)


def _unnamed_layout(table: Table) -> Layout:
    """MOTChallenge's columns, or a frame and a box with no id between them."""
    table.reject(table.widths < 5, "expected at least 5 columns: frame, left, top, width, height")
    if len(set(table.widths)) > 1:
        table.reject(table.widths > 10, "more than 10 columns; are commas both separators and decimal marks?")
    width = table.values.shape[1]
    if not len(table) or _has_id_column(table):
        return Layout({role: column for role, column in _MOT_COLUMNS.items() if column < max(width, 6)}, counts_from=1)
    box = np.column_stack([table.numbers(column) for column in range(1, 5)])
    box = box[np.isfinite(box).all(axis=1)]
    form = TOP_LEFT
    if not is_normalised(box) and (box[:, 2:] < box[:, :2]).any(axis=1).mean() < 0.01:
        if not look_like_corners(box[:, :2], box[:, 2:]):
            raise _ambiguous(table, "columns 4 and 5 may be a size or a corner")
        form = CORNERS
    return Layout(dict(zip(("frame", *form, *_trailing_roles(table)), range(width), strict=False)))


def _has_id_column(table: Table) -> bool:
    values = table.values
    if values.shape[1] == 5:
        return False
    frames, second = values[:, 0], values[:, 1]
    if not (values[:, 5] > 1).any() and (values[:, 3:5] > 2).any():  # a score or a class is where the height would be
        return False
    if values.shape[1] > 7 or is_normalised(values[:, 2:5]) or table.has_words(1) or not np.isfinite(second).all():
        return True
    if _are_whole(second):
        if _are_ids(frames, second):
            return True
    elif second.max() > 1 and len(np.unique(values[:, :2], axis=0)) > len(np.unique(frames)):
        return False  # not a score, and not a time, which a frame's rows would share
    raise _ambiguous(table, "column 2 may be an id or the box's left edge")


def _are_ids(frames: np.ndarray, numbers: np.ndarray) -> bool:
    """Ids come back in the next frame, or are counted out in order. A box's left edge does neither."""
    steps = np.unique(frames, return_inverse=True)[1]
    seen = set(zip(steps.tolist(), numbers.tolist(), strict=True))
    if steps.max() < 2 or np.mean([(step - 1, number) in seen for step, number in seen if step]) >= 0.5:
        return True
    order = steps.argsort(kind="stable")
    distinct, first_rows = np.unique(numbers[order], return_index=True)
    return bool(np.median(np.diff(distinct)) == 1 and np.corrcoef(distinct, first_rows)[0, 1] > 0.9)


def _trailing_roles(table: Table) -> tuple[str, ...]:
    """What the columns after the box hold."""
    extra = range(5, table.values.shape[1])
    may_be_class = [table.has_words(column) or _are_whole(table.values[:, column]) for column in extra]
    if len(extra) > 2 or may_be_class == [False, False]:
        raise _ambiguous(table, "the box is followed by more than a score and a class")
    if may_be_class == [True] and (table.values[:, 5] > 1).any():
        raise _ambiguous(table, "column 6 may be a score or a class")
    is_class_first = may_be_class in ([True], [True, False]) and not (len(extra) == 1 and table.values[:, 5].min() == 1)
    return ("class", "score") if is_class_first or table.has_words(5) else ("score", "class")


def _are_whole(values: np.ndarray) -> bool:
    return bool((values == np.round(values)).all())


def _ambiguous(table: Table, doubt: str) -> InputError:
    return InputError(f"{table.path}: {doubt}; name the columns in a header such as frame,x1,y1,x2,y2,score,class")
