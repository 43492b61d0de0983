"""Reading "CVAT for video 1.1": the XML, or the archive that CVAT exports it in. Frames and corners count from 0."""

import logging
import os
import zipfile
import zlib
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, NoReturn
from xml.parsers import expat

import numpy as np

from ...errors import InputError
from ..rows import MAX_FRAME_NUMBER, BoxRows, GroundTruth, number_names, with_persons

logger = logging.getLogger(__name__)

SUFFIXES = (".xml", ".zip")
EXPORT_NAME = "annotations.xml"
MAX_BOXES = 20_000_000  # two key frames can stand for any number of them
_EXPORT_ADVICE = 'export one task or job as "CVAT for video 1.1"'
_META = ("start_frame", "stop_frame", "frame_filter", "width", "height")
_UNREADABLE = (OSError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error)  # RuntimeError: an encrypted archive


def find_files(path: Path) -> dict[str, Path]:
    """The file that ``path`` is, or those that it holds, by the name of their sequence."""
    patterns = ("*", f"*/{EXPORT_NAME}")
    found: dict[str, Path] = {}
    for file in sorted(each for pattern in patterns for each in path.glob(pattern)) if path.is_dir() else [path]:
        if is_cvat_video(file) or (file == path and path.suffix.lower() == ".zip"):  # reading says what is wrong
            name = Path(os.path.abspath(file)).parent.name if file.name == EXPORT_NAME else file.stem
            if (other := found.setdefault(name.removesuffix(".cvat"), file)) != file:
                raise InputError(f"{other} and {file} are of the same sequence; give one of them")
    return found


def is_cvat_video(path: Path) -> bool:
    if path.suffix.lower() not in SUFFIXES:
        return False
    try:
        with _opened(path) as file:
            return b"<annotations" in file.read(1000)
    except InputError:
        return False


def read_boxes(path: Path) -> BoxRows:
    return _read(path)[0]


def read_ground_truth(path: Path) -> GroundTruth:
    rows, frames = _read(path)
    rows = replace(rows, class_names=with_persons(rows.class_names)).check_tracks()
    return GroundTruth(rows, np.ones(len(rows), bool), np.zeros(len(rows), bool), frames=frames, bounds=rows.image_size)


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        if path.suffix.lower() != ".zip":
            with path.open("rb") as file:
                yield file
            return
        with zipfile.ZipFile(path) as archive:
            if EXPORT_NAME not in archive.namelist():
                raise InputError(f"{path}: it holds no {EXPORT_NAME}; unpack it, or {_EXPORT_ADVICE}")
            with archive.open(EXPORT_NAME) as member:
                yield member
    except _UNREADABLE as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


class _Contents:
    """What a file lists, read as a stream, since an export has an element for every box of every frame."""

    def __init__(self, path: Path) -> None:
        self.boxes = array("d")  # line, track, frame, outside, x1, y1, x2, y2
        self.ids: list[float] = []  # by track
        self.labels: list[str] = []
        self.meta: dict[str, str] = {}
        self.has_every_frame = False
        self.other_shapes: set[str] = set()
        self._path, self._parser = path, expat.ParserCreate()
        self._open: list[str] = []
        self._parser.StartElementHandler = self._start
        self._parser.EndElementHandler = lambda _: self._open.pop()
        self._parser.CharacterDataHandler = self._text
        # Entities, which can fill the memory or name other files, can only be declared in a DOCTYPE.
        self._parser.StartDoctypeDeclHandler = lambda *_: self._fail("it has a DOCTYPE, which CVAT never writes")
        with _opened(path) as file:
            try:
                self._parser.ParseFile(file)
            except InputError:
                raise
            except KeyError as error:
                self._fail(f"{error} is missing")
            except expat.ExpatError as error:
                self._fail(expat.ErrorString(error.code))
            except (LookupError, ValueError) as error:
                self._fail(str(error)[:200])

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._open.append(tag)
        match self._open:
            case [_, "track", "box"]:
                if float(attributes.get("rotation", 0)) % 180:
                    self._fail("the box is rotated, and only upright ones are read")
                self.has_every_frame |= attributes.get("keyframe") == "0"
                place = self._parser.CurrentLineNumber, len(self.ids) - 1, float(attributes["frame"])
                corners = (float(attributes[name]) for name in ("xtl", "ytl", "xbr", "ybr"))
                self.boxes.extend((*place, attributes.get("outside") == "1", *corners))
            case [_, "track", _]:
                self.other_shapes.add(tag)
            case [_, "track"]:
                self.ids.append(float(attributes["id"]))
                self.labels.append(attributes["label"])
            case [_, "image"]:
                self._fail(f'this is "CVAT for images"; {_EXPORT_ADVICE}')
            case [_, "meta", "project"]:
                self._fail(f"this is a whole project; {_EXPORT_ADVICE}")
            case [root] if root != "annotations":
                self._fail(f"it starts with <{root}>, not <annotations>")

    def _text(self, text: str) -> None:
        if (tag := self._open[-1]) in _META and self._open[1:2] == ["meta"]:
            self.meta[tag] = (self.meta.get(tag, "") + text.strip())[:100]

    def _fail(self, cause: str) -> NoReturn:
        line = self._parser.CurrentLineNumber
        raise InputError(f"{self._path}, line {line}: cannot read as CVAT's video XML: {cause}") from None


def _read(path: Path) -> tuple[BoxRows, range | None]:
    """A row for each frame in which a track shows, and the frames of the task or job, if stated."""
    contents = _Contents(path)
    if contents.other_shapes:
        logger.warning("%s: only boxes are read, not %s", path, ", ".join(sorted(contents.other_shapes))[:100])
    frames, size = _stated(path, contents.meta)
    table = np.frombuffer(contents.boxes).reshape(-1, 8)
    table = table[np.lexsort((table[:, 2], table[:, 1]))]
    tracks, (classes, names) = table[:, 1].astype(int), number_names(contents.labels)
    lines, ids, scores = table[:, 0].astype(int), np.array(contents.ids)[tracks], np.ones(len(table))
    rows = BoxRows(path, lines, table[:, 2] + 1, ids, table[:, 4:], scores, classes[tracks], names, image_size=size)
    rows = replace(rows, frames_are_certain=True).checked()
    rows.reject(rows.frames == 0, "the frame number is negative")
    rows.reject(~np.isfinite(rows.boxes).all(axis=1), "the box is not finite")
    shown = table[:, 3] == 0
    if contents.has_every_frame:  # what an export leaves out are frames that were deleted in CVAT
        return rows[shown], frames
    return _interpolated(rows, tracks, shown, frames or range(1, rows.frames.max(initial=0) + 1)), frames


def _stated(path: Path, meta: dict[str, str]) -> tuple[range | None, tuple[float, float] | None]:
    """The frames, counted from 1, and the image's width and height."""
    try:
        start, stop, width, height = (int(meta.get(name) or 0) for name in _META if name != "frame_filter")
        step = int(meta.get("frame_filter", "").removeprefix("step=") or 1)
    except ValueError as error:
        raise InputError(f"{path}: <meta> has a frame or a size that is not a whole number: {error}") from None
    if not (0 <= start <= MAX_FRAME_NUMBER and stop <= MAX_FRAME_NUMBER and 0 < step <= MAX_FRAME_NUMBER):
        raise InputError(f"{path}: <meta> has frames {start} to {stop} in steps of {step}, which cannot be")
    frames = range(start + 1, stop + 2, step) if meta.get("stop_frame") else None
    return frames or None, (width, height) if min(width, height) > 0 else None


def _interpolated(keys: BoxRows, tracks: np.ndarray, shown: np.ndarray, frames: range) -> BoxRows:
    """As CVAT shows them: straight from each key frame to the next, and still from the last to the task's end."""
    is_last = np.diff(tracks, append=-1) != 0
    following = np.arange(len(keys)) + ~is_last
    gaps = np.where(is_last, np.maximum(frames.stop - keys.frames, 1), keys.frames[following] - keys.frames)
    keys.reject(gaps == 0, "this track is in this frame twice")
    counts = np.where(shown, -(-gaps // frames.step), 0)
    keys.reject(counts.cumsum() > MAX_BOXES, f"the tracks up to here are past the limit of {MAX_BOXES:,} boxes")
    origins = np.repeat(np.arange(len(keys)), counts)
    offsets = frames.step * (np.arange(len(origins)) - (counts.cumsum() - counts)[origins])
    slopes, rows = (keys.boxes[following] - keys.boxes) / gaps[:, None], keys[origins]
    return replace(rows, frames=rows.frames + offsets, boxes=rows.boxes + slopes[origins] * offsets[:, None]).checked()
