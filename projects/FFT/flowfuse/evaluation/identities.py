"""Which reported id followed each true identity, frame by frame, as the CLEAR metrics match them."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from .clear import Matches
from .rules import Comparison


@dataclass
class Span:
    """Consecutive frames in which a true identity has one reported id, or none."""

    first: int
    last: int
    reported: int | None


@dataclass(frozen=True, eq=False)
class Sighting:
    """A true box and a result in one frame. A miss or a false box may lack the other."""

    frame: int
    reported: int | None
    true_box: np.ndarray | None
    reported_box: np.ndarray | None
    subject: np.ndarray  # the one of the two that matters

    @classmethod
    def of(cls, comparison: Comparison, true: int | None, result: int | None, is_false: bool = False) -> Self:
        """From a row of the truth and one of the results."""
        truth, results = comparison.truth.rows, comparison.results
        rows, row = (results, result) if is_false else (truth, true)
        return cls(
            int(rows.frames[row]),
            None if result is None else int(results.ids[result]),
            None if true is None else truth.boxes[true],
            None if result is None else results.boxes[result],
            rows.boxes[row],
        )


@dataclass(frozen=True)
class Switch:
    identity: int
    before: Sighting
    after: Sighting


@dataclass
class Histories:
    spans: dict[int, list[Span]] = field(default_factory=dict)
    switches: list[Switch] = field(default_factory=list)


def follow_identities(comparison: Comparison, matches: Matches) -> Histories:
    truth, results, histories = comparison.truth.rows, comparison.results, Histories()
    for row, partner in zip(matches.truth_rows, matches.result_rows, strict=True):
        frame, reported = int(truth.frames[row]), int(results.ids[partner]) if partner >= 0 else None
        spans = histories.spans.setdefault(int(truth.ids[row]), [])
        if spans and (spans[-1].last, spans[-1].reported) == (frame - 1, reported):
            spans[-1].last = frame
        else:
            spans.append(Span(frame, frame, reported))
    for entries in matches.switches:
        rows, partners = matches.truth_rows[entries], matches.result_rows[entries]
        before, after = (Sighting.of(comparison, *pair) for pair in zip(rows, partners, strict=True))
        histories.switches.append(Switch(int(truth.ids[rows[0]]), before, after))
    histories.switches.sort(key=lambda switch: switch.after.frame)
    return histories
