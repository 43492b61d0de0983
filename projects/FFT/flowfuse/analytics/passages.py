"""One track at one line or zone. A crossing is pending until the object is a margin clear of the edge.

A passage's ``slack`` is how far the object can move before the passage has to be told.
"""

from typing import NamedTuple

from .records import ENTER, EXIT, IN, LOST, OUT
from .shapes import Line, Point, Shape, Zone

STAY_SECONDS = 1.0  # just inside a zone's edge, which is an entry too


class Sighting(NamedTuple):
    time: float
    point: Point


class Change(NamedTuple):
    event: str
    at: Sighting
    dwell: float | None = None


def _crossing(shape: Shape, before: Sighting, now: Sighting) -> Sighting | None:
    """Where and when a straight step, at an even speed, meets the shape's edge."""
    share = shape.meeting(before.point, now.point)
    if share is None:
        return None
    time, x, y = (
        a + share * (b - a) for a, b in zip((before.time, *before.point), (now.time, *now.point), strict=True)
    )
    return Sighting(time, (x, y))


def _sign(value: float) -> int:
    return (value > 0) - (value < 0)


class LinePassage:
    def __init__(self, line: Line) -> None:
        self.shape, self.slack, self._side = line, 0.0, 0
        self._net = 0  # crossings in, less crossings out, since the last one that was counted
        self.pending: Sighting | None = None

    def move(self, before: Sighting, now: Sighting, margin: float) -> Change | None:
        # A point exactly on the line is still on the side that it came from.
        offset, was = self.shape.offset(now.point), _sign(self.shape.offset(before.point)) or self._side
        self._side = _sign(offset) or was
        if self._side == -was != 0 and (crossing := _crossing(self.shape, before, now)):
            self._net += self._side
            self.pending = crossing if self._net else None
        change = self._settle() if abs(offset) >= margin else None
        self.slack = min(abs(offset), margin - abs(offset)) if self.pending else abs(offset)
        return change

    def end(self, last: Sighting) -> list[Change]:
        return [change] if (change := self._settle()) else []

    def _settle(self) -> Change | None:
        change = self.pending and Change(IN if self._net > 0 else OUT, self.pending)
        self._net, self.pending = 0, None
        return change


class ZonePassage:
    def __init__(self, zone: Zone) -> None:
        self.shape = zone
        self.reset()

    def reset(self) -> None:
        self.slack, self.is_inside = 0.0, False
        self._entered: float | None = None  # when the visit began
        self.pending: Sighting | None = None

    def move(self, before: Sighting, now: Sighting, margin: float) -> Change | None:
        is_inside, distance = self.shape.locate(now.point)
        if is_inside != self.is_inside:
            is_back = self.pending is not None
            self.is_inside = is_inside
            self.pending = (
                None if is_back else (before.point != now.point and _crossing(self.shape, before, now)) or now
            )
        has_stayed = self.pending is not None and now.time - self.pending.time >= STAY_SECONDS
        has_entered = is_inside and (has_stayed or distance >= self.shape.depth)
        change = self._settle() if has_entered or distance >= margin else None
        self.slack = distance if not self.pending else 0 if is_inside else min(distance, margin - distance)
        return change

    def end(self, last: Sighting) -> list[Change]:
        changes = [change] if (change := self._settle()) else []
        if self._entered is not None:
            changes.append(Change(LOST, last, last.time - self._entered))
        return changes

    def _settle(self) -> Change | None:
        at, self.pending = self.pending, None
        if at is None:
            return None
        if self._entered is None:
            self._entered = at.time
            return Change(ENTER, at)
        dwell, self._entered = at.time - self._entered, None
        return Change(EXIT, at, dwell)
