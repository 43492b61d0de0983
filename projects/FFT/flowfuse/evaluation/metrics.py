"""HOTA, CLEAR and identity metrics of results against ground truth."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..io.rows import BoxRows, GroundTruth
from ..io.sequences import Sequence
from .loading import load_runs
from .rules import Comparison, compare
from .tallies import Tally, tally

COMBINED = "COMBINED"
AGAINST, DIFFERENCE = "against", "difference"

Figures = dict[str, dict[str, Any]]  # by sequence and metric; a second run adds AGAINST and DIFFERENCE, by metric too


def evaluate(gt: Path, results: Path, class_name: str | None = None, against: Path | None = None) -> Figures:
    """The figures of each sequence under ``gt``, and of all of them under ``COMBINED``; ``against`` is another run."""
    runs = load_runs(gt, [results, against] if against else [results], class_name)
    return combine_runs({sequence.name: list(map(tally, comparisons)) for sequence, comparisons in runs})


def load_comparisons(gt: Path, results: Path, class_name: str | None = None) -> Iterator[tuple[Sequence, Comparison]]:
    """Each sequence under ``gt`` with its results. Every sequence must have some."""
    return ((sequence, only) for sequence, (only,) in load_runs(gt, [results], class_name))


def score(truth: GroundTruth, results: BoxRows, frames: range | None = None, class_name: str | None = None) -> Tally:
    """Score results in memory (see ``BoxRows.from_tracks``), on all frames or some. ``combine`` gives the figures."""
    return tally(compare(truth, results.check_tracks(), frames, class_name))


def combine(tallies: Mapping[str, Tally]) -> Figures:
    together = {name: sum(each[name] for each in tallies.values()) for name in next(iter(tallies.values()))}
    return {sequence: _figures(each) for sequence, each in {**tallies, COMBINED: together}.items()}


def combine_runs(tallies: Mapping[str, list[Tally]]) -> Figures:
    """The first run's figures, with the second's, if there is one, and the first's less the second's."""
    figures, *others = (combine(dict(zip(tallies, run, strict=True))) for run in zip(*tallies.values(), strict=True))
    for other in others:
        for name, row in figures.items():
            row |= {AGAINST: other[name], DIFFERENCE: {metric: row[metric] - other[name][metric] for metric in row}}
    return figures


def _figures(counts: Tally) -> dict[str, float]:
    """Percentages as floats, and counts as ints."""
    true, reported, matched = counts["true"], counts["reported"], counts["TP"]
    detection = counts["HOTA_TP"] / np.maximum(true + reported - counts["HOTA_TP"], 1)
    association = counts["association"] / np.maximum(counts["HOTA_TP"], 1)
    errors = {"FP": reported - matched, "FN": true - matched, "IDSW": counts["IDSW"]}
    shares = {
        "HOTA": np.sqrt(detection * association).mean(),
        "DetA": detection.mean(),
        "AssA": association.mean(),
        "MOTA": 1 - sum(errors.values()) / true if true else 0,
        "MOTP": counts["overlap"] / max(matched, 1),
        "IDF1": 2 * counts["IDTP"] / max(true + reported, 1),
        "IDP": counts["IDTP"] / max(reported, 1),
        "IDR": counts["IDTP"] / max(true, 1),
    }
    numbers = {"MT": counts["MT"], "ML": counts["ML"], **errors, "Frag": counts["Frag"]}
    return {name: 100 * float(share) for name, share in shares.items()} | {k: int(n) for k, n in numbers.items()}


def split_runs(row: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    """One sequence's figures as lines of a table: its own under "", then any under AGAINST and DIFFERENCE."""
    others = {key: row[key] for key in (AGAINST, DIFFERENCE) if key in row}
    return {"": {metric: value for metric, value in row.items() if metric not in others}} | others


def format_figures(figures: Mapping[str, float], signed: bool = False) -> list[str]:
    cells = (f"{value:.1f}" if isinstance(value, float) else str(value) for value in figures.values())
    return [f"{'+' * (signed and float(cell) > 0)}{cell}" if float(cell) else cell.lstrip("-") for cell in cells]


def format_table(figures: Figures) -> str:
    rows = [["", *split_runs(figures[COMBINED])[""]]]
    for name, row in figures.items():
        for kind, line in split_runs(row).items():
            rows.append([f"  {kind}" if kind else name, *format_figures(line, signed=kind == DIFFERENCE)])
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows)
