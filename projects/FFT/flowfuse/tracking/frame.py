"""Where boxes lie in the frame.

Lengths are in box sizes, so that nothing depends on the resolution. Signed ones count outwards from the frame's middle,
so that a mirrored scene looks the same.
"""

import math

import numpy as np

from .. import boxes as geometry


class FrameGeometry:
    def __init__(self, left: float, top: float, right: float, bottom: float) -> None:
        # Every size lies above the last two, so only positions change their sign.
        self._origin = np.array([(left + right) / 2, (top + bottom) / 2, -np.inf, -np.inf])
        self.middle, self._half = self._origin[:2], np.array([(right - left) / 2, (bottom - top) / 2])
        self.length = (right - left + bottom - top) / 2

    def scale(self, states: np.ndarray, sides: np.ndarray) -> np.ndarray:
        """Factors that put changes of ``states`` in box sizes, counting outwards on the side where ``sides`` lie."""
        return np.copysign(1 / geometry.units(states), sides - self._origin)

    def placement(self, states: np.ndarray) -> tuple[np.ndarray, ...]:
        """The gaps to the nearer edges, the distances from the middle, and the log sizes."""
        off_centre, log_sizes = abs(states[:, :2] - self.middle), states[:, 2:]
        gaps = (self._half - off_centre) / np.exp(log_sizes) - 0.5
        return gaps, off_centre / self._half, log_sizes - math.log(self.length)
