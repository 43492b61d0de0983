"""Batch mode: with the whole video known, link tracks across gaps, drop false ones, fill and smooth the rest."""

from dataclasses import dataclass, replace

import numpy as np
from fvcore.common.config import CfgNode
from scipy.signal import savgol_filter

from ..structures import Tracks, group_rows
from .columns import Columns, from_state, to_state, units

END_SECONDS = 1.0  # how much of a track's end gives its velocity
LINK_GATE = 5.0
LINK_APPEARANCE = 15.0
SIZE_SMOOTHING = 6.0  # sizes change more slowly than positions
SURE_SCORE = 0.9
END_SCORE = 0.5  # a track is trimmed to begin and end with a box this sure
POOR_SHARE = 0.6  # of its track's usual score: a box under it is interpolated, as it often spans two people


@dataclass
class _Rows(Columns):
    """Boxes of one track, or of all."""

    frames: np.ndarray
    ids: np.ndarray
    states: np.ndarray
    scores: np.ndarray
    classes: np.ndarray
    detection_index: np.ndarray


def link_offline(history: list[Tracks], settings: CfgNode) -> list[Tracks]:
    """The final tracks for each frame, from all that a predictor with ``FFT.OFFLINE.ENABLED`` returned."""
    if not any(history):
        return history
    times, scenes = np.array([t.time for t in history]), np.array([t.scene for t in history])
    rows = _Rows(
        np.repeat(np.arange(len(history)), [len(tracks) for tracks in history]),
        np.concatenate([tracks.ids for tracks in history]),
        to_state(np.concatenate([tracks.boxes for tracks in history])),
        *(np.concatenate([getattr(t, name) for t in history]) for name in ("scores", "classes", "detection_index")),
    )
    looks = {
        int(id_): look
        for t in history
        if t.appearance is not None
        for id_, look in zip(t.ids, t.appearance, strict=True)
    }
    pieces = (rows[group] for group in group_rows(rows.ids).values())
    real = [piece for piece in pieces if _is_real(piece, times, settings.MIN_SECONDS)]
    finished = [_finish(track, times, settings) for track in _link(real, looks, times, scenes, settings.LINK_SECONDS)]
    for id_, track in enumerate(finished, 1):
        track.ids[:] = id_
    no_rows = np.empty(0, int)
    rows = _Rows.concatenate([rows[no_rows], *finished])
    by_frame = group_rows(rows.frames)
    parts = [rows[by_frame.get(frame, no_rows)] for frame in range(len(history))]
    return [
        replace(
            tracks,
            ids=p.ids,
            boxes=from_state(p.states),
            scores=p.scores,
            classes=p.classes,
            detection_index=p.detection_index,
            appearance=None,
        )
        for tracks, p in zip(history, parts, strict=True)
    ]


def _is_real(piece: _Rows, times: np.ndarray, min_seconds: float) -> bool:
    """The weaker its detections, the longer a track must last. One cut short by the video's ends is excused."""
    frame_seconds = (times[-1] - times[0]) / max(len(times) - 1, 1)
    doubt = 1 + 10 * max(SURE_SCORE - piece.scores.mean(), 0)
    at_an_end = piece.frames[0] == 0 or piece.frames[-1] == len(times) - 1
    return bool(len(piece) * frame_seconds >= min_seconds * doubt or (at_an_end and doubt < 3))


def _end(piece: _Rows, times: np.ndarray, last: bool) -> tuple[np.ndarray, np.ndarray]:
    """A track's state and velocity at one of its ends."""
    offsets = times[piece.frames] - times[piece.frames[-1 if last else 0]]
    near = abs(offsets) <= END_SECONDS
    design = np.column_stack([np.ones(near.sum()), offsets[near]])
    state, velocity = np.linalg.solve(design.T @ design + np.diag([0, 0.05]), design.T @ piece.states[near])
    return state, velocity * (1, 1, 0, 0)


def _link(
    pieces: list[_Rows], looks: dict[int, np.ndarray], times: np.ndarray, scenes: np.ndarray, max_gap: float
) -> list[_Rows]:
    """Join pieces whose motion and colours meet across a gap, the best pairs first."""
    if not pieces:
        return []
    first_frames = np.array([piece.frames[0] for piece in pieces])  # ascending, as ids are
    states, velocities = np.array([_end(piece, times, last=False) for piece in pieces]).transpose(1, 0, 2)
    colours = np.array([looks.get(piece.ids[0], [1.0]) for piece in pieces], np.float32)
    classes, start_times, links = np.array([piece.classes[-1] for piece in pieces]), times[first_frames], []
    for index, piece in enumerate(pieces):
        end = piece.frames[-1]
        later = np.arange(
            np.searchsorted(first_frames, end, "right"), np.searchsorted(start_times, times[end] + max_gap, "right")
        )
        later = later[(scenes[first_frames[later]] == scenes[end]) & (classes[later] == classes[index])]
        (state, velocity), gaps = _end(piece, times, last=True), (start_times[later] - times[end])[:, None]
        errors = (states[later] - state - (velocity + velocities[later]) / 2 * gaps) / units(state[None])
        spreads = np.array([0.15, 0.1, 0.3, 0.15]) + np.array([0.2, 0.08, 0.05, 0.05]) * gaps
        costs = ((errors / spreads) ** 2).sum(axis=1) / 2 + LINK_APPEARANCE * (1 - colours[later] @ colours[index])
        costs += np.log1p(gaps[:, 0])
        links += [(cost, index, other) for cost, other in zip(costs, later, strict=True) if cost < LINK_GATE]
    following: dict[int, int] = {}
    continuations: set[int] = set()
    for _, index, other in sorted(links):
        if index not in following and other not in continuations:
            following[index] = other
            continuations.add(other)
    chains = [[index] for index in range(len(pieces)) if index not in continuations]
    for chain in chains:
        while chain[-1] in following:
            chain.append(following[chain[-1]])
    return [_Rows.concatenate([pieces[index] for index in chain]) for chain in chains]


def _finish(track: _Rows, times: np.ndarray, settings: CfgNode) -> _Rows:
    """Trim, interpolate short gaps and poor boxes, smooth, and give every box the track's final class."""
    usual = np.median(track.scores)
    (sure,) = np.nonzero(track.scores >= min(END_SCORE, usual))
    track = track[np.arange(sure[0], sure[-1] + 1)]
    sound = track.scores >= POOR_SHARE * usual
    sound[[0, -1]] = True
    frames = np.arange(track.frames[0], track.frames[-1] + 1)
    before = np.searchsorted(track.frames, frames, "right") - 1
    filled, is_gap = track[before], track.frames[before] != frames
    gaps = np.diff(times[track.frames], append=0)[before]
    clock = times[frames] + 1e-9 * (frames - frames[0])  # two frames may share a timestamp
    states = np.column_stack([np.interp(clock, clock[~is_gap][sound], column) for column in track.states[sound].T])
    frame_seconds = max((clock[-1] - clock[0]) / max(len(frames) - 1, 1), 1e-6)
    for columns, reach in ((slice(0, 2), 1.0), (slice(2, 4), SIZE_SMOOTHING)):
        half = min(round(2 * settings.SMOOTH_SECONDS * reach / frame_seconds), (len(frames) - 1) // 2)
        if half > 1:
            states[:, columns] = savgol_filter(states[:, columns], 2 * half + 1, 2, axis=0)
    filled.frames, filled.states, filled.classes[:] = frames, states, track.classes[-1]
    filled.scores[is_gap] /= 2
    filled.detection_index[is_gap] = -1
    return filled[~is_gap | (gaps <= settings.FILL_SECONDS)]
