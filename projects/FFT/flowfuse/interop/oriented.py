"""Oriented boxes, as (N, 4, 2) corners or as rows of centre x, centre y, width, height and clockwise radians."""

import numpy as np

# From the centre to each corner, in half widths and half heights. The order is that of Ultralytics and supervision.
_STEPS = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]])


def to_corners(rows: np.ndarray) -> np.ndarray:
    offsets = _STEPS * rows[:, None, 2:4] / 2
    points = (offsets @ [1, 1j]) * np.exp(1j * rows[:, 4:5])
    return rows[:, None, :2] + np.stack([points.real, points.imag], axis=-1)


def from_corners(corners: np.ndarray) -> np.ndarray:
    points = corners @ [1, 1j]
    across, down = points[:, 0] - points[:, 3], points[:, 0] - points[:, 1]
    return np.column_stack([corners.mean(axis=1), abs(across), abs(down), np.angle(across)])


def bounds(corners: np.ndarray) -> np.ndarray:
    """The upright box around each, as x1 y1 x2 y2."""
    return np.hstack([corners.min(axis=1), corners.max(axis=1)])


def upright_corners(boxes: np.ndarray) -> np.ndarray:
    return np.where(_STEPS > 0, boxes[:, None, 2:], boxes[:, None, :2])
