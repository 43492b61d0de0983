"""From tracks to answers: crossings of lines, visits to zones, and a summary of each track."""

from .counter import TrackCounter
from .ground import Ground
from .records import Event, IntervalCount, TrackSummary
from .shapes import Line, Zone

__all__ = ["Event", "Ground", "IntervalCount", "Line", "TrackCounter", "TrackSummary", "Zone"]
