"""What a user can name as a source, and its frames with their times and detections."""

from __future__ import annotations

import glob
import logging
import threading
from collections.abc import Generator
from collections.abc import Sequence as Names
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..structures import Detections
from .formats import yolo
from .formats.detections import DetectionFile
from .formats.numbering import Clip
from .formats.reading import find_boxes
from .media import urls
from .media.images import list_images, read_image
from .media.live import Camera, LiveFeed, Reader, Stop
from .media.timeline import DEFAULT_FPS, Timeline
from .media.video import VideoReader
from .sequences import Sequence, find_sequences

logger = logging.getLogger(__name__)


class Frame(NamedTuple):
    image: np.ndarray  # BGR uint8
    time: float  # seconds from the first frame
    detections: Detections | None


@dataclass(frozen=True)
class Source:
    """One thing to track, not yet opened."""

    name: str
    location: Path | str | int  # a video or a folder of images, a URL, or a camera's number
    detections: Path | None = None
    fps: float | None = None  # overrides what the source says
    sequence: Sequence | None = None

    @classmethod
    def from_sequence(cls, sequence: Sequence) -> Source:
        """A benchmark sequence, with its own detections if it has any."""
        own = sequence.detections if sequence.detections and sequence.detections.exists() else None
        return cls(sequence.name, sequence.image_folder, own, sequence=sequence)


def find_sources(text: str | Path, detections: Path | None = None, fps: float | None = None) -> list[Source]:
    """The sources that SOURCE names. ``detections`` is a file, a folder of them, or a path inside each sequence."""
    sources = [replace(source, fps=fps) for source in _locate(str(text))]
    if detections is None:
        return sources
    return [replace(source, detections=_find_detections(detections, source, len(sources))) for source in sources]


def _locate(text: str) -> list[Source]:
    if urls.is_url(text):
        scheme, _, rest = text.partition("://")
        if scheme.lower() not in urls.SCHEMES:
            raise InputError(f"{urls.public_form(text)}: a stream's URL starts with one of {', '.join(urls.SCHEMES)}")
        return [Source(urls.url_name(text), f"{scheme.lower()}://{rest}")]
    path = Path(text)
    if not text or not path.exists():
        if text.isdecimal() and len(text) < 4:
            return [Source(f"camera{int(text)}", int(text))]
        raise InputError(f"{urls.public_form(text)}: no such file or folder")
    if not path.is_dir():
        return [Source(path.stem, path)]
    if sequences := find_sequences(path):
        return [Source.from_sequence(sequence) for sequence in sequences]
    if not list_images(path):
        raise InputError(f"{path}: no images in it, and no sequences of MOTChallenge, KITTI or UA-DETRAC")
    return [Source(path.resolve().name, path)]


def _find_detections(given: Path, source: Source, source_count: int) -> Path:
    if given.is_dir():
        detrac_style = sorted(given.glob(f"{glob.escape(source.name)}_Det_*.txt"))
        if found := find_boxes(given, source.name) or (detrac_style[0] if len(detrac_style) == 1 else None):
            return found
        own = [given / source.name, *[given] * (source_count == 1)]
        if labels := next(filter(yolo.is_label_folder, [*own, *(folder / "labels" for folder in own)]), None):
            return labels
        raise InputError(f"{given}: no detections for {source.name} (expected {source.name}.txt, or YOLO labels)")
    if source_count == 1 and given.exists():
        return given
    if source.sequence and not given.is_absolute() and (source.sequence.folder / given).exists():
        return source.sequence.folder / given
    if given.exists():
        raise InputError(f"{given}: one file can't serve {source_count} sequences; give a folder with one for each")
    raise InputError(f"{given}: no such file" + (f", here or in {source.sequence.folder}" if source.sequence else ""))


class Footage:
    """An opened source, to iterate over once: ``for image, time, detections in Footage(source)``."""

    def __init__(
        self, source: Source, classes: Names[str] = (), threads: int = 1, patience: float = 0, stop: Stop | None = None
    ) -> None:
        """A live source is read until ``stop`` is set, or until it has been gone for ``patience`` seconds."""
        self.source, self._threads, self._patience, self._stop = source, threads, patience, stop or threading.Event()
        self._images: list[Path] = []
        if isinstance(source.location, Path) and (source.sequence or source.location.is_dir()):
            self._images = source.sequence.list_images() if source.sequence else list_images(source.location)
        self._reader = None if self._images else self._connect()
        self.is_live = bool(self._reader and self._reader.is_live)
        self.length = self._reader.length if self._reader else len(self._images)  # a video's is an estimate
        if source.detections and self.is_live:
            raise InputError(f"{source.detections}: a live source drops frames, so it can't take a file of detections")
        clip = Clip(source.name, self._images, self.length)
        self.detections = DetectionFile(source.detections, clip, classes) if source.detections else None
        if self.detections and self._images:
            self.detections.check_length(len(self._images))
        stated = self._reader or source.sequence
        fps = source.fps or (stated.fps if stated else None)
        if not fps:
            logger.warning("%s states no frame rate; assuming %g a second (--fps sets it)", source.name, DEFAULT_FPS)
        self.fps = fps or DEFAULT_FPS

    def _connect(self) -> Reader:
        location = self.source.location
        return Camera(location) if isinstance(location, int) else VideoReader(location, self._threads)

    def __iter__(self) -> Generator[Frame, None, None]:
        if self.detections and self.detections.possible_shift and len(self.detections.rows):
            self._align(self.detections)
        number = 0
        with closing(self._read()) as pictures:
            for number, (image, time) in enumerate(pictures, 1):
                yield Frame(image, time, self.detections.at(number, image.shape[:2]) if self.detections else None)
        if self.detections:
            self.detections.check_length(number)

    def _align(self, detections: DetectionFile) -> None:
        """Show the detections a preview of their first frames. A pipe can't be read twice, so it gives none."""
        skipped = max(int(detections.rows.frames.min()) - 2, 0)
        with suppress(InputError):  # damaged footage is reported when the tracking reaches it
            if self._images:
                detections.align(map(read_image, self._images[skipped:]), skipped + 1)
            elif not isinstance(self.source.location, Path) or self.source.location.is_file():
                with closing(iter(Footage(replace(self.source, detections=None, fps=self.fps)))) as preview:
                    detections.align((frame.image for frame in islice(preview, skipped, None)), skipped + 1)

    def _read(self) -> Generator[tuple[np.ndarray, float], None, None]:
        timeline = Timeline(self.fps, use_stamps=not self.source.fps)
        if self._reader is None:
            yield from ((read_image(path), timeline.advance(None)) for path in self._images)
        elif self.is_live:
            yield from LiveFeed(self._reader, self._connect, timeline, self._patience).frames(self._stop)
        else:
            with closing(self._reader) as reader:
                yield from ((reader.to_image(frame), timeline.advance(stamp)) for frame, stamp in reader.frames())
