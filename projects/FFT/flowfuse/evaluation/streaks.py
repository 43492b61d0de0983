"""The longest false tracks and the longest misses, as the CLEAR metrics count them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..boxes import iou
from ..io.rows import BoxRows
from .clear import Matches
from .identities import Sighting
from .rules import Comparison


@dataclass(frozen=True)
class Streak:
    """Scored boxes of one id that are unmatched, with no matched one between them."""

    owner: int  # the true identity that was missed, or the reported id that was false
    first: int
    last: int
    length: int  # in boxes
    total: int  # how many scored boxes the owner has in all
    middle: Sighting


def longest_misses(comparison: Comparison, matches: Matches, count: int | None = None) -> list[Streak]:
    return list(_longest(comparison, matches.truth_rows, ~matches.tracked, count, is_false=False))


def longest_false_tracks(comparison: Comparison, matches: Matches, count: int | None = None) -> list[Streak]:
    results, scored = comparison.results, comparison.result_rows
    scored = scored[np.lexsort((results.frames[scored], results.ids[scored]))]
    return list(_longest(comparison, scored, ~np.isin(scored, matches.result_rows), count, is_false=True))


def _longest(
    comparison: Comparison, scored: np.ndarray, unmatched: np.ndarray, count: int | None, is_false: bool
) -> Iterator[Streak]:
    """``scored`` holds rows of the results if ``is_false``, or else of the truth, in order of id and then of frame."""
    rows = comparison.results if is_false else comparison.truth.rows
    ids, frames = rows.ids[scored], rows.frames[scored]
    starts = np.flatnonzero((np.diff(ids, prepend=-1) != 0) | np.diff(unmatched, prepend=False))
    starts, lengths = starts[unmatched[starts]], np.diff(starts, append=len(ids))[unmatched[starts]]
    for index in np.lexsort((frames[starts], -lengths))[:count]:
        start, length = starts[index], int(lengths[index])
        span, total = (int(frames[start]), int(frames[start + length - 1])), int((ids == ids[start]).sum())
        yield Streak(
            int(ids[start]), *span, length, total, _sighting(comparison, scored[start + length // 2], is_false)
        )


def _sighting(comparison: Comparison, row: int, is_false: bool) -> Sighting:
    """With the other side's nearest box, which tells a loose or doubled box from one that is alone."""
    truth, results = comparison.truth.rows, comparison.results
    if is_false:
        return Sighting.of(comparison, _most_overlapping(truth, comparison.truth_rows, results, row), row, is_false)
    return Sighting.of(comparison, row, _most_overlapping(results, comparison.result_rows, truth, row))


def _most_overlapping(others: BoxRows, scored: np.ndarray, rows: BoxRows, row: int) -> int | None:
    candidates = scored[others.frames[scored] == rows.frames[row]]
    overlaps = iou(others.boxes[candidates], rows.boxes[row])
    return int(candidates[overlaps.argmax()]) if overlaps.any() else None
