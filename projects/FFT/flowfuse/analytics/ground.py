"""From pixels to metres, on flat ground before a fixed camera."""

from itertools import combinations

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .shapes import Point, as_points

_FLAT = 1e-3  # a triangle with less than this share of the points' extent squared is a line


class Ground:
    """The homography that takes four points in the picture to their places on the ground."""

    def __init__(self, pixels: ArrayLike, metres: ArrayLike) -> None:
        source, target = as_points(pixels, "ground"), as_points(metres, "ground")
        if len(source) != 4 or len(target) != 4:
            raise InputError(f"ground: expected four points and their four places, not {len(source)} and {len(target)}")
        matrix = _from_basis(target, "on the ground") @ np.linalg.inv(_from_basis(source, "in the picture"))
        # The fourth point has a weight of 1, and one of the other sign lies past the horizon.
        if (source @ matrix[2, :2] + matrix[2, 2] <= 0).any():
            raise InputError("ground: no camera could see the points so; are two of their places swapped?")
        self.matrix: list[list[float]] = matrix.tolist()

    def place(self, point: Point) -> Point | None:
        """Where a pixel is, in metres, unless it is past the horizon."""
        x, y, weight = (a * point[0] + b * point[1] + c for a, b, c in self.matrix)
        return (x / weight, y / weight) if weight > 0 else None


def _from_basis(points: np.ndarray, where: str) -> np.ndarray:
    """The homography from the three unit vectors and their sum to these four points."""
    rows = np.column_stack([points, np.ones(4)])
    areas = [abs(np.linalg.det(three)) for three in combinations(rows - [*points[0], 0], 3)]
    if min(areas) <= _FLAT * np.ptp(points, axis=0).max() ** 2:
        raise InputError(f"ground: three of the points are in a line {where}; take the corners of a wide area")
    return rows[:3].T * np.linalg.solve(rows[:3].T, rows[3])
