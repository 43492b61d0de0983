"""On which frames the detector runs. The flow carries the boxes through the others."""

import cv2
import numpy as np
from fvcore.common.config import CfgNode

from ... import boxes as geometry
from ...structures import Tracks

SHORTEST = 0.1  # seconds between runs, however fast the scene: a third of the frames at 25 or 30 a second
LONGEST = 1.0  # and however still it is
PATIENCE = 0.25  # of the time for which it has been still, so that a doubtful object first gets a few more runs
NOISE = 12  # grey levels by which compression changes a patch


class KeyFrames:
    """A run is due after ``INTERVAL``, or sooner once the scene has moved by ``MAX_SHIFT`` box sizes.

    While the picture stays as it is, runs grow ever rarer.
    """

    def __init__(self, settings: CfgNode) -> None:
        self._settings = settings
        self.time: float | None = None  # of the last run
        self.frames, self.shift = 0, 0.0  # since then
        self.picture: np.ndarray = np.empty(0, np.uint8)  # at that run
        self.changed = 0.0  # when a run last saw it differ
        self.ids, self.boxes = np.empty(0, np.int64), np.empty((0, 4))  # in the last frame

    def is_due(self, time: float, picture: np.ndarray | None) -> bool:
        """``picture`` is the frame in grey, shrunk, if there is one."""
        settings = self._settings
        if self.time is None:
            return True
        if settings.EVERY:
            return self.frames >= settings.EVERY
        seconds = round(time - self.time, 3)  # some containers keep only milliseconds
        if not settings.INTERVAL or (seconds >= SHORTEST and 0 < settings.MAX_SHIFT <= self.shift):
            return True
        is_overdue = seconds >= min(PATIENCE * (self.time - self.changed), LONGEST)
        return seconds >= settings.INTERVAL and (is_overdue or self._differs(_smoothed(picture)))

    def _differs(self, picture: np.ndarray) -> bool:
        is_comparable = picture.size and picture.shape == self.picture.shape
        return not is_comparable or cv2.norm(picture, self.picture, cv2.NORM_INF) > NOISE

    def restart(self) -> None:
        """Make the next run due at once, as after a cut."""
        self.time = None

    def record(self, tracks: Tracks, picture: np.ndarray | None, detector_ran: bool) -> None:
        """Take a frame's result."""
        if detector_ran:
            smoothed = _smoothed(picture)
            self.changed, self.picture = tracks.time if self._differs(smoothed) else self.changed, smoothed
            self.time, self.frames, self.shift = tracks.time, 0, 0.0
        self.frames += 1
        # A key frame's own step stands in for the step into the frame that is next asked about.
        self.shift += self._box_shift(tracks)
        self.ids, self.boxes = tracks.ids.copy(), tracks.boxes.copy()

    def _box_shift(self, tracks: Tracks) -> float:
        _, old, new = np.intersect1d(self.ids, tracks.ids, assume_unique=True, return_indices=True)
        before, now = self.boxes[old], tracks.boxes[new]
        shifts = (geometry.centres(now) - geometry.centres(before)) / np.maximum(geometry.sizes(now), 1)
        return float(np.hypot(*shifts.T).mean()) if len(old) else 0.0


def _smoothed(picture: np.ndarray | None) -> np.ndarray:
    return np.empty(0, np.uint8) if picture is None else cv2.blur(picture, (3, 3))
