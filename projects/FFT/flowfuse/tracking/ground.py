"""How tall people look, by where their feet are. A box far taller than that usually spans two of them."""

import numpy as np

MEMORY, ENOUGH = 300, 20  # boxes
MIN_SPREAD = 0.02  # of log height
USUAL = 2.0  # standard deviations


class Ground:
    """On level ground, height is linear in the row of the feet. Elsewhere the fit is loose, and nothing stands out."""

    def __init__(self) -> None:
        self.people = np.empty((0, 2))  # the latest rows and heights

    def learn(self, boxes: np.ndarray) -> None:
        self.people = np.concatenate([self.people[-MEMORY:], _rows_and_heights(boxes)])

    def too_tall(self, boxes: np.ndarray) -> np.ndarray:
        """0 for a usual height, up to 1."""
        if len(self.people) < ENOUGH:
            return np.zeros(len(boxes))
        count, centre = len(self.people), self.people.mean(axis=0)
        both = np.concatenate([self.people, _rows_and_heights(boxes)])
        offsets, heights = both[:, 0] - centre[0], both[:, 1]
        scatter = offsets[:count] @ offsets[:count] + 1
        expected = centre[1] + offsets * (offsets[:count] @ heights[:count] / scatter)
        errors = np.log(heights / np.maximum(expected, 1))
        spread = np.sqrt(errors[:count] @ errors[:count] / count) + MIN_SPREAD
        # A few people give all of the boxes, so the line is unsure away from where they have walked.
        leverage = np.sqrt(np.maximum(offsets[count:] ** 2 * count / scatter / USUAL**2, 1))
        return (errors[count:] / (spread * leverage) - USUAL).clip(0, 1)


def _rows_and_heights(boxes: np.ndarray) -> np.ndarray:
    return np.column_stack([boxes[:, 3], boxes[:, 3] - boxes[:, 1]])
