"""Detectors' scores, on whatever scale."""

import numpy as np

LIKELY = 0.5  # more likely than not
NEARLY_ALL = 0.85  # of a box, or of a track's detections; a detector's noise leaves about so much
STREAM_MEMORY = 400  # detections: enough for steady statistics, and few enough to follow a change of scene
LEAST_PERCENT = 10  # scores that never pass this are no percentages, but margins such as DPM's


class ScoreScale:
    """Reads a score as a probability where it is one or a percentage, and ranks it among the stream's latest."""

    def __init__(self) -> None:
        self.recent, self.extremes = np.empty(0), np.array([np.inf, -np.inf])
        self.summary = np.zeros(6)  # whether the scores are margins, and their quartiles
        self._ordered, self._top, self._span = self.recent, 1.0, 1.0

    def add(self, scores: np.ndarray) -> None:
        self.recent = np.concatenate([self.recent[-STREAM_MEMORY:], np.sort(scores)])
        self._ordered = np.sort(self.recent)
        quartiles = [self._ordered.item(number * (len(self.recent) - 1) // 4) for number in range(5)]
        low, high = min(self.extremes.item(0), quartiles[0]), max(self.extremes.item(1), quartiles[-1])
        is_margin = low < 0 or not (0 < high <= 1 or LEAST_PERCENT < high <= 100)
        bottom, self._top = (quartiles[0], quartiles[-1]) if is_margin else (0, 1 if high <= 1 else 100)
        self._span = (self._top - bottom) or 1  # a constant, such as -1 or 0, stands for "no score", and reads as 1
        self.extremes = np.array([low, high])
        self.summary = np.array([is_margin and self._top > bottom, *map(self.values, quartiles)])

    def values[T: (float, np.ndarray)](self, scores: T) -> T:
        """From 0 to 1, for scores that were just added."""
        return 1 - (self._top - scores) / self._span

    def ranks(self, scores: np.ndarray) -> np.ndarray:
        ordered = self._ordered
        return (ordered.searchsorted(scores) + ordered.searchsorted(scores, "right")) / (2 * len(ordered))
