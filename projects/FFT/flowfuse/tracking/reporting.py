"""Which tracks are reported, and which keep their ids.

A detector may box a part of an object too, such as a torso, and score it as high as the whole. The Associator sees each
track alone and can't always tell, so a track has to earn its standing by being reported for a second.
"""

import numpy as np
from fvcore.common.config import CfgNode

from .. import boxes as geometry
from .motion import RECENT_SECONDS
from .overlaps import Overlaps
from .scores import NEARLY_ALL
from .table import TrackTable


def in_view(tracks: TrackTable, settings: CfgNode) -> np.ndarray:
    """Whether each track, tentative or not, is likely enough to be on an object of its own."""
    is_fresh = (tracks.time_since_update <= settings.COAST_SECONDS) | (tracks.misses == 0)
    shown = is_fresh & (tracks.scores >= settings.THRESH_SCORE)
    is_doubtful = shown & (tracks.time_reported < RECENT_SECONDS) & (tracks.lifetime_means[:, 0] < NEARLY_ALL)
    if is_doubtful.any():
        (rows,) = shown.nonzero()
        inside = rows[_inside_seniors(tracks.boxes[rows], tracks.classes[rows], tracks.time_reported[rows])]
        shown[inside] = ~is_doubtful[inside]
    return shown


def _inside_seniors(boxes: np.ndarray, classes: np.ndarray, seniority: np.ndarray) -> np.ndarray:
    """The rows of the boxes that lie within a more senior one of their class."""
    pairs = Overlaps.of(boxes, classes)
    own, other = boxes[pairs.rows], boxes[pairs.others]
    is_inside = geometry.intersection(own, other) > NEARLY_ALL * geometry.areas(own)
    return pairs.rows[is_inside & (seniority[pairs.others] > seniority[pairs.rows])]


def record(tracks: TrackTable, reported: np.ndarray, seconds: float, lifetime: float) -> None:
    """Count a frame. A track that only flickered soon turns tentative again, or its id would hop between objects."""
    tracks.time_reported += seconds * reported
    tracks.time_since_report = (tracks.time_since_report + seconds) * ~reported
    earned = np.maximum(lifetime * tracks.time_reported / RECENT_SECONDS, RECENT_SECONDS)
    tracks.ids[tracks.time_since_report > earned] = 0
