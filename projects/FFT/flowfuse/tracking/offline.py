"""Batch mode. With the whole video known: drop false tracks, fill the gaps of the rest, and smooth their boxes."""

from dataclasses import dataclass, replace

import numpy as np
from fvcore.common.config import CfgNode

from .. import boxes as geometry
from ..structures import MEASUREMENT, Tracks, group_rows
from .columns import Columns
from .motion import RECENT_SECONDS
from .scores import LIKELY
from .smoothing import gap_deviation, smooth, velocities

MAX_DEVIATION = 0.25  # in box sizes; a box that is filled in further off than this would miss its object
_REPORTED = ("velocities", "ids", "boxes", "scores", "classes", "detection_index")


@dataclass
class _Rows(Columns):
    """Boxes of one track, or of all."""

    frames: np.ndarray
    measurements: np.ndarray
    velocities: np.ndarray
    ids: np.ndarray
    boxes: np.ndarray
    scores: np.ndarray
    classes: np.ndarray
    detection_index: np.ndarray


def link_offline(history: list[Tracks], settings: CfgNode) -> list[Tracks]:
    """The final tracks for each frame, from all that a predictor with ``FFT.OFFLINE.ENABLED`` returned."""
    if not any(history):
        return history
    # Two frames may share a timestamp.
    times = np.cumsum(np.maximum(np.diff([each.time for each in history], prepend=history[0].time), 1e-3))
    cameras = np.array([np.eye(2, 3) if each.camera is None else each.camera for each in history])
    rows = _Rows(
        np.repeat(np.arange(len(history)), list(map(len, history))),
        np.concatenate(list(map(_measurements, history))),
        np.zeros((sum(map(len, history)), 2)),
        *(np.concatenate([getattr(each, name) for each in history]) for name in _REPORTED[1:]),
    )
    tracks = (rows[group] for group in group_rows(rows.ids).values())
    finished = [_finish(each, times, cameras, settings) for each in tracks if _is_real(each, times, settings)]
    for number, track in enumerate(filter(len, finished), 1):
        track.ids[:] = number
    none = np.empty(0, int)
    rows = _Rows.concatenate([rows[none], *finished])
    by_frame = group_rows(rows.frames)
    return [
        replace(
            each, measurements=None, camera=None, **{n: getattr(rows, n)[by_frame.get(frame, none)] for n in _REPORTED}
        )
        for frame, each in enumerate(history)
    ]


def _measurements(tracks: Tracks) -> np.ndarray:
    """The paper's tracker reports none, as its boxes are its measurements."""
    if tracks.measurements is not None:
        return tracks.measurements
    plain = np.zeros(len(tracks), MEASUREMENT)
    plain["state"], plain["is_measured"], plain["is_confirmed"] = geometry.to_state(tracks.boxes), True, True
    return plain


def _is_real(track: _Rows, times: np.ndarray, settings: CfgNode) -> bool:
    seen = track.measurements["is_measured"]
    if not (track.measurements["is_confirmed"] & seen).any():
        return False
    first, last = track.frames[seen][[0, -1]]
    is_cut_short = first == 0 or last == len(times) - 1
    is_brief = times[last] - times[first] < settings.MIN_SECONDS and not is_cut_short
    return bool(np.quantile(track.scores[seen], 0 if is_brief else 2 / 3) >= settings.MIN_SCORE)


def _finish(track: _Rows, times: np.ndarray, cameras: np.ndarray, settings: CfgNode) -> _Rows:
    """A row for each frame in which the object was likely in view, with its smoothed box and its final class."""
    frames, at = np.arange(track.frames[0], track.frames[-1] + 1), track.frames - track.frames[0]
    times, seen = times[frames], track.measurements["is_measured"]
    filled = track[track.frames.searchsorted(frames, "right") - 1]
    is_absent = filled.frames != frames
    filled.frames, filled.classes[:], filled.detection_index[is_absent] = frames, track.classes[-1], -1

    # A box is as likely as its track's next ones, which gives a track its tentative start back.
    known, totals = times[at[seen]], np.cumulative_sum(track.scores[seen], dtype=float, include_initial=True)
    first, last = known.searchsorted(times), known.searchsorted(times + RECENT_SECONDS, "right")
    hindsight = np.maximum(filled.scores, (totals[last] - totals[first]) / np.maximum(last - first, 1))
    is_there = ~is_absent & (filled.measurements["is_measured"] | ~filled.measurements["is_missed"])
    kept = is_there & (hindsight >= LIKELY)
    filtered = geometry.to_state(track.boxes[seen])
    states, agility = smooth(
        times, at[seen], track.measurements[seen], filtered, cameras[frames], settings.SMOOTH_SECONDS
    )

    # The likelier the online tracker found the object to be in view, the less sure its path through a gap need be.
    anchors = kept.nonzero()[0]
    for gap in np.flatnonzero(np.diff(anchors) > 1):
        start, end = anchors[gap], anchors[gap + 1]
        seconds, allowed = times[end] - times[start], MAX_DEVIATION * filled.scores[start + 1 : end].max()
        kept[start + 1 : end] = (
            seconds <= settings.FILL_SECONDS and gap_deviation(agility[start:end], seconds) < allowed
        )

    between = (times >= known[0]) & (times <= known[-1])
    filled.boxes[between], filled.scores = geometry.from_state(states[between]), hindsight
    if len(frames) > 1:
        filled.velocities = velocities(times, states, cameras[frames], settings.SMOOTH_SECONDS)
    return filled[kept]
