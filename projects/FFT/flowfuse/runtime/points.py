"""FlowTracker with no network: sparse flow at a few points of each box, and of the background."""

from functools import lru_cache

import cv2
import numpy as np

from .. import boxes as geometry
from . import camera
from .flow import FlowFrame
from .patches import box_grid

BOX_GRID, BOX_SPAN = (2, 4), (0.5, 0.7)  # columns and rows of points, over the middle of a box
BACKGROUND_GRID = 8
WINDOW = 8  # pixels; small, to fit inside a distant object
BOX_LEVELS, BACKGROUND_LEVELS = 2, 5  # of the pyramid. A box starts from the camera's motion, so it needs fewer.
_CRITERIA = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 6, 0.05


def _follow(
    first: FlowFrame, second: FlowFrame, points: np.ndarray, guess: np.ndarray, levels: int
) -> tuple[np.ndarray, np.ndarray]:
    """Pyramidal Lucas-Kanade, in the full frame's pixels: where the points went, and which of them had texture."""
    scale = first.scale[:2]
    start, end = ((each * scale - 0.5).astype(np.float32) for each in (points, guess))
    end, found, _ = cv2.calcOpticalFlowPyrLK(
        first.grey,
        second.grey,
        start,
        end,
        None,
        None,
        (WINDOW, WINDOW),
        levels,
        _CRITERIA,
        cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    return (end + 0.5) / scale, found[:, 0] > 0


def background_motion(first: FlowFrame, second: FlowFrame, targets: np.ndarray) -> np.ndarray:
    """The 2x3 similarity transform of whatever lies outside the ``targets``."""
    points = _lattice(*(first.grey.shape[::-1] / first.scale[:2]))
    clear = ~np.all((points[:, None] > targets[:, :2]) & (points[:, None] < targets[:, 2:]), axis=2).any(axis=1)
    points = points[clear] if clear.mean() > 0.25 else points
    moved, found = _follow(first, second, points, points, BACKGROUND_LEVELS)
    return camera.fit(points[found], moved[found], first.scale)


@lru_cache(maxsize=8)
def _lattice(width: float, height: float) -> np.ndarray:
    return _points(np.array([[0, 0, width, height]]), (BACKGROUND_GRID, BACKGROUND_GRID), (1, 1))


def _points(boxes: np.ndarray, grid: tuple[int, int], span: tuple[float, float]) -> np.ndarray:
    points = np.empty((len(boxes), grid[1], grid[0], 2))
    points[..., 0], points[..., 1] = box_grid(boxes, *grid, span)
    return points.reshape(-1, 2)


def median_motion(
    first: FlowFrame, second: FlowFrame, boxes: np.ndarray, background: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each box's median shift, in units of its size, and how far its points' shifts are spread about that."""
    points = _points(boxes, BOX_GRID, BOX_SPAN)
    moved, _ = _follow(first, second, points, points @ background[:, :2].T + background[:, 2], BOX_LEVELS)
    shifts = np.sort((moved - points).reshape(len(boxes), -1, 2), axis=1) / geometry.sizes(boxes)[:, None]
    middle = shifts.shape[1] // 2
    return (shifts[:, middle - 1] + shifts[:, middle]) / 2, (shifts[:, -2] - shifts[:, 1]) / 2
