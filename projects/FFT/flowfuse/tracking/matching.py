"""Which candidate goes to which track."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from .columns import Candidates, TrackTable, to_state, units

# Costs are negative log-likelihoods, roughly. Lengths are in heights.
SLACK = np.array([0.04, 0.04, 0.11, 0.055])  # even a steady detector now and then draws a box far off
TAIL = 6.0  # degrees of freedom of the errors, which have heavier tails than a Gaussian's
TYPICAL_SPREAD = 0.06  # a track this well placed pays nothing for its uncertainty
SPREAD = 0.6
WEAK = 2.0  # for a box of score 0
UNREPORTED = 4.0
UNSEEN = 1.0
OTHER_LABEL = 3.0
TYPICAL_DISTANCE = 0.2  # between the colours of two views of one object
LOST_LOOK = 1.7  # colour counts for more once a track is lost
MAX_LOOK = 8.0


def match_costs(
    tracks: TrackTable, candidates: Candidates, noise: np.ndarray, looks: np.ndarray, appearance_weight: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The pairs of track and candidate that are within reach, and each one's negative log-likelihood."""
    state, scale = to_state(candidates.boxes), units(tracks.mean)
    reach = 4 * np.sqrt(tracks.variance[:, :2]) + 0.4 * scale[:, :2]
    near = abs(tracks.mean[:, :1] - state[:, 0]) < reach[:, :1]
    rows, columns = np.nonzero(near & (abs(tracks.mean[:, 1:2] - state[:, 1]) < reach[:, 1:]))
    variance = tracks.variance[rows] + noise[columns] + (SLACK * scale[rows]) ** 2
    errors = np.log1p((state[columns] - tracks.mean[rows]) ** 2 / variance / TAIL).sum(axis=1) * (TAIL + 1) / 2
    spread = np.log(variance[:, :2] / (TYPICAL_SPREAD * scale[rows, :2]) ** 2).sum(axis=1) / 2
    costs = errors + SPREAD * spread + WEAK * (1 - candidates.scores[columns]) + UNREPORTED * (tracks.ids[rows] == 0)
    costs += OTHER_LABEL * (tracks.classes[rows] != candidates.classes[columns]) + UNSEEN * (tracks.ages[rows] > 1)
    if appearance_weight:
        distance = 1 - (tracks.appearance @ looks.T)[rows, columns]
        unlike = appearance_weight * (distance - TYPICAL_DISTANCE)
        # Light can change at once, so colour alone can't break a track that was seen a frame ago.
        costs += np.where(tracks.ages[rows] > 1, LOST_LOOK * unlike, MAX_LOOK * np.tanh(unlike / MAX_LOOK))
    return rows, columns, costs


def match_optimally(rows: np.ndarray, columns: np.ndarray, gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The one-to-one choice among the given pairs with the largest total gain."""
    worthwhile = gains > 0
    (rows, row_of), (columns, column_of) = _renumber(rows[worthwhile]), _renumber(columns[worthwhile])
    matrix = np.zeros((len(rows), len(columns)))
    matrix[row_of, column_of] = gains[worthwhile]
    chosen_rows, chosen_columns = linear_sum_assignment(matrix, maximize=True)
    real = matrix[chosen_rows, chosen_columns] > 0
    return rows[chosen_rows[real]], columns[chosen_columns[real]]


def _renumber(indices: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As ``np.unique`` with its inverse, with less overhead."""
    (distinct,) = np.bincount(indices).nonzero()
    return distinct, distinct.searchsorted(indices)
