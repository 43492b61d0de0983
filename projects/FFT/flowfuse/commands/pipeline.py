"""One source's run: frames in, through the predictor, and results out."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np
from fvcore.common.config import CfgNode

from ..errors import InputError
from ..io.claims import COUNT_FILE_NAMES, claim
from ..io.formats.kitti import UNKNOWN_TYPE
from ..io.formats.results import ResultFiles
from ..io.media.background import read_ahead
from ..io.media.drawing import Mark, Window
from ..io.media.rendering import Render, rendering
from ..io.sources import Footage, Frame, Source
from ..predictor import FFTPredictor
from ..runtime.threads import thread_count
from ..structures import Tracks
from .counting import Counting, Plan


class Control(Protocol):
    """How a run is stopped, and how it tells of its progress."""

    def is_set(self) -> bool: ...
    def set(self) -> None: ...
    def expect(self, frames: int) -> None: ...
    def advance(self) -> None: ...


@dataclass(frozen=True)
class Options:
    cfg: CfgNode
    out: Path
    formats: tuple[str, ...] = ()  # beside MOTChallenge text
    video: bool = False
    show: bool = False
    patience: float = 0  # seconds to wait for a live source to come back
    overlap: bool = False  # decode and encode beside the tracking
    plan: Plan | None = None  # what to count


class Interrupted(Exception):
    """The user stopped a run before its source's end."""


def track_source(source: Source, options: Options, control: Control) -> str:
    """Track one source into ``options.out``, and say what was written."""
    _check_frames(source, options)
    is_kitti = source.sequence is not None and source.sequence.benchmark == "KITTI"
    counts = options.plan.kinds if options.plan else []
    kinds = dict.fromkeys(["mot", *options.formats, *["kitti"] * is_kitti, *["video"] * options.video, *counts])
    read = source.location, source.detections, source.sequence and source.sequence.ground_truth
    inputs = [path for path in read if isinstance(path, Path)]
    with closing(Window(control.set)) if options.show else nullcontext() as window:
        run = _Run(source, options, control, window)
        # Evaluation finds a sequence's results by its name, so that name can't change.
        with claim(options.out, source.name, kinds, source.location, inputs, renumber=not source.sequence) as files:
            try:
                run.track(files.partials)
                files.complete()
            except (InputError, Interrupted) as error:
                kept = f"; the tracks of {run.frames} frames are kept in {files.partials['mot']}" if run.frames else ""
                raise type(error)(f"{error}{kept}") from None
    return run.summary(files.paths.values())


def _check_frames(source: Source, options: Options) -> None:
    """Refuse what needs pixels, if the source has boxes alone."""
    features = {
        "--video": options.video,
        "--show": options.show,
        "--detector": options.cfg.FFT.DETECTOR.MODEL and not source.detections,
        "the paper's tracker": options.cfg.FFT.TRACKER == "paper",
    }
    for feature, is_used in features.items():
        if is_used:
            source.require_frames(feature)


class _Run:
    def __init__(self, source: Source, options: Options, control: Control, window: Window | None) -> None:
        self._options, self._control, self._window, self.frames = options, control, window, 0
        self._labels: dict[int, str] = {}  # each track's last, by id
        self._counting: Counting | None = None
        self._settings = options.cfg.FFT
        self._threads = thread_count(self._settings.THREADS)
        self._footage = Footage(source, self._settings.DETECTOR.CLASSES, self._threads, options.patience, control)
        if self._settings.OFFLINE.ENABLED and self._footage.is_live:
            raise InputError(f"{source.name}: --offline needs a source with an end, and this one is live")
        cfg = options.cfg.clone()
        if options.overlap and options.video:
            cfg.FFT.THREADS = self._threads // 2  # leave cores for the encoder, or the network's threads stall
        if self._footage.detections:  # the file stands in for the detector, and selects the classes itself
            cfg.FFT.DETECTOR.update(MODEL="", CLASSES="", TILE=0)
        self._predictor = FFTPredictor(cfg, self._footage.fps, image_size=self._footage.image_size)
        self._is_builtin = not self._footage.detections and self._predictor.detects_with_builtin
        self._class_names: Mapping[int, str] = (self._footage.detections or self._predictor).class_names

    def track(self, files: dict[str, Path]) -> None:
        plan, source = self._options.plan, self._footage.source
        texts = {kind: path for kind, path in files.items() if kind not in ("video", *COUNT_FILE_NAMES)}
        with plan.counting(source.name, source.location, files) if plan else nullcontext() as self._counting:
            history = self._track_online(texts, files.get("video"))
            if not self.frames:
                raise Interrupted(f"{source.name}: stopped before the first frame")
            if history:
                self._rewrite_linked(history, texts, files.get("video"))

    def _track_online(self, texts: dict[str, Path], video: Path | None) -> list[Tracks]:
        """Give every frame's tracks, if the offline mode needs them. It counts and draws only the final ones."""
        is_offline, history = self._settings.OFFLINE.ENABLED, []
        self._control.expect((self._footage.length or 0) * (2 if is_offline and video else 1))
        with closing(ResultFiles(texts)) as results, self._rendering(None if is_offline else video) as render:
            for image, time, supplied in self._read(self._footage):
                if self._counting:
                    self._counting.see(image, time)
                tracks = self._predictor(image, supplied, timestamp=time)
                self._write(results, tracks)
                self.frames += 1
                self._draw(render, image, tracks, [] if is_offline else self._count(tracks))
                if is_offline:
                    history.append(tracks)
        return history

    def summary(self, paths: Iterable[Path]) -> str:
        found = f"{len(self._labels) or 'no'} object{'s' * (len(self._labels) != 1)}"
        if classes := Counter(self._labels.values()).most_common():
            found += f" ({', '.join(f'{label}: {number}' for label, number in classes)})"
        text = f"tracked {self.frames} frames and found {found}; wrote {', '.join(map(str, paths))}"
        if self._is_builtin and not self._settings.DETECTOR.CLASSES:
            known = ", ".join("people" if name == "person" else name for name in self._class_names.values())
            text += f"\nthe built-in detector knows only {known}; for other objects, give --classes or --detector"
        return "\n".join([text, *(self._counting.summary() if self._counting else [])])

    def _write(self, results: ResultFiles, tracks: Tracks) -> None:
        tracks, labels = self._labelled(tracks)
        results.write(tracks, labels)
        self._labels.update(zip(tracks.ids.tolist(), labels, strict=True))

    def _count(self, tracks: Tracks) -> list[Mark]:
        return self._counting.update(*self._labelled(tracks)) if self._counting else []

    def _rewrite_linked(self, history: list[Tracks], texts: dict[str, Path], video: Path | None) -> None:
        """Replace the online tracks, which were written in case the run failed, with the offline ones."""
        from ..tracking.offline import link_offline  # slow to import, and online runs never need it

        self._labels.clear()
        history = link_offline(history, self._settings.OFFLINE)
        with closing(ResultFiles(texts)) as results:
            for tracks in history:
                self._write(results, tracks)
        marks = list(map(self._count, history))
        if video:
            source = replace(self._footage.source, detections=None, fps=self._footage.fps)
            with self._rendering(video) as render:
                frames = self._read(Footage(source, threads=self._threads))
                for frame, tracks, counts in zip(frames, history, marks, strict=False):
                    self._draw(render, frame.image, tracks, counts)

    def _read(self, footage: Footage) -> Iterator[Frame]:
        for frame in read_ahead(footage) if self._options.overlap and not footage.is_live else footage:
            if self._control.is_set() and not footage.is_live:
                raise Interrupted(f"{footage.source.name}: stopped")
            yield frame
            self._control.advance()

    def _rendering(self, video: Path | None) -> AbstractContextManager[Render]:
        return rendering(video, self._window, self._footage.fps, self._threads, self._options.overlap)

    def _draw(self, render: Render, image: np.ndarray | None, tracks: Tracks, marks: Sequence[Mark]) -> None:
        if image is not None:
            render(image, *self._captioned(tracks), self._footage.pixel_aspect, marks)

    def _labelled(self, tracks: Tracks) -> tuple[Tracks, list[str]]:
        """The tracks as they are written, and their classes' names."""
        if self._footage.detections and self._footage.detections.sole_class:
            tracks = replace(tracks, classes=np.full(len(tracks), self._footage.detections.sole_class))
        names = (self._class_names.get(number, str(number)) for number in tracks.classes.tolist())
        return tracks, [" ".join(name.split()) or UNKNOWN_TYPE for name in names]

    def _captioned(self, tracks: Tracks) -> tuple[Tracks, list[str]]:
        """The same for drawing, where the name of the only class would be clutter."""
        tracks, labels = self._labelled(tracks)
        return tracks, labels if len({*self._class_names.values(), *labels}) > 1 else []
