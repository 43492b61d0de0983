"""Lines and zones, in pixels from the frame's top left corner."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
import shapely
from numpy.typing import ArrayLike

from ..errors import InputError
from ..structures import Tracks

MAX_SHAPES = 100
MAX_POINTS = 1_000
MAX_NAME_LENGTH = 100
MAX_COORDINATE = 1e7  # room for a map's coordinates in metres

Point = tuple[float, float]


def as_points(values: ArrayLike, owner: str) -> np.ndarray:
    """(N, 2) coordinates, from pairs or from a flat list."""
    try:
        points = np.array(values, float)
    except (TypeError, ValueError):
        raise InputError(f"{owner}: expected an x and a y for each point") from None
    if points.size % 2 or (points.ndim > 1 and points.shape[-1] != 2):
        raise InputError(f"{owner}: expected an x and a y for each point, but got {points.size} numbers")
    if points.size > 2 * MAX_POINTS:
        raise InputError(f"{owner}: {points.size // 2:,} points are past the limit of {MAX_POINTS:,}")
    if not (abs(points) <= MAX_COORDINATE).all():
        raise InputError(f"{owner}: coordinates must be numbers within ±{MAX_COORDINATE:,.0f}")
    return points.reshape(-1, 2)


class Shape(ABC):
    kind: str
    geometry: shapely.Geometry

    def __init__(self, name: str, points: ArrayLike) -> None:
        self.name = " ".join(name.split())
        if not 0 < len(self.name) <= MAX_NAME_LENGTH:
            raise InputError(f"a {self.kind}'s name must have 1 to {MAX_NAME_LENGTH} characters")
        self.points = as_points(points, str(self))
        if len(self.points) > 1 and (abs(self.points) <= 1).all():
            raise InputError(f"{self}: the coordinates look normalised to 0..1; give them in pixels")

    def __str__(self) -> str:
        return f"{self.kind} {self.name!r}"

    def is_in_view(self, height: int, width: int) -> bool:
        return self.geometry.intersects(shapely.box(0, 0, width, height))

    @abstractmethod
    def meeting(self, start: Point, end: Point) -> float | None:
        """The share of the way from ``start`` to ``end`` at which a step last meets the edge, if it does."""


class Line(Shape):
    """Two points. ``in`` is to the right of the line's direction on screen: downwards, if it runs left to right."""

    kind = "line"

    def __init__(self, name: str, points: ArrayLike) -> None:
        super().__init__(name, points)
        if len(self.points) != 2:
            raise InputError(f"{self}: expected x1,y1,x2,y2, but got {self.points.size} numbers")
        if (self.points[0] == self.points[1]).all():
            raise InputError(f"{self}: its two ends are the same point")
        self.geometry = shapely.LineString(self.points)
        (self._x, self._y), (self._across, self._down) = (
            self.points[0].tolist(),
            np.diff(self.points, axis=0)[0].tolist(),
        )
        self._length = math.hypot(self._across, self._down)

    def offset(self, point: Point) -> float:
        """How far a point is to the ``in`` side. A cross product costs far less than a call to Shapely."""
        return (self._across * (point[1] - self._y) - self._down * (point[0] - self._x)) / self._length

    def meeting(self, start: Point, end: Point) -> float | None:
        before, after = self.offset(start), self.offset(end)
        if before * after > 0 or before == after:
            return None
        share = before / (before - after)
        x, y = (a + share * (b - a) for a, b in zip(start, end, strict=True))
        along = self._across * (x - self._x) + self._down * (y - self._y)
        return share if 0 <= along <= self._across**2 + self._down**2 else None


class Zone(Shape):
    """A polygon, by its corners in order. Its edge belongs to it."""

    kind = "zone"

    def __init__(self, name: str, points: ArrayLike) -> None:
        super().__init__(name, points)
        if len(self.points) < 3:
            raise InputError(f"{self}: expected three corners or more, but got {len(self.points)}")
        self.geometry = shapely.Polygon(self.points)
        if not self.geometry.is_valid:
            raise InputError(f"{self}: its edges cross or enclose nothing; give the corners in order round it")
        self._edge = self.geometry.exterior
        self.depth: float = self.geometry.area / self.geometry.length / 2  # of a point well inside, however narrow

    def locate(self, point: Point) -> tuple[bool, float]:
        """Whether a point is inside, and how far it is from the edge."""
        spot = shapely.points(point)
        return bool(shapely.intersects(self.geometry, spot)), float(shapely.distance(self._edge, spot))

    def meeting(self, start: Point, end: Point) -> float | None:
        met = shapely.get_coordinates(shapely.intersection(shapely.linestrings([start, end]), self._edge)).tolist()
        return min(max(math.dist(start, point) for point in met) / math.dist(start, end), 1) if met else None


class Region(Zone):
    """The part of the frame whose tracks are kept: a polygon, or a rectangle by two opposite corners."""

    kind = "region"

    def __init__(self, points: ArrayLike) -> None:
        corners = as_points(points, str(self))
        if len(corners) == 2:
            (left, top), (right, bottom) = corners
            corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
        super().__init__(self.kind, corners)

    def __str__(self) -> str:
        return "the region"

    def select(self, tracks: Tracks) -> Tracks:
        """Those that stand in it. Feet past the frame's edge are taken to be on that edge."""
        x, y = tracks.boxes[:, ::2].mean(axis=1), tracks.boxes[:, 3]
        if all(tracks.image_size):
            x, y = x.clip(0, tracks.image_size[1] - 1), y.clip(0, tracks.image_size[0] - 1)
        return tracks[shapely.intersects(self.geometry, shapely.points(x, y))]


def check_shapes(shapes: Sequence[Shape]) -> None:
    if len(shapes) > MAX_SHAPES:
        raise InputError(f"{len(shapes):,} lines and zones are past the limit of {MAX_SHAPES}")
    names = [shape.name.casefold() for shape in shapes]
    for index, shape in enumerate(shapes):
        if names[index] in names[:index]:
            raise InputError(f"{shape}: another line or zone has this name")
