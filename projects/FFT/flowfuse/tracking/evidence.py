"""How sure the tracker is that each track follows something real, and so which tracks it reports."""

import numpy as np

from .. import boxes as geometry
from .columns import Candidates, TrackTable, units

INDEPENDENT_SECONDS = 0.15  # detections closer in time than this repeat each other's mistakes
MAX_EVIDENCE = 6.0
LIKELY = 1.0  # the evidence from which a track is reported with only a weak box, or none
HIT = 3.0  # for a box of score 1; one of 0.5 adds nothing
CROWDED = 3.0  # against a box wholly inside a surer one, which is often a part of that object
MISS = 2.5
HIDDEN_EXCUSE = 0.7  # the part of a miss that is forgiven behind another track
COAST_SPREAD = 0.16  # in heights: a lost track vaguer than this isn't reported
TWIN_IOU = 0.8  # nor is one that another track's box covers this exactly
DOUBT = 0.95  # the share of a box's score that the refiner's doubt can take
HEED_SECONDS = 1.2  # of doubted boxes, after which a track takes its detector's word
HEED_REGAINED = 0.7  # times as fast, while it isn't doubted


def doubted_scores(found: Candidates, heed: np.ndarray | float = 1.0) -> np.ndarray:
    return found.scores * (1 - DOUBT * found.doubts * heed)


def heed_doubts(tracks: TrackTable, rows: np.ndarray, found: Candidates, seconds: float) -> np.ndarray:
    """The scores of the boxes that these tracks take, less the refiner's doubts.

    A track that is doubted again and again stops heeding: it follows something that the refiner doesn't know.
    """
    heed = tracks.heed[rows]
    tracks.heed[rows] = (heed + np.where(found.doubts > 0, -1, HEED_REGAINED) * seconds / HEED_SECONDS).clip(0, 1)
    return doubted_scores(found, heed)


def weigh_frame(tracks: TrackTable, seconds: float) -> None:
    """Add this frame's hits and misses to ``tracks.evidence``."""
    boxes, seen, rank = tracks.boxes, tracks.ages == 0, tracks.scores + (tracks.ids > 0)
    covered = geometry.intersection(boxes[:, None], boxes[seen]) / geometry.areas(boxes)[:, None]
    crowded = (covered * (rank[seen] > rank[:, None])).max(axis=1, initial=0)
    hidden = (covered * (boxes[seen, 3] > boxes[:, 3:])).max(axis=1, initial=0)
    change = np.where(seen, HIT * (2 * tracks.scores - 1) - CROWDED * crowded**2, MISS * (HIDDEN_EXCUSE * hidden - 1))
    weight = np.where(seen & (tracks.hits == 1), 1, min(seconds / INDEPENDENT_SECONDS, 2))
    tracks.evidence = (tracks.evidence + weight * change).clip(0, MAX_EVIDENCE)


def worth_reporting(tracks: TrackTable, size: tuple[int, int], min_score: float, coast_seconds: float) -> np.ndarray:
    boxes, seen, likely = tracks.boxes, tracks.ages == 0, tracks.evidence >= LIKELY
    inside = geometry.inside_shares(boxes, size)
    shown = seen & (inside > 0) & (likely | (tracks.scores >= min_score))
    coasting = ~seen & likely & (tracks.unseen <= coast_seconds) & (inside > 0.9)
    if coast_seconds and coasting.any():
        coasting &= tracks.variance[:, 0] < (COAST_SPREAD * units(tracks.mean)[:, 0]) ** 2
        shown[coasting] = geometry.pairwise_iou(boxes[coasting], boxes[seen]).max(axis=1, initial=0) < TWIN_IOU
    return shown
