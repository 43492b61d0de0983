"""Geometry of (N, 4) arrays of x1 y1 x2 y2."""

import numpy as np


def sizes(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def areas(boxes: np.ndarray) -> np.ndarray:
    return (boxes[..., 2] - boxes[..., 0]) * (boxes[..., 3] - boxes[..., 1])


def from_centres(centre: np.ndarray, size: np.ndarray) -> np.ndarray:
    half = size / 2
    return np.concatenate([centre - half, centre + half], axis=-1)


def clip(boxes: np.ndarray, width: float, height: float) -> np.ndarray:
    return np.minimum(np.maximum(boxes, 0), (width, height, width, height))


def mirror(boxes: np.ndarray, width: float) -> np.ndarray:
    return boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (width, 0, width, 0)


def intersection(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Shared area, broadcasting over the leading axes."""
    width = np.minimum(a[..., 2], b[..., 2]) - np.maximum(a[..., 0], b[..., 0])
    height = np.minimum(a[..., 3], b[..., 3]) - np.maximum(a[..., 1], b[..., 1])
    return np.maximum(width, 0) * np.maximum(height, 0)


def iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Intersection over union, broadcasting over the leading axes."""
    shared = intersection(a, b)
    return shared / np.maximum(areas(a) + areas(b) - shared, 1e-9)


def pairwise_iou(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return iou(a[:, None], b[None])


def nms(boxes: np.ndarray, scores: np.ndarray, threshold: float | np.ndarray) -> np.ndarray:
    """Indices, in ascending order, of the boxes that no better box overlaps by more than ``threshold``."""
    order = (-scores).argsort(kind="stable")
    ranks = order.argsort()
    beats = (pairwise_iou(boxes, boxes) > threshold) & (ranks[:, None] < ranks)
    kept = np.ones(len(order), bool)
    for row in order[np.any(beats, axis=1)[order]]:
        if kept[row]:
            kept &= ~beats[row]
    return kept.nonzero()[0]


def hidden_shares(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """How much of each box is covered by the most covering of the ``others`` that stand nearer the camera."""
    nearer = others[:, 3] > boxes[:, 3:]
    return (intersection(boxes[:, None], others[None]) * nearer).max(axis=1, initial=0) / areas(boxes)


def inside_shares(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    return intersection(boxes, np.array([0, 0, *size])) / areas(boxes)


# With a few boxes the number of NumPy calls sets the time, and one product does the work of many.
_TO_CENTRES = np.array([[1.0, 0, 1, 0], [0, 1, 0, 1]])
_TO_CORNERS = np.array([[-0.5, 0, 0.5, 0], [0, -0.5, 0, 0.5]])
_LOG_SIZES = np.eye(4, k=-2)


def to_state(boxes: np.ndarray) -> np.ndarray:
    """Centre x, centre y, log w and log h."""
    return np.concatenate([centres(boxes), np.log(sizes(boxes))], axis=-1)


def from_state(state: np.ndarray) -> np.ndarray:
    return state[..., :2] @ _TO_CENTRES + np.exp(state[..., 2:]) @ _TO_CORNERS


def units(state: np.ndarray) -> np.ndarray:
    """w, h, 1 and 1: dividing a change of state by them makes it independent of the box's size."""
    return np.exp(state @ _LOG_SIZES)
