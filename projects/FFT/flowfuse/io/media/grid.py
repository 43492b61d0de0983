"""A pixel grid over a frame, to read coordinates from."""

from collections.abc import Sequence

import cv2
import numpy as np

from .drawing import Mark, draw_marks, line_weight, mark_colour
from .labels import Labels

_STEPS = (50, 100, 200, 500, 1000, 2000)
_MAX_LINES = 20


def draw_grid(image: np.ndarray, marks: Sequence[Mark] = ()) -> np.ndarray:
    """A copy at the same size, so that an image viewer's coordinates hold too."""
    (rows, columns), weight = image.shape[:2], line_weight(image)
    step = next((step for step in _STEPS if step >= max(40 * weight, max(rows, columns) / _MAX_LINES)), _STEPS[-1])
    lines = np.zeros((rows, columns), bool)
    lines[::step], lines[:, ::step] = True, True
    canvas = image.copy()
    canvas[cv2.dilate(lines.astype(np.uint8), np.ones((3, 3))) > 0] //= 2  # a dark rim shows on a bright picture
    canvas[lines] = 255
    places = draw_marks(canvas, marks, weight)
    labels, white = Labels(canvas, weight), (255, 255, 255)
    for x in range(step, columns - step // 2, step):
        labels.place(str(x), (x, 0, x, 0), white)
    for y in range(step, rows, step):
        labels.place(str(y), (0, y, 0, y), white)
    for index, (mark, place) in enumerate(zip(marks, places, strict=True)):
        labels.place_caption(mark.caption, place, mark_colour(index))
    return canvas
