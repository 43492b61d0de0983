"""Which reported id followed each true identity, frame by frame, as the CLEAR metrics match them."""

from dataclasses import dataclass, field

import numpy as np

from .clear import clear_matches
from .rules import Comparison


@dataclass
class Span:
    """Consecutive frames in which a true identity has one reported id, or none."""

    first: int
    last: int
    reported: int | None


@dataclass(frozen=True)
class Sighting:
    frame: int
    reported: int
    true_box: np.ndarray
    reported_box: np.ndarray


@dataclass(frozen=True)
class Switch:
    identity: int
    before: Sighting
    after: Sighting


@dataclass
class Histories:
    spans: dict[int, list[Span]] = field(default_factory=dict)
    switches: list[Switch] = field(default_factory=list)


def follow_identities(comparison: Comparison) -> Histories:
    truth, results, histories = comparison.truth.rows, comparison.results, Histories()
    matches = clear_matches(comparison)
    for row, partner in zip(matches.truth_rows, matches.result_rows, strict=True):
        frame, reported = int(truth.frames[row]), int(results.ids[partner]) if partner >= 0 else None
        spans = histories.spans.setdefault(int(truth.ids[row]), [])
        if spans and (spans[-1].last, spans[-1].reported) == (frame - 1, reported):
            spans[-1].last = frame
        else:
            spans.append(Span(frame, frame, reported))
    for entries in matches.switches:
        rows, partners = matches.truth_rows[entries], matches.result_rows[entries]
        before, after = (
            Sighting(int(truth.frames[row]), int(results.ids[partner]), truth.boxes[row], results.boxes[partner])
            for row, partner in zip(rows, partners, strict=True)
        )
        histories.switches.append(Switch(int(truth.ids[rows[0]]), before, after))
    histories.switches.sort(key=lambda switch: switch.after.frame)
    return histories
