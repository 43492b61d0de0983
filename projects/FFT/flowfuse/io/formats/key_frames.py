"""The few boxes of a track from which linear interpolation gives back all the others."""

import math
from array import array
from collections.abc import Iterator, Sequence

TOLERANCE = 0.05  # how far an interpolated edge may stray, as a share of the box's width or height


class KeyFrames:
    """One track's key frames, chosen as its boxes arrive, in constant time for each.

    Every box since the last key frame narrows the range of slopes that a line from there may have. Once the line to
    the newest box is out of that range, the box before it becomes a key frame.
    """

    def __init__(self) -> None:
        self._keys = array("d")  # frame, outside, x1, y1, x2, y2
        self._frame = -1
        self._box: Sequence[float] = ()  # the newest; empty while the track is absent
        self._slopes: list[tuple[float, float]] = []  # the least and the greatest, for each edge

    def add(self, frame: int, box: Sequence[float]) -> None:
        if frame != self._frame + 1:
            self._leave()
        if not self._box:
            self._mark(frame, box)
        elif not self._narrow(frame, box):
            self._mark(self._frame, self._box)
            self._narrow(frame, box)
        self._frame, self._box = frame, box

    def finish(self, last_frame: int) -> Iterator[tuple[int, bool, Sequence[float]]]:
        """Each key frame's number, whether the track is absent from there on, and its box."""
        self._leave()
        for start in range(0, len(self._keys), 6):
            frame, outside, *box = self._keys[start : start + 6]
            if frame <= last_frame:  # CVAT refuses a file with a frame that the task lacks
                yield int(frame), bool(outside), box

    def _narrow(self, frame: int, box: Sequence[float]) -> bool:
        """Let the line from the last key frame end at this box, if it then passes near all those between."""
        steps, slopes = frame - self._keys[-6], []
        sides = (box[2] - box[0], box[3] - box[1]) * 2
        for edge, key, side, (least, greatest) in zip(box, self._keys[-4:], sides, self._slopes, strict=True):
            slope, slack = (edge - key) / steps, TOLERANCE * side / steps
            if not least <= slope <= greatest:
                return False
            slopes.append((max(least, slope - slack), min(greatest, slope + slack)))
        self._slopes = slopes
        return True

    def _leave(self) -> None:
        if self._box:
            if self._keys[-6] != self._frame:
                self._mark(self._frame, self._box)
            self._mark(self._frame + 1, self._box, outside=True)
            self._box = ()

    def _mark(self, frame: int, box: Sequence[float], outside: bool = False) -> None:
        self._keys.extend((frame, outside, *box))
        self._slopes = [(-math.inf, math.inf)] * 4
