"""Tracks as "CVAT for video 1.1" XML, with key frames only. Frames and corners count from 0."""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.sax.saxutils import escape, quoteattr

from ...boxes import clip, sizes
from ...structures import Tracks
from ..outputs import writing
from .key_frames import KeyFrames

MAX_LABEL_LENGTH = 64  # CVAT keeps no more of a label's name
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class CvatVideoWriter:
    """The file lists one track after another, so their key frames wait in memory until the end."""

    def __init__(self, path: Path) -> None:
        self._path, self._frames = path, range(0)
        self._tracks: dict[int, KeyFrames] = defaultdict(KeyFrames)
        self._labels: dict[int, str] = {}  # each track's last, by id
        self._image_sizes: set[tuple[int, int]] = set()
        with writing(path):
            self._file = path.open("w", encoding="utf-8", newline="\n")

    def write(self, frame: int, tracks: Tracks, labels: Sequence[str]) -> None:
        self._frames = range(self._frames.start if self._frames else frame - 1, frame)
        self._image_sizes.add(tracks.image_size)
        self._labels.update(zip(tracks.ids.tolist(), labels, strict=True))
        height, width = (side or math.inf for side in tracks.image_size)  # 0 where no frame has told the size
        boxes = clip(tracks.boxes.astype(float), width, height).round(2)
        inside = (sizes(boxes) > 0).all(axis=1)
        for track_id, box in zip(tracks.ids[inside].tolist(), boxes[inside].tolist(), strict=True):
            self._tracks[track_id].add(frame - 1, box)

    def close(self) -> None:
        with writing(self._path), self._file:
            self._file.writelines(f"{line}\n" for line in self._lines())

    def _lines(self) -> Iterator[str]:
        labels = {id_: _NOT_XML.sub("?", self._labels[id_])[:MAX_LABEL_LENGTH] for id_ in sorted(self._tracks)}
        yield '<?xml version="1.0" encoding="utf-8"?>\n<annotations>\n  <version>1.1</version>'
        yield from self._meta(sorted(set(labels.values())))
        for track_id, label in labels.items():
            yield f'  <track id="{track_id}" label={quoteattr(label)} source="auto">'
            for frame, outside, (x1, y1, x2, y2) in self._tracks[track_id].finish(self._frames.stop - 1):
                yield (
                    f'    <box frame="{frame}" keyframe="1" outside="{outside:d}" occluded="0" '
                    f'xtl="{x1:.2f}" ytl="{y1:.2f}" xbr="{x2:.2f}" ybr="{y2:.2f}" z_order="0"/>'
                )
            yield "  </track>"
        yield "</annotations>"

    def _meta(self, labels: list[str]) -> Iterator[str]:
        yield f"  <meta>\n    <task>\n      <size>{len(self._frames)}</size>\n      <mode>interpolation</mode>"
        yield f"      <start_frame>{self._frames.start}</start_frame>"
        yield f"      <stop_frame>{self._frames.stop - 1}</stop_frame>\n      <labels>"
        yield from (f"        <label><name>{escape(label)}</name><attributes/></label>" for label in labels)
        yield "      </labels>"
        if len(self._image_sizes) == 1 and all(size := min(self._image_sizes)):
            yield f"      <original_size><width>{size[1]}</width><height>{size[0]}</height></original_size>"
        yield "    </task>\n  </meta>"
