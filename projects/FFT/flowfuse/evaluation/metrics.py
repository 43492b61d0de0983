"""HOTA, CLEAR and identity metrics of results against ground truth."""

import logging
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..io.formats.numbering import Clip, counted_from_one
from ..io.formats.reading import find_boxes, read_boxes
from ..io.rows import BoxRows, GroundTruth
from ..io.sequences import Sequence, find_sequences
from .classes import has_classes
from .rules import Comparison, compare
from .tallies import Tally, tally

logger = logging.getLogger(__name__)

COMBINED = "COMBINED"

Figures = dict[str, dict[str, float]]


def evaluate(gt: Path, results: Path, class_name: str | None = None) -> Figures:
    """The figures of each sequence under ``gt``, and of all of them under ``COMBINED``."""
    return combine({sequence.name: tally(each) for sequence, each in load_comparisons(gt, results, class_name)})


def score(truth: GroundTruth, results: BoxRows, frames: range | None = None, class_name: str | None = None) -> Tally:
    """Score results in memory (see ``BoxRows.from_tracks``), on all frames or some. ``combine`` gives the figures."""
    return tally(compare(truth, results.check_tracks(), frames, class_name))


def combine(tallies: Mapping[str, Tally]) -> Figures:
    together = {name: sum(each[name] for each in tallies.values()) for name in next(iter(tallies.values()))}
    return {sequence: _figures(each) for sequence, each in {**tallies, COMBINED: together}.items()}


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


def load_comparisons(gt: Path, results: Path, class_name: str | None = None) -> Iterator[tuple[Sequence, Comparison]]:
    """Each sequence under ``gt`` with its results. Every sequence must have some."""
    for path in (gt, results):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
    sequences = find_sequences(gt)
    if not sequences:
        raise InputError(f"{gt}: no ground truth in the layout of MOTChallenge (gt/gt.txt), KITTI or UA-DETRAC")
    if not results.is_dir() and len(sequences) > 1:
        raise InputError(f"{results}: {gt} has {len(sequences)} sequences, so give a folder with a file for each")
    files = {sequence: _find_results(results, sequence) for sequence in sequences}
    if missing := [sequence.name for sequence, file in files.items() if file is None]:
        raise InputError(f"{results}: no results for {', '.join(missing)} (expected {missing[0]}.txt)")
    if sequences[0].benchmark == "KITTI" and not class_name:
        logger.info("scoring KITTI's cars; --class pedestrian scores its people")
    any_scored = False
    for sequence, file in files.items():
        truth = sequence.read_ground_truth()
        rows = _read_results(file or results, sequence)
        if class_name and not has_classes(rows):
            rows = _with_classes(rows, sequence) if results.is_dir() else rows
            if len(truth.rows.class_names) > 1 and not has_classes(rows):
                logger.warning("%s names no classes, so all its boxes count as %s", rows.path, class_name)
        comparison = compare(truth, rows, class_name=class_name)
        any_scored |= len(comparison.truth_rows) > 0
        yield sequence, comparison
    if not any_scored:
        raise InputError(f"{gt}: no true box {f'of class {class_name!r} ' if class_name else ''}is to be scored")


def _find_results(results: Path, sequence: Sequence) -> Path | None:
    if not results.is_dir():
        return results
    with_classes = find_boxes(results / "kitti", sequence.name) if sequence.benchmark == "KITTI" else None
    return with_classes or find_boxes(results, sequence.name)


def _read_results(path: Path, sequence: Sequence) -> BoxRows:
    clip = Clip(sequence.name, length=sequence.length)
    rows = read_boxes(path, clip)
    if sequence.length or not rows.frames.all():  # with no length to check it against, a column's name is too little
        rows, _ = counted_from_one(rows, clip)
    rows = (rows.in_pixels(sequence.size) if sequence.size else rows).check_tracks()
    if sequence.length is not None:
        rows.reject(rows.frames > sequence.length, f"{sequence.name} has only {sequence.length} frames")
    return rows


def _with_classes(rows: BoxRows, sequence: Sequence) -> BoxRows:
    """The same tracks from the CSV or JSON Lines file that ``track`` wrote beside them, if it wrote one."""
    for suffix in (".csv", ".jsonl"):
        with suppress(InputError):  # absent, or some other file of that name
            other = _read_results(rows.path.with_suffix(suffix), sequence)
            is_same = np.array_equal(other.frames, rows.frames) and np.array_equal(other.ids, rows.ids)
            if is_same and np.allclose(other.boxes, rows.boxes, atol=0.05):
                return other
    return rows


def format_figures(figures: Mapping[str, float]) -> list[str]:
    return [f"{value:.1f}" if isinstance(value, float) else str(value) for value in figures.values()]


def format_table(figures: Figures) -> str:
    rows = [["", *figures[COMBINED]], *([name, *format_figures(row)] for name, row in figures.items())]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows)
