"""Boxes, ids and trails on frames."""

import colorsys
import os
import sys
from collections import deque
from collections.abc import Callable, Sequence

import cv2
import numpy as np

from ...errors import InputError
from ...structures import Tracks

TRAIL_SECONDS = 1.5
_TITLE = "flowfuse"
_GOLDEN_RATIO = 0.618033988749895  # steps of it round the colour wheel keep near ids far apart


def id_colour(track_id: int) -> tuple[int, int, int]:
    """A bright BGR colour for any id."""
    red, green, blue = colorsys.hsv_to_rgb(track_id * _GOLDEN_RATIO % 1, 0.62, 1.0)
    return round(255 * blue), round(255 * green), round(255 * red)


def draw_box(image: np.ndarray, box: np.ndarray, text: str, colour: tuple[int, int, int], weight: int = 1) -> None:
    left, top, right, bottom = _pixels(box).tolist()
    cv2.rectangle(image, (left, top), (right, bottom), colour, weight + 1)
    if text:
        font, scale = cv2.FONT_HERSHEY_SIMPLEX, 0.45 * weight
        (width, height), _ = cv2.getTextSize(text, font, scale, weight)
        left, top = max(left, 0), max(top, height + 4 * weight)
        cv2.rectangle(image, (left, top - height - 4 * weight), (left + width + 4 * weight, top), colour, cv2.FILLED)
        cv2.putText(image, text, (left + 2 * weight, top - 2 * weight), font, scale, (0, 0, 0), weight, cv2.LINE_AA)


def _pixels(points: np.ndarray) -> np.ndarray:
    return np.clip(points, -(2**15), 2**15).round().astype(np.int32)


class Painter:
    """Draws each frame's tracks, and remembers where they were for the length of a trail."""

    def __init__(self) -> None:
        self.trails: dict[int, deque[tuple[float, float, float]]] = {}  # time, x, y

    def draw(self, image: np.ndarray, tracks: Tracks, labels: Sequence[str] = ()) -> np.ndarray:
        """A copy of ``image`` with the tracks on it, and a label beside each id where one is given."""
        for track_id, (left, _, right, bottom) in zip(tracks.ids.tolist(), tracks.boxes.tolist(), strict=True):
            self.trails.setdefault(track_id, deque(maxlen=200)).append((tracks.time, (left + right) / 2, bottom))
        for track_id, trail in list(self.trails.items()):
            while trail and trail[0][0] < tracks.time - TRAIL_SECONDS:
                trail.popleft()
            if not trail:
                del self.trails[track_id]
        canvas, weight = image.copy(), max(1, round(min(image.shape[:2]) / 600))
        for row, track_id in enumerate(tracks.ids.tolist()):
            colour, label = id_colour(track_id), labels[row] if labels else ""
            cv2.polylines(canvas, [_pixels(np.array(self.trails[track_id])[:, 1:])], False, colour, weight + 1)
            draw_box(canvas, tracks.boxes[row], f"{track_id} {label}".strip(), colour, weight)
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
