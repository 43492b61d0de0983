"""Which true boxes were tracked and which missed, with how visible and how tall each is (the paper's section 4.4)."""

from typing import NamedTuple

import numpy as np

from ..boxes import hidden_shares, sizes
from ..io.rows import GroundTruth
from ..structures import group_rows
from .clear import clear_matches
from .rules import Comparison


class Outcomes(NamedTuple):
    """One entry per scored true box."""

    tracked: np.ndarray
    visibility: np.ndarray
    height: np.ndarray


def find_outcomes(comparison: Comparison) -> Outcomes:
    truth, matches = comparison.truth, clear_matches(comparison)
    rows = matches.truth_rows
    return Outcomes(matches.tracked, visibility(truth)[rows], sizes(truth.rows.boxes[rows])[:, 1])


def visibility(truth: GroundTruth) -> np.ndarray:
    """As labelled, or else estimated from the boxes in front."""
    if truth.visibility is not None:
        return truth.visibility.clip(0, 1)
    shares = np.ones(len(truth.rows))
    for rows in group_rows(truth.rows.frames).values():
        shares[rows] -= hidden_shares(truth.rows.boxes[rows], truth.rows.boxes[rows])
    return shares
