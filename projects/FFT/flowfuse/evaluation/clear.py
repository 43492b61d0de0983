"""The CLEAR matching of true boxes to results, which the metrics, the report and the plot of misses share."""

from dataclasses import dataclass

import numpy as np

from .rules import Comparison, match

_CONTINUITY = 1000  # more than any sum of overlaps, so that a match which can go on does


@dataclass(frozen=True)
class Matches:
    """One entry per scored true box, in order of identity and then of frame."""

    truth_rows: np.ndarray
    result_rows: np.ndarray  # -1 for a miss
    switches: np.ndarray  # (N, 2): the last entry under the old id, and the first under the new
    fragmentations: int

    @property
    def tracked(self) -> np.ndarray:
        return self.result_rows >= 0


def clear_matches(comparison: Comparison) -> Matches:
    truth, results = comparison.truth.rows, comparison.results
    partners, steps = np.full(len(truth), -1), np.zeros(len(truth), int)
    previous: dict[float, float] = {}
    # As in TrackEval, a frame with no true box or no result interrupts nothing.
    shared = (frame for frame in comparison.frames if len(frame.truth_rows) and len(frame.result_rows))
    for step, frame in enumerate(shared):
        identities, reported = truth.ids[frame.truth_rows], results.ids[frame.result_rows]
        continued = np.array([previous.get(identity, -1) for identity in identities])[:, None] == reported
        rows, columns = match(comparison.overlaps(frame), _CONTINUITY * continued)
        partners[frame.truth_rows[rows]], steps[frame.truth_rows] = frame.result_rows[columns], step
        previous = dict(zip(identities[rows], reported[columns], strict=True))

    scored = comparison.truth_rows
    scored = scored[np.lexsort((truth.frames[scored], truth.ids[scored]))]
    entries = (partners[scored] >= 0).nonzero()[0]
    matched = scored[entries]
    same_identity = np.diff(truth.ids[matched]) == 0
    switched = same_identity & (np.diff(results.ids[partners[matched]]) != 0)
    resumed = same_identity & (np.diff(steps[matched]) > 1)
    return Matches(scored, partners[scored], np.column_stack([entries[:-1], entries[1:]])[switched], int(resumed.sum()))
