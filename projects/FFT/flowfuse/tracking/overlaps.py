"""Which boxes touch which, without comparing them all."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass
class Overlaps:
    """Pairs of rows of boxes, in order of the first. Each box is also paired with itself."""

    rows: np.ndarray
    others: np.ndarray
    starts: np.ndarray  # where each row's pairs begin

    @classmethod
    def of(cls, boxes: np.ndarray, groups: np.ndarray) -> Self:
        """Boxes are paired only within their ``groups``, as a rider and a bicycle may share a box."""
        # A sweep from left to right: a box can only touch those that begin before it ends.
        order, places = boxes[:, 0].argsort(), np.arange(len(boxes))
        left, top, right, bottom = boxes[order].T
        counts = np.maximum(left.searchsorted(right) - places - 1, 0)
        first = places.repeat(counts)
        second = np.arange(1, len(first) + 1) + (places + counts - counts.cumsum()).repeat(counts)
        groups = groups[order]
        touch = (top[first] < bottom[second]) & (top[second] < bottom[first]) & (groups[first] == groups[second])
        first, second = order[first[touch]], order[second[touch]]
        rows, others = np.concatenate([places, first, second]), np.concatenate([places, second, first])
        by_row = rows.argsort(kind="stable")
        return cls(rows[by_row], others[by_row], rows[by_row].searchsorted(places))

    def largest(self, values: np.ndarray) -> np.ndarray:
        """For each box, the largest of the pairs' ``values``, or 0. Its pair with itself doesn't count."""
        values[self.starts] = 0
        return np.maximum.reduceat(values, self.starts)
