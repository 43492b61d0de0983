"""What a user can name as a source, and its frames with their times and detections."""

from __future__ import annotations

import glob
import logging
import math
import threading
from collections.abc import Callable, Generator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..errors import InputError
from ..structures import Detections
from .fingerprints import is_read_once
from .formats import yolo
from .formats.detections import DetectionFile
from .formats.numbering import Clip
from .formats.reading import SUFFIXES, find_boxes
from .media import urls
from .media.images import list_images, read_image
from .media.live import Camera, LiveFeed, Reader, Stop
from .media.timeline import DEFAULT_FPS, Timeline
from .media.video import VIDEO_SUFFIXES, VideoReader
from .sequences import Sequence, find_sequences

logger = logging.getLogger(__name__)

_ROUNDING = 1e-6  # seconds


class Frame(NamedTuple):
    image: np.ndarray | None  # BGR uint8; None where the source has boxes alone
    time: float  # seconds from the first frame
    detections: Detections | None


@dataclass(frozen=True)
class Source:
    """One thing to track, not yet opened."""

    name: str
    # A video, a folder of images or a file of boxes; a URL, which may hold a password; or a camera's number.
    location: Path | str | int = field(repr=False)
    detections: Path | None = None
    fps: float | None = None  # overrides what the source says
    sequence: Sequence | None = None
    start: float = 0  # seconds; only the frames from here, and before the end, are read
    end: float = math.inf

    @classmethod
    def from_sequence(cls, sequence: Sequence) -> Source:
        """A benchmark sequence, with its own detections if it has any."""
        own = sequence.detections if sequence.detections and sequence.detections.exists() else None
        return cls(sequence.name, sequence.image_folder, own, sequence=sequence)

    @property
    def has_frames(self) -> bool:
        return bool(list_images(self.sequence.image_folder)) if self.sequence else not _is_boxes(self.location)

    @property
    def is_stream(self) -> bool:
        return is_read_once(self.location)

    def require_frames(self, feature: str) -> None:
        if not self.has_frames:
            lack = "no images" if self.sequence else "it holds boxes alone"
            raise InputError(f"{self.location}: {lack}, but {feature} needs frames")


def _is_boxes(location: Path | str | int) -> bool:
    return isinstance(location, Path) and location.suffix.lower() in SUFFIXES and not location.is_dir()


def find_sources(text: str | Path, detections: Path | None = None, fps: float | None = None) -> list[Source]:
    """The sources that SOURCE names. ``detections`` is a file, a folder of them, or a path inside each sequence."""
    return with_detections([replace(source, fps=fps) for source in locate(str(text))], detections)


def with_detections(sources: list[Source], detections: Path | None) -> list[Source]:
    if detections is None:
        return sources
    if boxes := [source.location for source in sources if _is_boxes(source.location)]:
        raise InputError(f"{boxes[0]}: it holds boxes itself; with --detections, SOURCE is the footage")
    return [replace(source, detections=_find_detections(detections, source, len(sources))) for source in sources]


def locate(text: str) -> list[Source]:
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
        return [Source(path.stem, path, path if _is_boxes(path) else None)]
    if sequences := find_sequences(path):
        return [Source.from_sequence(sequence) for sequence in sequences]
    return _in_folder(path)


def _in_folder(folder: Path) -> list[Source]:
    """Its videos or its images. A recorder may keep a thumbnail for each video, and a video may lie among frames."""
    images = list_images(folder)
    videos = sorted(
        each for each in folder.glob("[!.]*") if each.suffix.lower() in VIDEO_SUFFIXES and not each.is_dir()
    )
    if videos and len(images) <= len(videos):
        return [Source(video.stem, video) for video in videos]
    if not images:
        raise InputError(f"{folder}: no images or videos in it, and no sequences of MOTChallenge, KITTI or UA-DETRAC")
    if videos:
        logger.warning("%s is read as %d frames; to track its videos, name them", folder, len(images))
    return [Source(folder.resolve().name, folder)]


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
        several = f"{source_count} {'sequences' if source.sequence else 'sources'}"
        raise InputError(f"{given}: one file can't serve {several}; give a folder with one for each")
    raise InputError(f"{given}: no such file" + (f", here or in {source.sequence.folder}" if source.sequence else ""))


class Footage:
    """An opened source: ``for image, time, detections in Footage(source)``. A video or a stream is read only once."""

    def __init__(
        self, source: Source, classes: str = "", threads: int = 1, patience: float = 0, stop: Stop | None = None
    ) -> None:
        """A live source is read until ``stop`` is set, or until it has been gone for ``patience`` seconds."""
        self.source, self._threads, self._patience, self._stop = source, threads, patience, stop or threading.Event()
        self._images: list[Path] = []
        self.skipped = 0  # the frames before the source's start, which keep their numbers
        self._is_read_through = False
        self._reader: Reader | None = None
        self.image_size: tuple[int, int] | None = None  # height and width, if stated for a source without frames
        self.has_frames = source.has_frames
        if not self.has_frames:
            self.length = source.sequence.length if source.sequence else None
        elif isinstance(source.location, Path) and (source.sequence or source.location.is_dir()):
            self._images = source.sequence.list_images() if source.sequence else list_images(source.location)
            self.length = len(self._images)
        else:
            self._reader = self._connect()
            self.length = self._reader.estimated_length
        self.is_live = bool(self._reader and self._reader.is_live)
        if source.detections and self.is_live:
            raise InputError(f"{source.detections}: a live source drops frames, so it can't take a file of detections")
        clip = Clip(source.name, self._images, self._reader.length if self._reader else self.length, self.length)
        self.detections = DetectionFile(source.detections, clip, classes) if source.detections else None
        if not self.has_frames:
            self._describe_from_boxes()
        if self.detections and self.length and not self._reader:
            self.detections.check_length(self.length)
        stated = self._reader or source.sequence
        fps = source.fps or (stated.fps if stated else None)
        if not fps:
            logger.warning("%s states no frame rate; assuming %g a second (--fps sets it)", source.name, DEFAULT_FPS)
        self.fps = fps or DEFAULT_FPS

    @property
    def pixel_aspect(self) -> Fraction:
        """A pixel's width over its height, in the frames read so far."""
        return self._reader.pixel_aspect if isinstance(self._reader, VideoReader) else Fraction(1)

    @property
    def frames_to_come(self) -> int:
        """Roughly how many lie between the start and the end; 0 if that is unknown."""
        return max(round(min(self.length or 0, self.source.end * self.fps) - self.source.start * self.fps), 0)

    def _describe_from_boxes(self) -> None:
        """Take the length and the size from the detections, where no ``seqinfo.ini`` states them."""
        source, size = self.source, self.source.sequence and self.source.sequence.size
        if self.detections is None:
            raise InputError(f"{source.location}: no images, and no detections to track without them")
        self.length = self.length or self.detections.last_frame
        if not self.length:
            raise InputError(f"{source.detections}: no boxes in it, and no frames to go with it")
        self.image_size = size[::-1] if size else self.detections.stated_size()
        logger.info("%s has no frames, so it is tracked from its boxes alone", source.name)

    def _connect(self) -> Reader:
        location = self.source.location
        return Camera(location) if isinstance(location, int) else VideoReader(location, self._threads)

    def __iter__(self) -> Generator[Frame]:
        if self.has_frames and self.detections and self.detections.possible_shift and len(self.detections.rows):
            self._align(self.detections)
        count = 0
        with closing(self._read()) as pictures:
            for count, (image, time) in enumerate(pictures, 1):
                size = self.image_size if image is None else image.shape[:2]
                found = self.detections.at(self.skipped + count, size, is_first=count == 1) if self.detections else None
                yield Frame(image, time, found)
        if self.detections and self._is_read_through:
            self.detections.check_length(self.skipped + count)

    def images(self) -> Generator[np.ndarray]:
        """The frames alone."""
        with closing(self._read()) as pictures:
            yield from (image for image, _ in pictures if image is not None)

    def _align(self, detections: DetectionFile) -> None:
        """Show the detections a preview of their first frames. A pipe can't be read twice, so it gives none."""
        skipped = max(int(detections.rows.frames.min()) - 2, 0)
        with suppress(InputError):  # damaged footage is reported when the tracking reaches it
            if self._images:
                detections.align(map(read_image, self._images[skipped:]), skipped + 1)
            elif not isinstance(self.source.location, Path) or self.source.location.is_file():
                whole = replace(self.source, detections=None, fps=self.fps, start=0, end=math.inf)
                with closing(Footage(whole).images()) as preview:
                    detections.align(islice(preview, skipped, None), skipped + 1)

    def _read(self) -> Generator[tuple[np.ndarray | None, float]]:
        """The frames from the start to the end. Seeking would lose count of a video's frames, so it is decoded."""
        source, self.skipped, count, time = self.source, 0, 0, 0.0
        with closing(self._unloaded()) as frames:
            for load, time in frames:
                if time >= source.end - _ROUNDING and (count or not self.is_live):  # which may skip past it
                    if isinstance(self._reader, VideoReader) and not self.is_live:
                        self._reader.check_whole()
                    break
                if time >= source.start - _ROUNDING:
                    count += 1
                    yield load(), time
                elif self._stop.is_set():
                    return
                else:
                    self.skipped += not self.is_live
            else:
                self._is_read_through = True
        if not count and not self._stop.is_set():
            nearest = f"it ends at {time:.2f} s" if self._is_read_through else f"the next is at {time:.2f} s"
            raise InputError(f"{source.name}: no frame at {source.start:g} s; {nearest}")

    def _unloaded(self) -> Generator[tuple[Callable[[], np.ndarray | None], float]]:
        """For every frame, a function that gives its image, and its time."""
        timeline = Timeline(self.fps, use_stamps=not self.source.fps)
        if not self.has_frames:
            yield from ((lambda: None, timeline.advance(None)) for _ in range(self.length or 0))
        elif self._reader is None:
            yield from ((partial(read_image, path), timeline.advance(None)) for path in self._images)
        elif self.is_live:
            yield from LiveFeed(self._reader, self._connect, timeline, self._patience).frames(self._stop)
        else:
            with closing(self._reader) as reader:
                for frame, stamp in reader.frames():
                    yield partial(reader.to_image, frame), timeline.advance(stamp)
