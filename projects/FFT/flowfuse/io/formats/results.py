"""Tracks as text, written frame by frame."""

import csv
import io
import json
import math
import tempfile
import zipfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from ...structures import Tracks
from ..outputs import Appender, inert, writing
from . import kitti, mot
from .cvat_video_writer import CvatVideoWriter

FIELDS = ("frame", "time", "id", "left", "top", "width", "height", "score", "class", "label", "vx", "vy")

Formatter = Callable[[int, Tracks, Sequence[str]], str]


def _records(frame: int, tracks: Tracks, labels: Sequence[str]) -> Iterator[list]:
    columns = tracks.ids.tolist(), mot.file_boxes(tracks), tracks.scores.tolist(), tracks.classes.tolist(), labels
    time = round(tracks.time, 6)
    for track_id, box, score, number, label, velocity in zip(*columns, _velocities(tracks), strict=True):
        yield [frame, time, track_id, *(round(v, 2) for v in box), round(score, 4), number, label, *velocity]


def _velocities(tracks: Tracks) -> list[list[float | None]]:
    """Pixels a second. None, where they are unknown, becomes an empty cell or null."""
    if (velocities := tracks.velocities) is None:
        return [[None, None]] * len(tracks)
    return [[round(v, 2) + 0.0 if math.isfinite(v) else None for v in row] for row in velocities.tolist()]  # no -0.0


def _format_csv(frame: int, tracks: Tracks, labels: Sequence[str]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(_records(frame, tracks, list(map(inert, labels))))
    return text.getvalue()


def _format_json_lines(frame: int, tracks: Tracks, labels: Sequence[str]) -> str:
    return "".join(json.dumps(dict(zip(FIELDS, row, strict=True))) + "\n" for row in _records(frame, tracks, labels))


_FORMATTERS: dict[str, Formatter] = {
    "mot": lambda frame, tracks, _: mot.format_tracks(frame, tracks),
    "csv": _format_csv,
    "jsonl": _format_json_lines,
    "kitti": kitti.format_tracks,
}


class TextWriter(Appender):
    def __init__(self, path: Path, kind: str) -> None:
        super().__init__(path)
        self._format = _FORMATTERS[kind]
        if kind == "csv":
            self.append(",".join(FIELDS) + "\n")

    def write(self, frame: int, tracks: Tracks, labels: Sequence[str]) -> None:
        self.append(self._format(frame, tracks, labels))


class CvatWriter:
    """The archive that CVAT imports as "MOT 1.1": corners count from 0, and classes are lines of labels.txt.

    CVAT labels a whole track by its first row, but a track's class is a vote that is best at its end. So the rows
    wait in a temporary file until every track's last label is known.
    """

    def __init__(self, path: Path) -> None:
        self._path = path
        self._labels: dict[int, str] = {}  # by id
        with writing(path):
            self._rows = tempfile.TemporaryFile("w+", dir=path.parent)  # noqa: SIM115

    def write(self, frame: int, tracks: Tracks, labels: Sequence[str]) -> None:
        self._labels.update(zip(tracks.ids.tolist(), labels, strict=True))
        with writing(self._path):
            for track_id, (x1, y1, x2, y2) in zip(tracks.ids.tolist(), tracks.boxes.tolist(), strict=True):
                self._rows.write(f"{frame},{track_id},{x1:.2f},{y1:.2f},{x2 - x1:.2f},{y2 - y1:.2f}\n")

    def close(self) -> None:
        numbers = {label: number for number, label in enumerate(dict.fromkeys(self._labels.values()), 1)}
        with writing(self._path), self._rows, zipfile.ZipFile(self._path, "w", zipfile.ZIP_DEFLATED) as archive:
            self._rows.seek(0)
            with archive.open("gt/gt.txt", "w", force_zip64=True) as file:
                for row in self._rows:
                    label = self._labels[int(row.split(",")[1])]
                    file.write(f"{row.rstrip()},1,{numbers[label]},1\n".encode())
            archive.writestr("gt/labels.txt", "".join(f"{label}\n" for label in numbers).encode(errors="replace"))


_CVAT_WRITERS: dict[str, type[CvatWriter | CvatVideoWriter]] = {"cvat": CvatWriter, "cvat-video": CvatVideoWriter}


class ResultFiles:
    """A file per format, opened at the first frame so that a run which never starts leaves earlier files alone."""

    def __init__(self, paths: Mapping[str, Path]) -> None:
        self._paths, self._frame, self._stack = paths, 0, ExitStack()
        self._writers: list[TextWriter | CvatWriter | CvatVideoWriter] = []

    def write(self, tracks: Tracks, labels: Sequence[str], skipped: int = 0) -> None:
        """Add the next frame. The ``skipped`` ones before the first keep their numbers."""
        if not self._frame:
            for kind, path in self._paths.items():
                self._writers.append(_CVAT_WRITERS[kind](path) if kind in _CVAT_WRITERS else TextWriter(path, kind))
                self._stack.callback(self._writers[-1].close)
        self._frame += 1
        for writer in self._writers:
            writer.write(skipped + self._frame, tracks, labels)

    def close(self) -> None:
        self._stack.close()
