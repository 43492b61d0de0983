"""``TrackCounter``: each frame's tracks in; events, intervals and finished tracks out."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

from ..errors import InputError
from ..structures import Tracks
from .ground import Ground
from .overview import Overview
from .passages import Change, LinePassage, Sighting, ZonePassage
from .paths import STRIDE, Path
from .records import Event, Record, TrackSummary
from .shapes import Line, Shape, Zone, check_shapes
from .tallies import Intervals, Tallies
from .visits import Visitor, Visits

LINGER_SECONDS = 10.0  # how far an event is dated back at most, so that an object parked on a line holds no interval up


class _Track(Visitor):
    def __init__(self, track_id: int, start: Sighting, counter: "TrackCounter") -> None:
        super().__init__(track_id, start, counter.zones)
        self.anchor = start.point  # from which its slack counts
        self.path, self.stay = Path(start.point, counter.ground), 0.0  # seconds in view since the path's end
        self.passages: list[LinePassage | ZonePassage] = [*map(LinePassage, counter.lines), *self.zones.values()]
        self.inside = [False] * len(self.zones)


class TrackCounter:
    """Counts one video's tracks, a frame at a time. An object is the middle of its box's bottom edge.

    ``interval`` is the length of an ``IntervalCount`` in seconds, or None for none. ``margin`` is how far past an edge
    an object must get, as a share of its box's size. A track ends once it has been unseen for ``forget`` seconds.
    """

    def __init__(
        self,
        shapes: Iterable[Shape] = (),
        ground: Ground | None = None,
        *,
        interval: float | None = 60,
        margin: float = 0.25,
        forget: float = 60,
        overview: Overview | None = None,
    ) -> None:
        shapes = list(shapes)
        check_shapes(shapes)
        for name, value, least in (("interval", interval, 1), ("margin", margin, 0), ("forget", forget, 0)):
            if value is not None and not least <= value < math.inf:
                raise InputError(f"{name} must be {least} or more, not {value:g}")
        self.lines = [shape for shape in shapes if isinstance(shape, Line)]
        self.zones = [shape for shape in shapes if isinstance(shape, Zone)]
        self.shapes, self.ground, self._overview = [*self.lines, *self.zones], ground, overview
        self._interval, self._margin, self._forget = interval, margin, forget
        self.tallies = Tallies(self.shapes)
        self.occupancy = {zone.name: 0 for zone in self.zones}  # in the latest frame
        self._tracks: dict[int, _Track] = {}
        self._visits = Visits(self._tracks, self._emit)
        self._labels: set[str] = set()
        self._intervals: Intervals | None = None
        self._records: list[Record] = []
        self._start: float | None = None
        self._time, self._scene, self._next_sweep = -math.inf, 0, -math.inf
        self._roll: object = None  # who was in view when the zones' occupants were last counted

    def update(self, tracks: Tracks, labels: Sequence[str] | None = None) -> list[Record]:
        """Take the next frame, and give what has become certain. ``labels`` replace the tracks' own."""
        time, ids = float(tracks.time), tracks.ids.tolist()
        labels = list(tracks.labels if labels is None else labels)
        if not (self._time <= time and math.isfinite(time)):
            raise InputError(f"a frame at {time:g} s follows one at {self._time:g} s; each video needs its own counter")
        if len(labels) != len(ids):
            raise InputError(f"labels: expected one for each of {len(ids)} tracks, but got {len(labels)}")
        if self._start is None:
            self._start = self._time = self._visits.scene_start = time
            self._intervals = Intervals(self.shapes, self._interval, time) if self._interval else None
        if tracks.scene != self._scene:
            self._end_tracks(math.inf)
            self._scene, self._visits.scene_start = tracks.scene, time
        self._follow(time, ids, tracks.boxes.tolist(), labels, tracks.image_size[0])
        self._time = time
        if self.zones:
            self._visits.review(time)
            self._count_occupants(ids, labels)
        if time >= self._next_sweep:
            self._sweep()
        return self._take_records()

    def finish(self) -> list[Record]:
        """End every track, and give the last records."""
        self._end_tracks(math.inf)
        if self._intervals:
            self._records += self._intervals.close(self._time, self._labels, is_end=True)
        if self._overview and self._start is not None:
            self._overview.span(self._start, self._time)
        return self._take_records()

    def totals(self, by_class: bool = False) -> dict[str, dict[str, dict[str, Any]]]:
        """The figures so far, as ``flowfuse count --json`` prints them."""
        return self.tallies.figures(by_class)

    def _take_records(self) -> list[Record]:
        records, self._records = self._records, []
        return records

    def _follow(
        self, time: float, ids: list[int], boxes: list[list[float]], labels: Sequence[str], height: int
    ) -> None:
        """Move the tracks, which is all that most cost. For a frame's worth, a loop is faster than NumPy's calls."""
        seconds, dist = time - self._time, math.dist
        floor = height - 1 if height else math.inf  # or a box that the frame cuts would slip round a line's end
        for track_id, (left, top, right, bottom), label in zip(ids, boxes, labels, strict=True):
            point, size = ((left + right) / 2, min(bottom, floor)), abs((right - left) * (bottom - top)) ** 0.5
            if not size < math.inf:
                continue
            track = self._tracks.get(track_id)
            if track is None:
                track = self._tracks[track_id] = _Track(track_id, Sighting(time, point), self)
            track.label = label
            if dist(point, track.anchor) >= track.slack:
                self._pass_edges(track, Sighting(time, point), self._margin * size)
            track.last, track.point, track.size = time, point, size
            track.stay += seconds
            if dist(point, track.path.end) > STRIDE * size:
                self._stride(track)
        self._labels.update(labels)

    def _stride(self, track: _Track) -> None:
        if self._overview:
            self._overview.add_stay(track.path.end, track.stay)
        track.stay, track.heading = 0.0, (track.point[0] - track.path.end[0], track.point[1] - track.path.end[1])
        track.path.extend(track.point)

    def _pass_edges(self, track: _Track, now: Sighting, margin: float) -> None:
        moved, before = math.dist(now.point, track.anchor), Sighting(track.last, track.point)
        track.anchor, track.slack = now.point, math.inf
        for passage in track.passages:
            passage.slack -= moved
            if passage.slack <= 0 and (change := passage.move(before, now, margin)):
                self._take(track, passage, change)
            track.slack = min(track.slack, passage.slack)
        if (inside := [zone.is_inside for zone in track.zones.values()]) != track.inside:
            track.inside, self._roll = inside, None

    def _take(self, track: _Track, passage: LinePassage | ZonePassage, change: Change) -> None:
        if isinstance(passage, ZonePassage):
            self._visits.take(track, passage.shape.name, change, self._time)
        else:
            self._emit(track, track.label, passage.shape.name, change)

    def _emit(self, track: Visitor, label: str, name: str, change: Change) -> None:
        time = max(change.at.time, track.last - LINGER_SECONDS)
        event = Event(time, name, change.event, track.id, label, *change.at.point, change.dwell)
        self._records.append(event)
        for tallies in self._tallies_at(time):
            tallies.add(event)
        if self._overview:
            self._overview.add_event(event)

    def _tallies_at(self, time: float) -> list[Tallies]:
        return [self.tallies, self._intervals.at(time)] if self._intervals else [self.tallies]

    def _count_occupants(self, ids: list[int], labels: Sequence[str]) -> None:
        roll = ids, labels, self._intervals and self._intervals.index(self._time)
        if roll == self._roll:
            return
        self._roll, in_view = roll, list(filter(None, map(self._tracks.get, ids)))
        for index, zone in enumerate(self.zones):
            inside = [track.label for track in in_view if track.inside[index]]
            self.occupancy[zone.name] = len(inside)
            for tallies in self._tallies_at(self._time):
                tallies.occupy(zone.name, inside)

    def _sweep(self) -> None:
        """Forget the tracks that won't come back, and close the intervals that the others can't add to."""
        self._end_tracks(self._time - self._forget)
        oldest = min((track.last for track in self._tracks.values()), default=self._time)
        self._next_sweep = min(oldest + self._forget, self._time + min(self._forget, 1))
        if self._intervals:
            self._records += self._intervals.close(oldest - LINGER_SECONDS, self._labels)
        if self._overview:
            self._overview.span(self._start or 0, self._time)

    def _end_tracks(self, unseen_since: float) -> None:
        for track in [track for track in self._tracks.values() if track.last < unseen_since]:
            del self._tracks[track.id]
            for passage in track.passages:
                for change in passage.end(Sighting(track.last, track.point)):
                    self._take(track, passage, change)
            self._stride(track)
            self._records.append(self._summary(track))
            if self._overview:
                self._overview.add_track(track.id, track.label, [*track.path.points, track.point])

    def _summary(self, track: _Track) -> TrackSummary:
        seconds, pixels, metres = track.last - track.start.time, track.path.pixels, track.path.metres
        speed, km_h = (pixels / seconds, 3.6 * metres / seconds) if seconds else (None, None)
        on_ground = (metres, km_h) if self.ground else (None, None)
        return TrackSummary(track.id, track.label, track.start.time, track.last, pixels, speed, *on_ground)
