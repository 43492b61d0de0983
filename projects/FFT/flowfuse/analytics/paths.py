"""A track's path, in strides too long for a box's jitter to add to its length."""

import math

from .ground import Ground
from .shapes import Point

STRIDE = 0.25  # of the box's size
MAX_POINTS = 128


class Path:
    def __init__(self, start: Point, ground: Ground | None) -> None:
        self.end, self.points, self.pixels, self.metres = start, [start], 0.0, 0.0
        self._ground, self._place = ground, ground and ground.place(start)
        self._strides, self._kept_every = 0, 1

    def extend(self, point: Point) -> None:
        self.pixels += math.dist(self.end, point)
        self.end = point
        if self._ground and (place := self._ground.place(point)):
            self.metres += math.dist(self._place or place, place)
            self._place = place
        self._strides += 1
        if self._strides % self._kept_every == 0:
            self.points.append(point)
        if len(self.points) > MAX_POINTS:
            self.points, self._kept_every = self.points[::2], 2 * self._kept_every
