"""One source's run: frames in, through the predictor, and results out."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..errors import InputError, MissingPackageError
from ..io.claims import COUNT_FILE_NAMES, claim, finished_job
from ..io.formats.kitti import UNKNOWN_TYPE
from ..io.formats.results import ResultFiles
from ..io.media.background import read_ahead
from ..io.media.drawing import Mark, Window
from ..io.media.rendering import Render, rendering
from ..io.sources import Footage, Frame, Source
from ..predictor import FFTPredictor
from ..runtime.threads import thread_count
from ..structures import Tracks
from .counting import Counting, check_in_view
from .job_digests import job_digest
from .jobs import Control, Options, Outcome

logger = logging.getLogger(__name__)


class _Interrupted(Exception):
    """The user stopped a run before its source's end."""


def attempt(source: Source, options: Options, control: Control) -> Outcome:
    """The job, in any thread, process or machine: track one source into ``options.out``, unless that is done."""
    if control.is_set():
        return Outcome(source.name, "stopped")
    try:
        digest = job_digest(source, options)
        if options.resume and digest and (summary := finished_job(options.out, source.name, digest)):
            return Outcome(source.name, "skipped", f"{source.name} is finished: an earlier run {summary}")
        return _track(source, options, control, digest)
    except _Interrupted as error:
        return Outcome(source.name, "stopped", str(error))
    except (InputError, MissingPackageError, OSError) as error:
        return Outcome(source.name, "failed", str(error))


def _track(source: Source, options: Options, control: Control, digest: str | None) -> Outcome:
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
                files.name_job(digest)
                run.track(files.partials)
                files.complete(summary="\n".join([run.found(), *run.counts()]), **run.footage_facts())
            except (InputError, _Interrupted) as error:
                kept = f"; the tracks of {run.frames} frames are kept in {files.partials['mot']}" if run.frames else ""
                raise type(error)(f"{error}{kept}") from None
    lines = [f"{run.found()}; wrote {', '.join(map(str, files.paths.values()))}", *run.counts()]
    return Outcome(source.name, "done", "\n".join(lines), run.notes())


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
        self._size = [0, 0]  # of the last frame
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
        if plan and self._footage.is_live:
            logger.info("%s: events go to %s as they happen", source.name, files["events"])
        with plan.counting(source.name, source.location, files) if plan else nullcontext() as self._counting:
            history = self._track_online(texts, files.get("video"))
            if not self.frames:
                raise _Interrupted(f"{source.name}: stopped before the first frame")
            if history:
                self._rewrite_linked(history, texts, files.get("video"))

    def _track_online(self, texts: dict[str, Path], video: Path | None) -> list[Tracks]:
        """Give every frame's tracks, if the offline mode needs them. It counts and draws only the final ones."""
        is_offline, history = self._settings.OFFLINE.ENABLED, []
        self._control.expect(self._footage.frames_to_come * (2 if is_offline and video else 1))
        with closing(ResultFiles(texts)) as results, self._rendering(None if is_offline else video) as render:
            for image, time, supplied in self._read(self._footage):
                self._see(image, time)
                everywhere = self._predictor(image, supplied, timestamp=time)
                self._write(results, tracks := self._in_region(everywhere))
                self.frames, self._size = self.frames + 1, list(map(int, tracks.image_size))
                self._draw(render, image, tracks, [] if is_offline else self._count(tracks))
                if is_offline:
                    history.append(everywhere)
        return history

    def found(self) -> str:
        found = f"{len(self._labels) or 'no'} object{'s' * (len(self._labels) != 1)}"
        if classes := Counter(self._labels.values()).most_common():
            found += f" ({', '.join(f'{label}: {number}' for label, number in classes)})"
        return f"tracked {self.frames} frames and found {found}"

    def counts(self) -> list[str]:
        return self._counting.summary() if self._counting else []

    def footage_facts(self) -> dict[str, object]:
        """What ``flowfuse count`` needs, and MOTChallenge text can't hold. A live source's frames come unevenly."""
        return {"fps": None if self._footage.is_live else self._footage.fps, "size": self._size}

    def notes(self) -> tuple[str, ...]:
        if not self._is_builtin or self._settings.DETECTOR.CLASSES:
            return ()
        known = ", ".join("people" if name == "person" else name for name in self._class_names.values())
        return (f"the built-in detector knows only {known}; for other objects, give --classes or --detector",)

    def _see(self, image: np.ndarray | None, time: float) -> None:
        if self._options.region and image is not None and not self.frames:
            check_in_view([self._options.region], image, self._footage.source.name)
        if self._counting:
            self._counting.see(image, time)

    def _in_region(self, tracks: Tracks) -> Tracks:
        return self._options.region.select(tracks) if self._options.region else tracks

    def _write(self, results: ResultFiles, tracks: Tracks) -> None:
        tracks, labels = self._labelled(tracks)
        results.write(tracks, labels, self._footage.skipped)
        self._labels.update(zip(tracks.ids.tolist(), labels, strict=True))

    def _count(self, tracks: Tracks) -> list[Mark]:
        return self._counting.update(*self._labelled(tracks)) if self._counting else []

    def _rewrite_linked(self, history: list[Tracks], texts: dict[str, Path], video: Path | None) -> None:
        """Replace the online tracks, which were written in case the run failed, with the offline ones."""
        from ..tracking.offline import link_offline  # slow to import, and online runs never need it

        self._labels.clear()
        history = list(map(self._in_region, link_offline(history, self._settings.OFFLINE)))
        with closing(ResultFiles(texts)) as results:
            for tracks in history:
                self._write(results, tracks)
        marks = list(map(self._count, history))
        if video:
            fps, first = self._footage.fps, self._footage.skipped
            source = replace(
                self._footage.source, detections=None, fps=fps, start=first / fps, end=(first + self.frames) / fps
            )
            with self._rendering(video) as render:
                frames = self._read(Footage(source, threads=self._threads))
                for frame, tracks, counts in zip(frames, history, marks, strict=False):
                    self._draw(render, frame.image, tracks, counts)

    def _read(self, footage: Footage) -> Iterator[Frame]:
        for frame in read_ahead(footage) if self._options.overlap and not footage.is_live else footage:
            if self._control.is_set() and not footage.is_live:
                raise _Interrupted(f"{footage.source.name}: stopped")
            yield frame
            self._control.advance()

    def _rendering(self, video: Path | None) -> AbstractContextManager[Render]:
        return rendering(video, self._window, self._footage.fps, self._threads, self._options.overlap)

    def _draw(self, render: Render, image: np.ndarray | None, tracks: Tracks, marks: Sequence[Mark]) -> None:
        if image is not None:
            if region := self._options.region:
                marks = [*marks, Mark(region.points, region.name)]
            tracks = replace(tracks, time=tracks.time - self._footage.source.start)  # the video opens at the start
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
