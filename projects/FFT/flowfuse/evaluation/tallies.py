"""The counts behind HOTA, CLEAR and the identity metrics, which add up over sequences.

They equal TrackEval's. It keeps tables of every true id by every reported id, gigabytes for a long sequence, where
these keep only the pairs whose boxes overlap.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from ..boxes import iou
from .clear import clear_matches
from .rules import EPSILON, MATCH_IOU, Comparison

HOTA_THRESHOLDS = np.arange(0.05, 0.99, 0.05)
MOSTLY_TRACKED, MOSTLY_LOST = 0.8, 0.2  # shares of an identity's boxes

Tally = dict[str, Any]  # numbers, and for HOTA an array with one for each threshold


def tally(comparison: Comparison) -> Tally:
    pairs = _IdPairs(comparison)
    boxes = {"true": len(comparison.truth_rows), "reported": len(comparison.result_rows)}
    return boxes | _clear(comparison) | _hota(comparison, pairs) | {"IDTP": _identity_true_positives(pairs)}


class _IdPairs:
    """Every overlap of a true box with a result, in order of frame, and the pair of ids that it belongs to."""

    def __init__(self, comparison: Comparison) -> None:
        truth_rows, result_rows = [np.empty(0, int)], [np.empty(0, int)]
        overlaps, shares = [np.empty(0)], [np.empty(0)]
        for frame in comparison.frames:
            table = comparison.overlaps(frame)
            rows, columns = table.nonzero()
            truth_rows.append(frame.truth_rows[rows])
            result_rows.append(frame.result_rows[columns])
            overlaps.append(table[rows, columns])
            shares.append(overlaps[-1] / (table.sum(axis=1)[rows] + table.sum(axis=0)[columns] - overlaps[-1]))
        self.overlaps = np.concatenate(overlaps)
        self.shares = np.concatenate(shares)  # of all the overlaps that either box has
        true, true_lengths = _number_ids(comparison.truth.rows.ids, comparison.truth_rows, truth_rows)
        reported, reported_lengths = _number_ids(comparison.results.ids, comparison.result_rows, result_rows)
        self.shape = len(true_lengths), len(reported_lengths)
        keys, self.pair_of_overlap = np.unique(true * self.shape[1] + reported, return_inverse=True)
        self.true, self.reported = np.divmod(keys, self.shape[1])
        self._lengths = true_lengths[self.true] + reported_lengths[self.reported]

    def total(self, per_overlap: np.ndarray) -> np.ndarray:
        """For each pair, the sum over its frames."""
        return np.bincount(self.pair_of_overlap, per_overlap, len(self.true))

    def jaccard(self, matches: np.ndarray) -> np.ndarray:
        """For each pair, its matches as a share of all the boxes of its two ids."""
        return matches / (self._lengths - matches)


def _number_ids(ids: np.ndarray, scored: np.ndarray, rows: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
    """The ids of ``rows`` renumbered from 0, and how many scored boxes each id has."""
    distinct, lengths = np.unique(ids[scored], return_counts=True)
    return np.searchsorted(distinct, ids[np.concatenate(rows)]), lengths


def _clear(comparison: Comparison) -> Tally:
    truth, matches = comparison.truth.rows, clear_matches(comparison)
    tracked = matches.tracked
    overlaps = iou(truth.boxes[matches.truth_rows[tracked]], comparison.results.boxes[matches.result_rows[tracked]])
    _, identities, lengths = np.unique(truth.ids[matches.truth_rows], return_inverse=True, return_counts=True)
    shares = np.bincount(identities, tracked) / lengths
    return {
        "TP": tracked.sum(),
        "overlap": overlaps.sum(),
        "MT": (shares > MOSTLY_TRACKED).sum(),
        "ML": (shares < MOSTLY_LOST).sum(),
        "IDSW": len(matches.switches),
        "Frag": matches.fragmentations,
    }


def _hota(comparison: Comparison, pairs: _IdPairs) -> Tally:
    """Match each frame's boxes by overlap, weighted by how well their ids align over the whole sequence."""
    alignments = pairs.jaccard(pairs.total(pairs.shares))[pairs.pair_of_overlap]
    chosen, start = np.zeros(len(alignments), bool), 0
    for frame in comparison.frames:
        gains = comparison.overlaps(frame)
        cells = gains.nonzero()
        own = slice(start, start := start + len(cells[0]))
        gains[cells] *= alignments[own]
        assigned = np.zeros(gains.shape, bool)
        assigned[linear_sum_assignment(-gains)] = True
        chosen[own] = assigned[cells]
    matches = (pairs.total(chosen & (pairs.overlaps >= threshold - EPSILON)) for threshold in HOTA_THRESHOLDS)
    counts, association = np.transpose([(each.sum(), each @ pairs.jaccard(each)) for each in matches])
    return {"HOTA_TP": counts, "association": association}


def _identity_true_positives(pairs: _IdPairs) -> int:
    """The most matches that a one-to-one pairing of true ids with reported ids can have."""
    matches, count = pairs.total(pairs.overlaps >= MATCH_IOU), pairs.shape[0]
    if not matches.any():
        return 0
    # The solver pairs every row and takes 0 for no edge. So each true id gets a spare column, and each edge 1 more.
    edges = sparse.coo_matrix((matches + 1, (pairs.true, pairs.reported)), pairs.shape)
    graph = sparse.hstack([edges, sparse.identity(count)], "csr")
    return int(graph[min_weight_full_bipartite_matching(graph, maximize=True)].sum()) - count
