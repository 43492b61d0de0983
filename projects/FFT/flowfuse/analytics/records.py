"""What a counter gives out. Times are in seconds, and places in pixels."""

from typing import NamedTuple

IN, OUT = "in", "out"
ENTER, EXIT, LOST = "enter", "exit", "lost"  # lost: the track ended inside the zone


class Event(NamedTuple):
    """A line was crossed, or a visit to a zone began or ended."""

    time: float
    name: str  # of the line or the zone
    event: str
    id: int
    label: str
    x: float
    y: float
    dwell: float | None = None  # at the end of a visit


class IntervalCount(NamedTuple):
    """What one class did at one line or zone. For a zone, ``inward`` and ``outward`` are visits begun and ended."""

    start: float
    end: float
    name: str
    label: str
    inward: int
    outward: int
    max_occupancy: int | None
    mean_dwell: float | None


class TrackSummary(NamedTuple):
    """A finished track. Its speed is the mean over its life."""

    id: int
    label: str
    first_time: float
    last_time: float
    length_px: float
    speed_px_s: float | None
    length_m: float | None
    speed_km_h: float | None


Record = Event | IntervalCount | TrackSummary
