"""HOTA, CLEAR and identity metrics, from TrackEval."""

import contextlib
import io
import logging
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import InputError
from ..io.formats.reading import find_boxes, read_boxes
from ..io.rows import BoxRows, GroundTruth
from ..io.sequences import Sequence, find_sequences
from .rules import Comparison, compare, has_classes

with contextlib.redirect_stdout(io.StringIO()):  # it prints about its own optional parts
    from trackeval.metrics import CLEAR, HOTA, Identity

logger = logging.getLogger(__name__)

COMBINED = "COMBINED"
PERCENTAGES = ("HOTA", "DetA", "AssA", "MOTA", "MOTP", "IDF1", "IDP", "IDR")
COUNTS = {"MT": "MT", "ML": "ML", "FP": "CLR_FP", "FN": "CLR_FN", "IDSW": "IDSW", "Frag": "Frag"}
MAX_IDS = 15_000  # true and reported together; the identity metrics need the square of this in memory

Tally = dict[str, Any]  # TrackEval's fields for one sequence, which can be pickled and combined
Figures = dict[str, dict[str, float]]

_METRICS = (HOTA(), CLEAR({"PRINT_CONFIG": False}), Identity({"PRINT_CONFIG": False}))


def evaluate(gt: Path, results: Path, class_name: str | None = None) -> Figures:
    """The figures of each sequence under ``gt``, and of all of them under ``COMBINED``."""
    return combine({sequence.name: tally(each) for sequence, each in load_comparisons(gt, results, class_name)})


def score(truth: GroundTruth, results: BoxRows, frames: range | None = None, class_name: str | None = None) -> Tally:
    """Score results in memory (see ``BoxRows.from_tracks``), on all frames or some. ``combine`` gives the figures."""
    return tally(compare(truth, results.check_tracks(), frames, class_name))


def combine(tallies: Mapping[str, Tally]) -> Figures:
    together = {name: value for metric in _METRICS for name, value in metric.combine_sequences(tallies).items()}
    return {
        sequence: {name: 100 * float(np.mean(fields[name])) for name in PERCENTAGES}
        | {name: int(fields[field]) for name, field in COUNTS.items()}
        for sequence, fields in {**tallies, COMBINED: together}.items()
    }


def tally(comparison: Comparison) -> Tally:
    frames = comparison.frames
    data: dict[str, Any] = {"num_timesteps": len(frames), "similarity_scores": [each.overlaps for each in frames]}
    for side, ids in (
        ("gt", [comparison.truth.rows.ids[each.truth_rows] for each in frames]),
        ("tracker", [comparison.results.ids[each.result_rows] for each in frames]),
    ):
        distinct = np.unique(np.concatenate([np.empty(0), *ids]))
        data[f"{side}_ids"] = [np.searchsorted(distinct, each) for each in ids]
        data[f"num_{side}_ids"], data[f"num_{side}_dets"] = len(distinct), sum(map(len, ids))
    if (count := data["num_gt_ids"] + data["num_tracker_ids"]) > MAX_IDS:
        raise InputError(
            f"{comparison.results.path}: {count:,} ids, with the true ones, is past the limit of {MAX_IDS:,}"
        )
    return {name: value for metric in _METRICS for name, value in metric.eval_sequence(data).items()}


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
        truth, rows = sequence.read_ground_truth(), read_boxes(file or results).check_tracks()
        if truth.length is not None:
            rows.reject(rows.frames > truth.length, f"{sequence.name} has only {truth.length} frames")
        if class_name and len(truth.rows.class_names) > 1 and not has_classes(rows, class_name):
            logger.warning("%s names no classes, so all its boxes count as %s", rows.path, class_name)
        comparison = compare(truth, rows, class_name=class_name)
        any_scored |= any(len(frame.truth_rows) for frame in comparison.frames)
        yield sequence, comparison
    if not any_scored:
        raise InputError(f"{gt}: no true box {f'of class {class_name!r} ' if class_name else ''}is to be scored")


def _find_results(results: Path, sequence: Sequence) -> Path | None:
    if not results.is_dir():
        return results
    with_classes = find_boxes(results / "kitti", sequence.name) if sequence.benchmark == "KITTI" else None
    return with_classes or find_boxes(results, sequence.name)


def format_figures(figures: Mapping[str, float]) -> list[str]:
    return [f"{value:.1f}" if name in PERCENTAGES else str(value) for name, value in figures.items()]


def format_table(figures: Figures) -> str:
    rows = [["", *figures[COMBINED]], *([name, *format_figures(row)] for name, row in figures.items())]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows)
