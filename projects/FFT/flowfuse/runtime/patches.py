"""FlowTracker's input and output: the flow around each box, and the box's motion, both in units of the box."""

from functools import cache

import cv2
import numpy as np

from .. import boxes as geometry
from .flow import FlowFrame

REACH = (3.0, 0.9)  # how far a patch extends from the box's centre, in box sizes
CHANNELS = 8


def sample(image: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Bilinear samples at (N, rows, columns) points, in coordinates where pixel i spans i to i + 1."""
    points = np.empty((2, *np.broadcast(x, y).shape), np.float32)
    points[0], points[1] = x - 0.5, y - 0.5
    x, y = points.reshape(2, len(x), -1)
    values = cv2.remap(image, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    return values.reshape(points.shape[1:] + image.shape[2:])


def box_grid(boxes: np.ndarray, columns: int, rows: int, span: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """The x and y of a grid over ``span`` times each box, which broadcast to (N, rows, columns)."""
    x, y = boxes[:, ::2] @ _spaced(columns, span[0]), boxes[:, 1::2] @ _spaced(rows, span[1])
    return x[:, None, :], y[:, :, None]


@cache
def _spaced(count: int, span: float) -> np.ndarray:
    """The (2, count) shares of an interval's two ends in evenly spaced points over its middle."""
    steps = span * ((np.arange(count) + 0.5) / count - 0.5)
    return np.array([0.5 - steps, 0.5 + steps])


def median_shift(flow: np.ndarray, boxes: np.ndarray, span: float = 0.6) -> np.ndarray:
    """The median flow over the middle of each box, in units of its size. Boxes are in the flow's pixels."""
    vectors = sample(flow, *box_grid(boxes, 7, 7, (span, span))).reshape(len(boxes), 49, 2)
    return np.sort(vectors, axis=1)[:, 24] / geometry.sizes(boxes)


def flow_patches(
    flow: np.ndarray, first: FlowFrame, second: FlowFrame, boxes: np.ndarray, grid: int
) -> tuple[np.ndarray, np.ndarray]:
    """(N, CHANNELS, grid, grid) patches and (N, 2) median shifts, for at least one box of the full frame.

    The channels: the flow less its median (2); the brightness error left by the flow, by its median, and by no
    motion (3); each frame's difference from the object's own axis (2); and the box's size in pixels, which
    sets how sharp its flow can be.
    """
    boxes = boxes * first.scale
    size = geometry.sizes(boxes).astype(np.float32)[:, None, None]
    steps = np.linspace(-1, 1, grid, dtype=np.float32)
    centre = geometry.centres(boxes).astype(np.float32)[:, None, None]
    # Dense on the object, and sparse out to where it may have gone.
    x = centre[..., 0] + size[..., 0] * REACH[0] * (steps + 2 * steps**3) / 3
    y = centre[..., 1] + size[..., 1] * REACH[1] * ((2 * steps + steps**3) / 3)[:, None]
    vectors, shift = sample(flow, x, y), median_shift(flow, boxes).astype(np.float32)
    brightness = sample(first.grey, x, y).astype(np.float32)
    patches = np.empty((len(boxes), CHANNELS, grid, grid), np.float32)
    patches[:, :2] = np.arcsinh(10 * (vectors / size - shift[:, None, None])).transpose(0, 3, 1, 2)
    later = [
        sample(second.grey, x + d[..., 0], y + d[..., 1]) for d in (vectors, shift[:, None, None] * size, 0 * size)
    ]
    axis = brightness[..., grid // 2 - 1 : grid // 2 + 1].mean(axis=2, keepdims=True)
    differences = [*(each - brightness for each in later), brightness - axis, later[1] - axis]
    patches[:, 2:7] = np.log1p(np.abs(np.stack(differences, axis=1)) / 6) - 1
    patches[:, 7] = np.log(size.prod(axis=-1) / 300).clip(-4, 4) / 2
    return patches, shift


def box_deltas(boxes: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The change in centre and in log size from each box to its target."""
    size = geometry.sizes(boxes)
    return np.hstack(
        [(geometry.centres(targets) - geometry.centres(boxes)) / size, np.log(geometry.sizes(targets) / size)]
    )


def apply_deltas(boxes: np.ndarray, deltas: np.ndarray) -> np.ndarray:
    size = geometry.sizes(boxes)
    return geometry.from_centres(
        geometry.centres(boxes) + deltas[:, :2] * size, size * np.exp(deltas[:, 2:].clip(-1, 1))
    )
