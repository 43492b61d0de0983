"""Finding and reading the ground truth, and each run's results for it."""

import logging
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from ..errors import InputError
from ..io.formats import cvat_video
from ..io.formats.numbering import Clip, counted_from_one
from ..io.formats.reading import find_boxes, read_boxes
from ..io.rows import BoxRows, GroundTruth
from ..io.sequences import Sequence, find_labelled
from .classes import has_classes
from .rules import Comparison, compare

logger = logging.getLogger(__name__)


def load_runs(gt: Path, runs: list[Path], class_name: str | None = None) -> Iterator[tuple[Sequence, list[Comparison]]]:
    """Each sequence under ``gt``, compared with each run's results. Every run must have some for every sequence."""
    for path in (gt, *runs):
        if not path.exists():
            raise InputError(f"{path}: no such file or folder")
    sequences = find_labelled(gt)
    if not sequences:
        raise InputError(
            f"{gt}: no ground truth in the layout of MOTChallenge (gt/gt.txt), KITTI or UA-DETRAC, nor CVAT's video XML"
        )
    files = [_find_run(results, gt, sequences) for results in runs]
    if sequences[0].benchmark == "KITTI" and not class_name:
        logger.info("scoring KITTI's cars; --class pedestrian scores its people")
    any_scored = False
    for sequence in sequences:
        truth = sequence.read_ground_truth()
        comparisons = [
            _compare_file(truth, sequence, found[sequence], class_name, results.is_dir())
            for results, found in zip(runs, files, strict=True)
        ]
        any_scored |= len(comparisons[0].truth_rows) > 0
        yield sequence, comparisons
    if not any_scored:
        raise InputError(f"{gt}: no true box {f'of class {class_name!r} ' if class_name else ''}is to be scored")


def _find_run(results: Path, gt: Path, sequences: list[Sequence]) -> dict[Sequence, Path]:
    if not results.is_dir() and len(sequences) > 1:
        raise InputError(f"{results}: {gt} has {len(sequences)} sequences, so give a folder with a file for each")
    files = {sequence: file for sequence in sequences if (file := _find_results(results, sequence))}
    if missing := [sequence.name for sequence in sequences if sequence not in files]:
        raise InputError(f"{results}: no results for {', '.join(missing)} (expected {missing[0]}.txt)")
    return files


def _compare_file(
    truth: GroundTruth, sequence: Sequence, file: Path, class_name: str | None, in_folder: bool
) -> Comparison:
    rows = _read_results(file, sequence)
    if class_name and not has_classes(rows):
        rows = _with_classes(rows, sequence) if in_folder else rows
        if len(truth.rows.class_names) > 1 and not has_classes(rows):
            logger.warning("%s names no classes, so all its boxes count as %s", rows.path, class_name)
    if truth.frames and (others := sum(frame not in truth.frames for frame in np.unique(rows.frames).tolist())):
        logger.warning(
            "%s has boxes in %d frames that %s leaves out; those are not scored", file, others, truth.rows.path
        )
    return compare(truth, rows, class_name=class_name)


def _find_results(results: Path, sequence: Sequence) -> Path | None:
    if not results.is_dir():
        return results
    with_classes = find_boxes(results / "kitti", sequence.name) if sequence.benchmark == "KITTI" else None
    if found := with_classes or find_boxes(results, sequence.name):
        return found
    export = cvat_video.find_files(results).get(sequence.name)
    is_truth = export and export.resolve() == sequence.ground_truth.resolve()  # which would score itself
    return None if is_truth else export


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
