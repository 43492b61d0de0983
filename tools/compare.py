#!/usr/bin/env python3
"""Score presets, config files and other trackers, and print Markdown tables.

DATA is the accuracy suite's folder (val/, video/ and boxes/val/), which gives a row for each cell. Or it is a labelled
sequence or a folder of them, which gives a column for each condition.
"""

import argparse
import multiprocessing
import sys
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory
from typing import Any

from fvcore.common.config import CfgNode
from peer_trackers import PEERS, Peer
from suite import CONDITIONS, Cell, suite_cells, under_condition, with_frames
from tqdm import tqdm

from flowfuse import FFTPredictor, Tracks
from flowfuse.commands.blas_threads import blas_threads
from flowfuse.commands.workers import worker_count
from flowfuse.config import load_config, preset_names
from flowfuse.errors import InputError, MissingPackageError
from flowfuse.evaluation.metrics import COMBINED, Figures, format_figures
from flowfuse.evaluation.tallies import Tally
from flowfuse.evaluation.trials import combine_trials, predictors, run_trials
from flowfuse.io.sequences import Sequence, find_sequences
from flowfuse.io.sources import Source
from flowfuse.runtime.threads import thread_count

METRICS = ("HOTA", "MOTA", "IDF1", "IDSW")
NO_PIXELS = "no pixels"
ABLATIONS = {
    "no flow": "FFT.FLOW.ESTIMATOR none",
    "no appearance": "FFT.MATCH.APPEARANCE False",
    "no refiner": "FFT.FUSE.RULE none",
    "dense flow and the head": "FFT.FLOW.ESTIMATOR DIS",
    NO_PIXELS: "",  # no setting: the frames are withheld
    "no backtracking": "FFT.BACKTRACK.FRAMES 1",
    "no coasting": "FFT.COAST_SECONDS 0",
}
BEST_PEER = "ultralytics botsort"
PEER_RANGES = {
    "track_high_thresh": (0.2, 0.95),
    "track_low_thresh": (0.0, 0.6),
    "new_track_thresh": (0.2, 0.98),
    "match_thresh": (0.6, 0.99),
    "track_buffer": (3, 90),
}

Results = dict[str, dict[str, Figures]]  # by cell, and then by tracker


@dataclass(frozen=True)
class Trackers:
    """What to run, by label."""

    configs: dict[str, CfgNode] = field(default_factory=dict)
    peers: dict[str, tuple[str, dict]] = field(default_factory=dict)  # a peer's name and its settings


class _WithoutPixels(FFTPredictor):
    def __call__(self, frame: Any, detections: Any = None, timestamp: float | None = None) -> Tracks:
        return super().__call__(None, detections, timestamp)


def run_sequence(trackers: Trackers, sequence: Sequence, condition: str) -> dict[str, Tally]:
    """Those of the trackers that can run on this sequence, side by side."""
    with TemporaryDirectory() as scratch:
        footage, step = under_condition(sequence, condition, Path(scratch))
        configs = {n: cfg for n, cfg in trackers.configs.items() if footage.has_frames or cfg.FFT.TRACKER != "paper"}
        blind = {label: configs.pop(label) for label in list(configs) if label.endswith(NO_PIXELS)}
        makers = predictors(configs)
        if found := footage.detections:
            for label, cfg in blind.items():
                size = sequence.size and sequence.size[::-1]
                makers[label] = partial(_start_without_pixels, cfg, size)
            for label, (name, settings) in trackers.peers.items():
                makers[label] = partial(Peer, name, found.rows.scores, step=found.step, **settings)
        return run_trials(footage, makers, step=step)


def _start_without_pixels(cfg: CfgNode, size: tuple[int, int] | None, fps: float, _: object) -> FFTPredictor:
    return _WithoutPixels(cfg, fps, image_size=size)


def measure(cells: Mapping[str, Cell], trackers: Trackers) -> Results:
    """Each tracker's figures in each cell. The sequences are shared among processes."""
    jobs = [(name, sequence) for name, cell in cells.items() for sequence in find_sequences(cell.folder)]
    jobs.sort(key=lambda job: -(job[1].length or 0))  # so that no long one is left to run alone at the end
    sequences = list(dict.fromkeys(sequence for _, sequence in jobs))
    sources = [Source.from_sequence(sequence) for _, sequence in jobs]
    configs = {label: cfg.clone() for label, cfg in trackers.configs.items()}
    workers = min(worker_count(cfg.FFT, sources) for cfg in configs.values() or [load_config("flow")])
    for cfg in configs.values():
        cfg.FFT.THREADS = thread_count(cfg.FFT.THREADS) // workers
    with (
        TemporaryDirectory() as scratch,
        blas_threads(max(thread_count(0) // workers, 1)),
        ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool,
    ):
        folders = [Path(scratch, str(number)) for number in range(len(sequences))]
        ready = dict(zip(sequences, pool.map(with_frames, sequences, folders), strict=True))
        run = partial(run_sequence, Trackers(configs, trackers.peers))
        done = pool.map(run, [ready[sequence] for _, sequence in jobs], [cells[name].condition for name, _ in jobs])
        tallies: dict[str, dict[str, dict[str, Tally]]] = {name: {} for name in cells}
        for (name, sequence), tally in zip(jobs, tqdm(done, total=len(jobs), disable=None, leave=False), strict=True):
            tallies[name][sequence.name] = tally
    return {name: combine_trials(dict(sorted(each.items()))) for name, each in tallies.items()}


def tune_peer(cells: Mapping[str, Cell], trials: int) -> dict[str, float]:
    """The settings of ``BEST_PEER`` with the best mean HOTA over the cells."""
    from flowfuse.evaluation.search import Settings, search  # needs Optuna

    def mean_hota(batch: dict[int, Settings]) -> dict[int, float]:
        shared: dict = {}  # each sequence's process gets its own copy
        peers = {str(number): (BEST_PEER, {**settings, "shared": shared}) for number, settings in batch.items()}
        results = measure(cells, Trackers(peers=peers)).values()
        return {number: mean(result[str(number)][COMBINED]["HOTA"] for result in results) for number in batch}

    _, settings, _ = max(search(PEER_RANGES, mean_hota, trials, batch_size=20), key=lambda trial: trial[2])
    return settings


def print_table(heading: list[str], rows: Iterable[list[str]]) -> None:
    print(f"| {' | '.join(heading)} |\n{'|---' * len(heading)}|")
    for row in rows:
        print(f"| {' | '.join(row)} |")


def _figures(cell: dict[str, Figures], label: str, sequence: str) -> str:
    return " / ".join(format_figures({m: cell[label][sequence][m] for m in METRICS})) if label in cell else ""


def _rows(cell: dict[str, Figures], name: str, each: bool) -> dict[str, str]:
    """The title of the combined figures' row, and of ``each`` sequence's."""
    sequences = next(iter(cell.values()), {}) if each else ()
    return {**{sequence: f"{name}, {sequence}" for sequence in sequences}, COMBINED: name}


def print_by_tracker(results: Results, each: bool) -> None:
    rows = {
        title: [title, *(_figures(other, label, sequence) for other in results.values())]
        for cell in results.values()
        for label in cell
        for sequence, title in _rows(cell, label, each).items()
    }
    print_table([" / ".join(METRICS), *results], rows.values())


def print_by_cell(results: Results, labels: list[str], each: bool, peers: Iterable[str] = ()) -> None:
    """With ``peers``, each row starts with the one that has the best HOTA in its cell."""
    rows = []
    for name, cell in results.items():
        best = max(peers, key=_hota_in(cell), default=None)
        for sequence, title in _rows(cell, name, each).items():
            rival = [best, _figures(cell, best, sequence)] if best else []
            rows.append([title, *rival, *(_figures(cell, label, sequence) for label in labels)])
    print_table(["cell", *(["best peer", "its figures"] if peers else []), *labels], rows)
    everywhere = [label for label in labels if all(label in cell for cell in results.values())]
    means = (f"{label} {mean(_hota_in(cell)(label) for cell in results.values()):.1f}" for label in everywhere)
    print(f"\nMean HOTA: {'; '.join(means)}.\n")


def _hota_in(cell: dict[str, Figures]) -> Callable[[str], float]:
    return lambda label: cell[label][COMBINED]["HOTA"]


def load_named(name: str, options: list[str]) -> CfgNode:
    """A preset, or a YAML file over the default preset."""
    return (
        load_config(name, options=options) if name in preset_names() else load_config(config_file=name, options=options)
    )


def choose_cells(data: Path, names: list[str] | None, conditions: list[str] | None) -> tuple[dict[str, Cell], bool]:
    """The cells to run, and whether they are the suite's."""
    if find_sequences(data):
        if names:
            raise InputError(f"{data}: --cells is for the suite's folder; plain sequences take --conditions")
        return {condition: Cell(data, condition) for condition in conditions or ("native", "low", "weak")}, False
    if not (cells := suite_cells(data)):
        raise InputError(f"{data}: no sequences in it, nor in val/, video/ or boxes/val/")
    if conditions:
        raise InputError(f"{data}: --conditions is for plain sequences; the suite takes --cells")
    if absent := [name for name in names or () if name not in cells]:
        raise InputError(f"{data}: no cell named {absent[0]}; it has {', '.join(cells)}")
    return {name: cells[name] for name in names or cells}, True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    conditions = "; ".join(f"{name}: {meaning}" for name, meaning in CONDITIONS.items())
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("--configs", nargs="*", default=["fast", "flow"], help="presets or YAML files")
    parser.add_argument("--cells", nargs="+", metavar="NAME", help="only these of the suite, as in: walk-low kitti")
    parser.add_argument("--conditions", nargs="+", choices=CONDITIONS, metavar="NAME", help=conditions)
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY VALUE", help="settings for every config")
    parser.add_argument("--offline", action="store_true", help="add the first config, offline")
    parser.add_argument("--ablations", action="store_true", help="add the first config without each cue")
    parser.add_argument("--peers", action="store_true", help="add the trackers of tools/peers.txt")
    parser.add_argument("--tune-peer", type=int, metavar="TRIALS", help=f"add {BEST_PEER}, tuned on these sequences")
    parser.add_argument("--each", action="store_true", help="add a row per sequence")
    args = parser.parse_args()
    if (args.offline or args.ablations) and not args.configs:
        parser.error("--offline and --ablations need a config")
    cells, is_suite = choose_cells(args.data, args.cells, args.conditions)

    def variants(changes: Mapping[str, str]) -> dict[str, CfgNode]:
        return {
            f"{Path(args.configs[0]).stem}, {label}": load_named(args.configs[0], args.set + settings.split())
            for label, settings in changes.items()
        }

    configs = {Path(name).stem: load_named(name, args.set) for name in args.configs}
    configs |= variants({"offline": "FFT.OFFLINE.ENABLED True"} if args.offline else {})
    ablated = variants(ABLATIONS if args.ablations else {})
    peers = {name: (name, dict[str, float]()) for name in PEERS if args.peers}
    if args.tune_peer:
        tuned = tune_peer({name: cell for name, cell in cells.items() if cell.condition != "frames"}, args.tune_peer)
        print(f"{BEST_PEER}, tuned: {', '.join(f'{name} {value:.2f}' for name, value in tuned.items())}\n")
        peers[f"{BEST_PEER}, tuned"] = BEST_PEER, tuned
    results = measure(cells, Trackers(configs | ablated, peers))
    if not is_suite:
        print_by_tracker(results, args.each)
        return
    print(f"Figures are {' / '.join(METRICS)}.\n")
    print_by_cell(results, list(configs), args.each, peers)
    if ablated:
        print_by_cell(results, [next(iter(configs)), *ablated], args.each)
    if peers:
        print_by_cell(results, list(peers), args.each)


if __name__ == "__main__":
    try:
        main()
    except (InputError, MissingPackageError, OSError) as error:
        sys.exit(f"error: {error}")
