"""Detectors' scores, on whatever scale."""

import numpy as np

STREAM_MEMORY = 400  # detections: enough for steady statistics, and few enough to follow a change of scene
LEAST_PERCENT = 10  # scores that never pass this are no percentages, but margins such as DPM's


class ScoreScale:
    """Reads a score as a probability where it is one or a percentage, and ranks it among the stream's latest."""

    def __init__(self) -> None:
        self.recent = np.empty(0)
        self.extremes = np.array([np.inf, -np.inf])

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        """For each score: its value from 0 to 1, its rank, whether it was a margin, and the stream's quartiles."""
        if not len(scores):
            return np.empty((0, 8))
        self.recent = np.concatenate([self.recent[-STREAM_MEMORY:], np.sort(scores)])
        ordered = np.sort(self.recent)
        low, high = self.extremes = np.array([min(self.extremes[0], ordered[0]), max(self.extremes[1], ordered[-1])])
        is_margin = low < 0 or not (0 < high <= 1 or LEAST_PERCENT < high <= 100)
        bottom, top = ordered[[0, -1]] if is_margin else (0, 1 if high <= 1 else 100)
        quartiles = ordered[np.arange(5) * (len(ordered) - 1) // 4]
        # A constant, such as -1 or 0, stands for "no score", and reads as 1.
        values = 1 - (top - np.concatenate([scores, quartiles])) / ((top - bottom) or 1)
        read = np.empty((len(scores), 8))
        read[:, 0], read[:, 2], read[:, 3:] = values[: len(scores)], is_margin and top > bottom, values[len(scores) :]
        read[:, 1] = (ordered.searchsorted(scores) + ordered.searchsorted(scores, "right")) / (2 * len(ordered))
        return read
