"""Text on a frame, placed so that no label covers another."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

import cv2
import numpy as np

Colour = tuple[int, int, int]  # BGR

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SCALE, _CAPTION_SCALE = 0.45, 0.55
_CELL = 2  # pixels: the grain at which room is kept track of


class Labels:
    """One frame's labels. Each takes the first free place near its box, and stays inside the frame."""

    def __init__(self, canvas: np.ndarray, weight: int = 1) -> None:
        self._canvas, self._weight = canvas, weight
        self._taken = np.zeros((canvas.shape[0] // _CELL + 1, canvas.shape[1] // _CELL + 1), bool)

    def place(self, text: str, box: Sequence[int], colour: Colour) -> bool:
        """Write ``text`` beside ``box``, unless there is no room there."""
        scale = _SCALE * self._weight
        return self._write(text, scale, _around(box, *self._size(text, scale)), colour)

    def place_caption(self, text: str, box: Sequence[int], colour: Colour) -> bool:
        """The same in larger letters, which shrink to fit the frame, and anywhere in it if need be."""
        rows, columns = self._canvas.shape[:2]
        scale = _CAPTION_SCALE * self._weight
        scale *= min(1, 0.95 * columns / self._size(text, scale)[0])
        width, height = self._size(text, scale)
        anywhere = ((left, top) for left in range(0, columns, width) for top in range(0, rows, height + _CELL))
        return self._write(text, scale, chain(_around(box, width, height), anywhere), colour)

    def _size(self, text: str, scale: float) -> tuple[int, int]:
        (width, height), descent = cv2.getTextSize(text, _FONT, scale, self._weight)
        return width + 4 * self._weight, height + descent + 2 * self._weight

    def _write(self, text: str, scale: float, corners: Iterable[tuple[int, int]], colour: Colour) -> bool:
        (rows, columns), weight = self._canvas.shape[:2], self._weight
        width, height = self._size(text, scale)
        for left, top in corners:
            left, top = max(min(left, columns - width), 0), max(min(top, rows - height), 0)
            right, bottom = left + width - 1, top + height - 1
            room = self._taken[top // _CELL : bottom // _CELL + 1, left // _CELL : right // _CELL + 1]
            if not room.any():
                room[:] = True
                label = self._canvas[top : bottom + 1, left : right + 1]
                label[:] = colour
                baseline = cv2.getTextSize(text, _FONT, scale, weight)[0][1] + weight
                cv2.putText(label, text, (2 * weight, baseline), _FONT, scale, (0, 0, 0), weight, cv2.LINE_AA)
                return True
        return False


def _around(box: Sequence[int], width: int, height: int) -> Iterator[tuple[int, int]]:
    """Top left corners for a label, best first: above the box, inside its top, and then further off."""
    left, top, right, bottom = box
    step = height + _CELL
    for row in (top - height, top + _CELL, top - height - step, bottom - height, bottom, top + _CELL + step):
        yield left, row
        yield right - width, row
