"""Visits that outlast their tracks. Nothing appears or vanishes in the middle of a zone, unless a track breaks.

For dwell time it hardly matters who is who, so a visit passes to a new track on less evidence than an id would.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from .passages import STAY_SECONDS, Change, Sighting, ZonePassage
from .records import LOST
from .shapes import Point, Zone

BREAK_SECONDS = 3.0  # the longest gap between two tracks of one visit


@dataclass
class _Visit:
    label: str  # a class is a vote that may change, but a visit keeps its first
    entry: Change
    is_pending: bool  # its track began inside, and may yet prove a flicker, or the rest of another
    inherited: float = 0.0  # seconds that it had lasted under earlier tracks


class Visitor:
    """A track, as the zones see it."""

    def __init__(self, track_id: int, start: Sighting, zones: Iterable[Zone]) -> None:
        self.id, self.label, self.start = track_id, "", start
        self.last, self.point, self.size = start.time, start.point, 0.0
        self.heading: Point = 0.0, 0.0  # its latest stride
        self.slack = 0.0  # how far it can move before any passage can change
        self.zones = {zone.name: ZonePassage(zone) for zone in zones}
        self.visits: dict[str, _Visit] = {}  # by the zone's name


class Visits:
    """Passes on the changes at zones, to ``emit`` with the visitor, the visit's class and the zone's name."""

    def __init__(self, visitors: Mapping[int, Visitor], emit: Callable[[Visitor, str, str, Change], None]) -> None:
        self._visitors, self._emit = visitors, emit
        self._pending: dict[int, Visitor] = {}
        self.scene_start = -math.inf

    def take(self, visitor: Visitor, zone: str, change: Change, time: float) -> None:
        """``time`` is that of the last whole frame."""
        if change.dwell is None:
            is_pending = change.at.time == visitor.start.time > self.scene_start
            visitor.visits[zone] = _Visit(visitor.label, change, is_pending)
            if is_pending:
                self._pending[visitor.id] = visitor
            else:
                self._emit(visitor, visitor.label, zone, change)
            return
        visit = visitor.visits[zone]
        if visit.is_pending and not (change.event == LOST and visitor.last < time):
            self._confirm(visitor, zone, self._missing(time))
        if not visit.is_pending:
            self._emit(visitor, visit.label, zone, change._replace(dwell=change.dwell + visit.inherited))
        del visitor.visits[zone]
        if not visitor.visits:
            self._pending.pop(visitor.id, None)

    def review(self, time: float) -> None:
        """Confirm the visits of those that have stayed too long, or moved too far, for a flicker."""
        due = [
            each
            for each in self._pending.values()
            if each.last - each.start.time >= STAY_SECONDS or math.dist(each.point, each.start.point) > each.size
        ]
        missing = self._missing(time) if due else []
        for visitor in due:
            del self._pending[visitor.id]
            for zone, visit in visitor.visits.items():
                if visit.is_pending:
                    self._confirm(visitor, zone, missing)

    def _missing(self, time: float) -> list[Visitor]:
        since = time - BREAK_SECONDS - STAY_SECONDS
        return [each for each in self._visitors.values() if since <= each.last < time and each.visits]

    def _confirm(self, visitor: Visitor, zone: str, missing: list[Visitor]) -> None:
        """A pending visit goes on from that of the nearest who could be the same, or else it is a new one."""
        visit, earlier = visitor.visits[zone], [each for each in missing if _may_continue(each, visitor, zone)]
        visit.is_pending = False
        if not earlier:
            self._emit(visitor, visit.label, zone, visit.entry)
            return
        nearest = min(earlier, key=lambda each: math.dist(each.point, visitor.start.point))
        theirs = nearest.visits.pop(zone)
        visit.inherited = theirs.inherited + visit.entry.at.time - theirs.entry.at.time
        nearest.zones[zone].reset()  # if it turns up again, it enters anew
        nearest.slack = 0.0


def _may_continue(missing: Visitor, newcomer: Visitor, zone: str) -> bool:
    theirs, gap = missing.visits.get(zone), newcomer.start.time - missing.last
    return (
        theirs is not None
        and not theirs.is_pending
        and theirs.label == newcomer.visits[zone].label
        and -STAY_SECONDS <= gap <= BREAK_SECONDS
        and math.dist(missing.point, newcomer.start.point) < missing.size * (1 + abs(gap))
        # At a door, one leaves where the next comes in, but they go opposite ways.
        and math.sumprod(missing.heading, newcomer.heading) >= 0
    )
