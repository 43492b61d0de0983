"""One source's counting, for ``track`` and ``count``: tracks in; tables, the report and what to draw out."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..analytics import Ground, TrackCounter
from ..analytics.overview import Overview
from ..analytics.shapes import Shape
from ..errors import InputError
from ..io.claims import claim
from ..io.counts.report import write_report
from ..io.counts.tables import KINDS, CountFiles, describe
from ..io.media.drawing import Mark
from ..structures import Tracks

logger = logging.getLogger(__name__)

PICTURE_SECONDS = 2.0  # the report's frame is from this far in, since many recordings open on black


@dataclass(frozen=True)
class Plan:
    """What to count, in any source."""

    shapes: Sequence[Shape]
    ground: Ground | None
    settings: Mapping[str, float]  # of ``TrackCounter``
    report: bool
    page: Path | None  # where the report goes, if not beside the other results

    @property
    def kinds(self) -> list[str]:
        """The files to claim."""
        return [*KINDS.values(), *["report"] * (self.report and not self.page)]

    def counter(self, overview: Overview | None = None) -> TrackCounter:
        return TrackCounter(self.shapes, self.ground, overview=overview, **self.settings)

    def counting(
        self, name: str, location: Path | str | int, paths: Mapping[str, Path]
    ) -> AbstractContextManager["Counting"]:
        return _counting(self, name, location, paths)


class Counting:
    """Its files are opened at the first frame, so that a run which never starts leaves earlier ones alone."""

    def __init__(self, plan: Plan, name: str, paths: Mapping[str, Path]) -> None:
        self._name, self._paths, self._overview = name, paths, Overview() if plan.report else None
        self.counter = plan.counter(self._overview)
        self._files: CountFiles | None = None
        self._image: np.ndarray | None = None
        self._frame_size: tuple[int, ...] | None = None
        self._image_time, self._size = 0.0, (0, 0)
        self._marks, self._occupancy = self._captioned(), dict(self.counter.occupancy)

    def see(self, image: np.ndarray | None, time: float = 0) -> None:
        """Check the lines and zones against a frame, and keep one for the report."""
        if image is None:
            return
        if image.shape[:2] != self._frame_size:
            height, width = image.shape[:2]
            if self._frame_size is None:
                check_in_view(self.counter.shapes, image, self._name)
                self._image_time = time + PICTURE_SECONDS
            elif self.counter.shapes or self.counter.ground:
                logger.warning("%s: the frames are now %dx%d; lines and zones don't follow", self._name, width, height)
            self._frame_size = height, width
        if self._overview and time <= self._image_time:
            self._image = image

    def update(self, tracks: Tracks, labels: Sequence[str]) -> list[Mark]:
        """Count the next frame, and give the lines and zones with their counts so far, for drawing."""
        self.open()
        self._size = tracks.image_size
        if (records := self.counter.update(tracks, labels)) and self._files:
            self._files.write(records)
        if records or self.counter.occupancy != self._occupancy:
            self._marks, self._occupancy = self._captioned(), dict(self.counter.occupancy)
        return self._marks

    def open(self) -> None:
        if self._files is None and "events" in self._paths:
            self._files = CountFiles(self._paths)

    def _captioned(self) -> list[Mark]:
        marks = []
        for shape in self.counter.shapes:
            tally, inside = self.counter.tallies.of(shape.name), self.counter.occupancy.get(shape.name)
            counts = (
                f"{tally.inward} in, {tally.outward} out"
                if inside is None
                else f"{inside} inside, {tally.inward} entered"
            )
            marks.append(Mark(shape.points, f"{shape.name}: {counts}"))
        return marks

    def summary(self) -> list[str]:
        return describe(self.counter.totals(by_class=True))

    def close(self) -> None:
        records = self.counter.finish()
        if self._files:
            with closing(self._files):
                self._files.write(records)
            if self._overview:
                write_report(self._paths["report"], self._name, self.counter, self._overview, self._image, self._size)


def check_in_view(shapes: Sequence[Shape], image: np.ndarray, name: str) -> None:
    height, width = image.shape[:2]
    for shape in shapes:
        if not shape.is_in_view(height, width):
            raise InputError(f"{name}: {shape} lies outside its {width}x{height} frames; see flowfuse grid --help")


@contextmanager
def _counting(plan: Plan, name: str, location: Path | str | int, paths: Mapping[str, Path]) -> Iterator[Counting]:
    """Count into the claimed ``paths``, if any. A run that is cut short still ends its tracks and writes its page."""
    with ExitStack() as stack:
        if page := plan.page:
            held = claim(page.parent, page.name, ["report"], location, [], False, {"report": "{}"}, "--report")
            claimed = stack.enter_context(held)
            paths = {**paths, **claimed.partials}
        run = Counting(plan, name, paths)
        try:
            yield run
        except BaseException:
            with suppress(InputError):  # a full disk must not hide how the run ended
                run.close()
            raise
        run.close()
        if page:
            claimed.complete()
            logger.info("wrote %s", page)
