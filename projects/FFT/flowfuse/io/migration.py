"""Saved state of format 3, from flowfuse 0.3.0, in today's format."""

from typing import Any

import numpy as np
import yaml

from .. import boxes as geometry
from ..config import selects_paper
from ..tracking import motion
from ..tracking.history import Stream
from ..tracking.paper import Boxes
from ..tracking.table import TrackTable
from .checks import BoxCounts, Clock
from .state import State, state_of


def from_version_3(state: State) -> State:
    """Ids, boxes, velocities, classes and looks carry over. The running means did not exist, and start afresh."""
    stream, old = state["stream"], state["tracker"]
    settings = yaml.safe_load(stream["config"])
    is_paper = selects_paper(settings["MATCH"]["METHOD"], settings["BACKTRACK"]["METHOD"], settings["FUSE"]["RULE"])
    tracks = _tracks(old)
    parts: dict[str, Any] = {"next_id": old["next_id"], "flowed": np.empty((0, 4)), "detected": np.empty((0, 4))}
    if is_paper:
        parts["trajectories"] = Boxes(tracks.boxes, tracks.scores, tracks.classes, old["rows"], tracks.ids, old["ages"])
    else:
        parts.update(tracks=tracks, stream=Stream(), next_serial=old["next_serial"])
        parts["stream"].class_names = dict(old["class_names"])
    is_supplied = stream["time"] is not None and stream["detector_time"] is None
    progress = {name: stream[name] for name in ("size", "scene")}
    key_frames = {"time": stream["detector_time"], "frames": 0, "shift": 0.0, "ids": np.empty(0, np.int64)}
    return {
        **state,
        "predictor": {"config": stream["config"], "fps": stream["fps"], "image_size": None},
        "stream": state_of(
            {**progress, "clock": Clock(stream["time"]), "box_counts": BoxCounts(), "is_supplied": is_supplied}
        ),
        "key_frames": {**key_frames, "boxes": np.empty((0, 4)), "picture": np.empty(0, np.uint8), "changed": 0.0},
        "tracker": state_of(parts),
        "refiner": {"key": np.empty(0), "age": 0.0, "then": np.empty((0, 4)), "now": np.empty((0, 4))},
    }


def _tracks(old: dict[str, Any]) -> TrackTable:
    tracks = TrackTable.zeros(len(old["ids"]))
    if not len(tracks):
        return tracks
    motion.start(tracks, old["mean"], TrackTable.zeros(0))
    motion.correct(
        tracks, np.ones(len(tracks), bool), old["mean"], np.sqrt(old["variance"]) / geometry.units(old["mean"])
    )
    tracks.velocity[:] = old["velocity"][:, None]
    tracks.covariance[:, 2] = (old["velocity_variance"] / geometry.units(old["mean"]) ** 2)[:, None]
    tracks.ids, tracks.serials, tracks.labels, tracks.votes = (
        old[name] for name in ("ids", "serials", "labels", "votes")
    )
    tracks.embeddings = old["appearance"][:, None].repeat(tracks.embeddings.shape[1], axis=1)
    tracks.classes = tracks.labels[np.arange(len(tracks)), tracks.votes.argmax(axis=1)]
    tracks.scores, tracks.misses = old["scores"], old["ages"]
    tracks.time_since_update, tracks.time_since_detection, tracks.age = (old["unseen"].copy() for _ in range(3))
    tracks.time_reported += motion.RECENT_SECONDS
    tracks.hits += 1
    tracks.runs = 1 + old["ages"]
    tracks.embedding_weights += 1
    tracks.detection_means[:, :2] = old["scores"][:, None]  # the chance of being real, and the score
    tracks.lifetime_means, tracks.peaks = tracks.detection_means.copy(), tracks.detection_means.copy()
    return tracks
