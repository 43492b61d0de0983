"""What a report shows of a run, in memory that stays bounded however long the run is."""

import random
from collections import Counter, defaultdict
from itertools import chain, count

from .records import Event
from .shapes import Point

MAX_PATHS = 400
MAX_CELLS = 30_000
MAX_BINS = 40
_BIN_SECONDS = (1, 2, 10, 30, 60, 300, 900, 1800, 3600, 10_800, 21_600)  # then days; each divides the next


class Overview:
    def __init__(self) -> None:
        self.paths: list[tuple[int, list[Point]]] = []  # an even sample of the tracks: id and points
        self.labels: Counter[str] = Counter()  # of all the tracks
        self.heat: dict[tuple[int, int], float] = defaultdict(float)  # seconds spent in each cell
        self.cell = 2  # pixels
        self.bins: Counter[tuple[int, str, str]] = Counter()  # events by bin of time, name and kind
        self.bin_seconds, self.start, self.end = 1, 0.0, 0.0
        self.dwells: dict[str, Counter[float]] = defaultdict(Counter)  # by zone, to three digits
        self._widths, self._random = chain(_BIN_SECONDS, (86_400 << n for n in count())), random.Random(0)

    def span(self, start: float, end: float) -> None:
        """Widen the bins until a few dozen cover the run."""
        self.start, self.end = start, end
        while end - start > MAX_BINS * self.bin_seconds:
            wider, bins = next(self._widths), self.bins
            self.bins = Counter()
            for (index, name, kind), number in bins.items():
                self.bins[index * self.bin_seconds // wider, name, kind] += number
            self.bin_seconds = wider

    def add_event(self, event: Event) -> None:
        self.bins[int(event.time // self.bin_seconds), event.name, event.event] += 1
        if event.dwell is not None:
            self.dwells[event.name][float(f"{event.dwell:.3g}")] += 1

    def add_stay(self, point: Point, seconds: float) -> None:
        self.heat[int(point[0] // self.cell), int(point[1] // self.cell)] += seconds
        while len(self.heat) > MAX_CELLS:
            heat, self.heat, self.cell = self.heat, defaultdict(float), 2 * self.cell
            for (column, row), spent in heat.items():
                self.heat[column // 2, row // 2] += spent

    def add_track(self, track_id: int, label: str, points: list[Point]) -> None:
        self.labels[label] += 1
        if len(self.paths) < MAX_PATHS:
            self.paths.append((track_id, points))
        elif (slot := self._random.randrange(self.labels.total())) < MAX_PATHS:  # reservoir sampling
            self.paths[slot] = track_id, points
