"""Results that were written earlier, as one ``Tracks`` after another."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from ...errors import InputError
from ...structures import Tracks, group_rows
from ..claims import COUNT_FILE_NAMES
from ..formats import cvat_video
from ..formats.kitti import UNKNOWN_TYPE
from ..formats.numbering import UNKNOWN_CLIP, counted_from_one
from ..formats.reading import SUFFIXES, read_boxes
from ..formats.table import read_lines, read_table
from ..media.video import VIDEO_SUFFIXES
from ..rows import BoxRows

_OUR_COLUMNS = {"frame", "time", "id", "left", "top", "width", "height"}
_PREFERRED = (".csv", ".jsonl")  # they hold times and classes


def find_results(path: Path) -> list[Path]:
    """The file itself, or one file for each name in a folder, however many formats it was written in."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    if not path.is_dir():
        if path.suffix.lower() in VIDEO_SUFFIXES:
            raise InputError(f"{path}: expected tracks as text; for footage, give the same options to flowfuse track")
        return [path]
    files = {each for each in path.glob("[!.]*") if each.suffix.lower() in SUFFIXES and each.is_file()}
    ending = COUNT_FILE_NAMES["events"].format("")
    counted = [each.name.removesuffix(ending) for each in files if each.name.endswith(ending)]
    files -= {path / pattern.format(name) for name in counted for pattern in COUNT_FILE_NAMES.values()}
    best_last = sorted(files, key=lambda each: (each.stem, each.suffix.lower() in _PREFERRED, each.suffix))
    if not best_last:
        raise InputError(f"{path}: no results in it ({', '.join(SUFFIXES)})")
    return list({each.stem: each for each in best_last}.values())


def read_results(path: Path) -> BoxRows:
    rows = read_boxes(path)
    if not rows.frames.all():
        rows, _ = counted_from_one(rows, UNKNOWN_CLIP)
    return rows.check_tracks()


def stated_times(rows: BoxRows) -> dict[int, float] | None:
    """Each frame's time, from the CSV or JSON Lines that flowfuse writes. Other programs' may be in any unit."""
    if rows.unit != "line" or rows.path.suffix.lower() in cvat_video.SUFFIXES or not len(rows):
        return None
    if rows.path.suffix.lower() == ".jsonl":
        entries = {number: json.loads(line) for number, line in read_lines(rows.path)}
        try:
            times = [float(entries[number].get("time")) for number in rows.lines.tolist()]
        except (TypeError, ValueError):
            return None
    else:
        above = (line for _, (_, line) in zip(range(100), read_lines(rows.path), strict=False))
        if not any("time" in line.lower() for line in above):  # which spares most files a second reading
            return None
        table = read_table(rows.path)
        headings = ([cell.strip().lower() for cell in cells] for cells in table.headings)
        if not (ours := next((cells for cells in headings if set(cells) >= _OUR_COLUMNS), None)):
            return None
        times = table.numbers(ours.index("time"))[table.lines.searchsorted(rows.lines)].tolist()
    seconds, order = np.array(times, float), rows.frames.argsort(kind="stable")
    is_wrong = ~np.isfinite(seconds)
    is_wrong[order[1:]] |= np.diff(seconds[order]) < 0
    rows.reject(is_wrong, "the time runs backwards or is not a number; --fps takes times from the frames' numbers")
    return dict(zip(rows.frames.tolist(), seconds.tolist(), strict=True))


def replay(
    rows: BoxRows, fps: float, times: Mapping[int, float] | None = None, size: Sequence[int] | None = None
) -> Iterator[tuple[Tracks, list[str]]]:
    """The frames that have tracks, with their classes' names. A gap's first and last frames stand for all of it.

    ``size`` is the frames' height and width, where the file doesn't state them.
    """
    by_frame, none = group_rows(rows.frames), np.empty(0, int)
    if not by_frame:
        return
    known = np.array(list(by_frame))
    frames = np.unique(np.concatenate([[1], known, known[known > 1] - 1, known[:-1] + 1]))
    seconds = (frames - 1) / fps
    if times:
        stated = np.array([times[frame] for frame in known.tolist()])
        pace = np.ptp(stated) / max(np.ptp(known), 1)
        lead = np.minimum((known[0] - frames).clip(0) * pace, max(stated[0], 0))  # before the first track
        seconds = np.interp(frames, known, stated) - lead
    height, width = size or (rows.image_size or (0, 0))[::-1]
    ids, classes = rows.ids.astype(np.int64), np.zeros(len(rows), int) if rows.classes is None else rows.classes
    names = {
        number: UNKNOWN_TYPE if rows.classes is None else rows.class_names.get(number, str(number))
        for number in np.unique(classes).tolist()
    }
    for frame, time in zip(frames.tolist(), seconds.tolist(), strict=True):
        at = by_frame.get(frame, none)
        columns = ids[at], rows.boxes[at], rows.scores[at], classes[at], np.full(len(at), -1)
        yield Tracks(*columns, (int(height), int(width)), time), [names[number] for number in classes[at].tolist()]
