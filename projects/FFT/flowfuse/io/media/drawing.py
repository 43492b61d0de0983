"""Boxes, ids, trails, lines and zones on frames."""

import colorsys
import os
import sys
from collections import deque
from collections.abc import Callable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from ...errors import InputError
from ...structures import Tracks
from .labels import Colour, Labels

TRAIL_SECONDS = 1.5
MARK_COLOURS = ((0, 200, 255), (255, 190, 40), (200, 110, 255), (90, 220, 60), (50, 130, 255), (255, 140, 170))
_TITLE = "flowfuse"
_GOLDEN_RATIO = 0.618033988749895  # steps of it round the colour wheel keep near ids far apart


def id_colour(track_id: int) -> Colour:
    """A bright BGR colour for any id."""
    red, green, blue = colorsys.hsv_to_rgb(track_id * _GOLDEN_RATIO % 1, 0.62, 1.0)
    return round(255 * blue), round(255 * green), round(255 * red)


class Mark(NamedTuple):
    """A line of two points or a zone of more, and its counts in words."""

    points: np.ndarray
    caption: str


def mark_colour(index: int) -> Colour:
    return MARK_COLOURS[index % len(MARK_COLOURS)]


def line_weight(image: np.ndarray) -> int:
    return max(1, round(min(image.shape[:2]) / 600))


def inward_arrow(line: np.ndarray, length: float) -> np.ndarray:
    """The tail and the tip of an arrow from a line's middle to its ``in`` side."""
    (across, down), middle = line[1] - line[0], line.mean(axis=0)
    return np.array([middle, middle + np.array([-down, across]) * length / np.hypot(across, down)])


def draw_box(image: np.ndarray, box: np.ndarray, text: str, colour: Colour, weight: int = 1) -> None:
    left, top, right, bottom = corners = _pixels(box).tolist()
    cv2.rectangle(image, (left, top), (right, bottom), colour, weight + 1)
    if text:
        Labels(image, weight).place(text, corners, colour)


def draw_marks(canvas: np.ndarray, marks: Sequence[Mark], weight: int) -> list[list[int]]:
    """Draw the lines and zones, and give a box for each one's caption to stand by."""
    places = []
    for index, (points, _) in enumerate(marks):
        is_line = len(points) == 2
        arrow = _pixels(inward_arrow(points, 22 * weight)) if is_line else None
        for colour, width in (((0, 0, 0), 2 * weight + 2), (mark_colour(index), 2 * weight)):
            cv2.polylines(canvas, [_pixels(points)], not is_line, colour, width, cv2.LINE_AA)
            if arrow is not None:
                cv2.arrowedLine(canvas, arrow[0].tolist(), arrow[1].tolist(), colour, width, cv2.LINE_AA, tipLength=0.4)
        places.append(2 * _pixels(points[points[:, 1].argmin()]).tolist())  # at the top, clear of the arrow
    return places


def _pixels(points: np.ndarray) -> np.ndarray:
    return np.clip(points, -(2**15), 2**15).round().astype(np.int32)


class Painter:
    """Draws each frame's tracks, and remembers where they were for the length of a trail."""

    def __init__(self) -> None:
        self.trails: dict[int, deque[tuple[float, float, float]]] = {}  # time, x, y

    def draw(
        self, image: np.ndarray, tracks: Tracks, labels: Sequence[str] = (), marks: Sequence[Mark] = ()
    ) -> np.ndarray:
        """A copy of ``image`` with the tracks and ``marks`` on it, and a label beside each id where one is given."""
        for track_id, (left, _, right, bottom) in zip(tracks.ids.tolist(), tracks.boxes.tolist(), strict=True):
            self.trails.setdefault(track_id, deque(maxlen=200)).append((tracks.time, (left + right) / 2, bottom))
        for track_id, trail in list(self.trails.items()):
            while trail and trail[0][0] < tracks.time - TRAIL_SECONDS:
                trail.popleft()
            if not trail:
                del self.trails[track_id]
        canvas, weight = image.copy(), line_weight(image)
        places, ids = draw_marks(canvas, marks, weight), tracks.ids.tolist()
        for track_id, box in zip(ids, tracks.boxes, strict=True):
            colour = id_colour(track_id)
            cv2.polylines(canvas, [_pixels(np.array(self.trails[track_id])[:, 1:])], False, colour, weight + 1)
            draw_box(canvas, box, "", colour, weight)
        # Labels go last, so that no line runs over one. The counts choose first, so that they hold still.
        page = Labels(canvas, weight)
        for index, (mark, place) in enumerate(zip(marks, places, strict=True)):
            page.place_caption(mark.caption, place, mark_colour(index))
        for row, (track_id, corners) in enumerate(zip(ids, _pixels(tracks.boxes).tolist(), strict=True)):
            if not (labels and page.place(f"{track_id} {labels[row]}".strip(), corners, id_colour(track_id))):
                page.place(str(track_id), corners, id_colour(track_id))
        return canvas


class Window:
    """Shows frames on the screen, and calls ``on_quit`` when the user presses Q or Esc or closes it."""

    def __init__(self, on_quit: Callable[[], None]) -> None:
        # Without a display, Qt aborts the process where other toolkits raise.
        if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
            raise InputError("--show needs a display, and there is none; --video writes the same picture to a file")
        self._on_quit, self._is_sized, self._was_visible = on_quit, False, False
        try:
            cv2.namedWindow(_TITLE, cv2.WINDOW_NORMAL | cv2.WINDOW_GUI_NORMAL)
        except cv2.error:
            raise InputError("--show needs opencv-python, not its headless build, and a display") from None

    def show(self, image: np.ndarray, pixel_aspect: float = 1) -> None:
        if pixel_aspect != 1:
            image = cv2.resize(image, None, fx=pixel_aspect, fy=1)
        if not self._is_sized:
            scale, self._is_sized = min(1, 1280 / image.shape[1], 800 / image.shape[0]), True
            cv2.resizeWindow(_TITLE, round(scale * image.shape[1]), round(scale * image.shape[0]))
        cv2.imshow(_TITLE, image)
        key = cv2.waitKey(1) & 0xFF
        try:
            is_visible = cv2.getWindowProperty(_TITLE, cv2.WND_PROP_VISIBLE) > 0  # some toolkits never say so
        except cv2.error:
            is_visible = False
        if key in b"qQ\x1b" or (self._was_visible and not is_visible):
            self._on_quit()
        self._was_visible = is_visible

    def close(self) -> None:
        cv2.destroyAllWindows()
