"""Sums of events, by line or zone and by class: for a whole run, or for one interval."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .records import ENTER, IN, Event, IntervalCount
from .shapes import Shape, Zone


@dataclass
class Tally:
    inward: int = 0
    outward: int = 0
    dwell: float = 0.0  # summed over the visits that have ended
    max_occupancy: int = 0

    @property
    def mean_dwell(self) -> float | None:
        return round(self.dwell / self.outward, 3) if self.outward else None

    def figures(self, shape: Shape) -> dict[str, Any]:
        if not isinstance(shape, Zone):
            return {"in": self.inward, "out": self.outward}
        dwell = {"mean_dwell": self.mean_dwell, "total_dwell": round(self.dwell, 3)}
        return {"entries": self.inward, "max_occupancy": self.max_occupancy, **dwell}


class Tallies:
    def __init__(self, shapes: Sequence[Shape]) -> None:
        self._shapes = shapes
        self._cells: dict[tuple[str, str | None], Tally] = defaultdict(Tally)  # by name and class; None is all classes

    def of(self, name: str) -> Tally:
        return self._cells[name, None]

    def add(self, event: Event) -> None:
        for tally in (self.of(event.name), self._cells[event.name, event.label]):
            if event.event in (IN, ENTER):
                tally.inward += 1
            else:
                tally.outward += 1
                tally.dwell += event.dwell or 0

    def occupy(self, name: str, labels: list[str]) -> None:
        """Take note of who is in a zone at one moment."""
        for label, number in [(None, len(labels)), *Counter(labels).items()]:
            tally = self._cells[name, label]
            tally.max_occupancy = max(tally.max_occupancy, number)

    def include(self, other: "Tallies") -> None:
        """Add another run's."""
        for key, theirs in other._cells.items():
            ours = self._cells[key]
            ours.inward, ours.outward = ours.inward + theirs.inward, ours.outward + theirs.outward
            ours.dwell, ours.max_occupancy = ours.dwell + theirs.dwell, max(ours.max_occupancy, theirs.max_occupancy)

    def figures(self, by_class: bool = False) -> dict[str, dict[str, dict[str, Any]]]:
        """What ``flowfuse count --json`` prints."""
        found: dict[str, dict[str, dict[str, Any]]] = {"lines": {}, "zones": {}}
        for shape in self._shapes:
            figures = found[f"{shape.kind}s"][shape.name] = self.of(shape.name).figures(shape)
            if by_class:
                labels = sorted(label for name, label in self._cells if name == shape.name and label is not None)
                figures["classes"] = {label: self._cells[shape.name, label].figures(shape) for label in labels}
        return found

    def rows(self, start: float, end: float, labels: Iterable[str]) -> Iterator[IntervalCount]:
        for shape in self._shapes:
            for label in labels:
                tally = self._cells[shape.name, label]
                visits = (tally.max_occupancy, tally.mean_dwell) if isinstance(shape, Zone) else (None, None)
                yield IntervalCount(start, end, shape.name, label, tally.inward, tally.outward, *visits)


class Intervals:
    """Tallies for each stretch of so many seconds, kept only until no event can fall in it any more."""

    def __init__(self, shapes: Sequence[Shape], seconds: float, start: float) -> None:
        self._seconds = seconds
        self._open: dict[int, Tallies] = defaultdict(lambda: Tallies(shapes))
        self._first = self.index(start)

    def index(self, time: float) -> int:
        return int(time // self._seconds)

    def at(self, time: float) -> Tallies:
        return self._open[max(self.index(time), self._first)]

    def close(self, time: float, labels: Iterable[str], is_end: bool = False) -> Iterator[IntervalCount]:
        """The rows of the intervals before ``time``, empty ones too, and at the end those of the last, short one."""
        while self._first < self.index(time) + is_end:
            start = self._first * self._seconds
            yield from self._open[self._first].rows(start, min(start + self._seconds, time), sorted(labels) or [""])
            del self._open[self._first]
            self._first += 1
