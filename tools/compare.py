#!/usr/bin/env python3
"""Score presets, config files and other trackers on labelled sequences, and print a Markdown table.

Conditions: `native` uses each sequence's det/det.txt, `low` the same at about 2.5 frames a second, `weak` its
det/weak.txt, and `frames` no detections.
"""

import argparse
import sys
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

from fvcore.common.config import CfgNode
from peer_trackers import PEERS, Peer

from flowfuse.config import load_config, preset_names
from flowfuse.errors import InputError
from flowfuse.evaluation.metrics import COMBINED, Figures, format_figures
from flowfuse.evaluation.trials import MakeTracker, combine_trials, predictors, run_trials
from flowfuse.io.formats.reading import read_boxes
from flowfuse.io.sources import Footage, Source, find_sources

CONDITIONS = ("native", "low", "weak", "frames")
LOW_FPS = 2.5
METRICS = ("HOTA", "MOTA", "IDF1", "IDSW")
ABLATIONS = {
    "greedy matching by overlap": "FFT.MATCH.METHOD greedy",
    "no colour": "FFT.MATCH.APPEARANCE 0",
    "no filter": "FFT.FILTER.ENABLED False",
    "no flow": "FFT.FLOW.ESTIMATOR none",
    "median flow, no head": "FFT.FLOW.WEIGHTS median",
    "the backbone on every frame": "FFT.FUSE.INTERVAL 0",
    "no backtracking": "FFT.BACKTRACK.FRAMES 1",
    "the refiner trusted outright": "FFT.FUSE.RULE best",
    "new tracks reported at once": "FFT.START_EVIDENCE 0",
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

Makers = Callable[[Source], Mapping[str, MakeTracker]]


def load_named(name: str, options: list[str]) -> CfgNode:
    """A preset, or a YAML file over the default preset."""
    return (
        load_config(name, options=options) if name in preset_names() else load_config(config_file=name, options=options)
    )


def measure(sequences: Path, condition: str, makers: Makers) -> dict[str, Figures]:
    """Each tracker's figures in one condition."""
    tallies = {}
    for source in find_sources(sequences, Path("det/weak.txt") if condition == "weak" else None):
        step = max(round(Footage(source).fps / LOW_FPS), 1) if condition == "low" else 1
        source = replace(source, detections=None) if condition == "frames" else source
        tallies[source.name] = run_trials(source, makers(source), step=step)
    return combine_trials(tallies)


def peers(source: Source, wanted: Mapping[str, tuple[str, dict]]) -> dict[str, MakeTracker]:
    """For each label, a peer by name, with its settings."""
    if source.detections is None or not wanted:
        return {}
    scores = read_boxes(source.detections).scores
    return {label: partial(Peer, name, scores, **settings) for label, (name, settings) in wanted.items()}


def tune_peer(sequences: Path, conditions: list[str], trials: int) -> dict[str, float]:
    """The settings of ``BEST_PEER`` with the best mean HOTA over the conditions."""
    from flowfuse.evaluation.search import Settings, search  # needs Optuna

    def mean_hota(batch: dict[int, Settings]) -> dict[int, float]:
        def makers(source: Source) -> dict[str, MakeTracker]:
            shared: dict = {}
            return peers(source, {str(n): (BEST_PEER, {**each, "shared": shared}) for n, each in batch.items()})

        results = [measure(sequences, condition, makers) for condition in conditions]
        return {n: sum(result[str(n)][COMBINED]["HOTA"] for result in results) / len(results) for n in batch}

    _, settings, _ = max(search(PEER_RANGES, mean_hota, trials, batch_size=20), key=lambda trial: trial[2])
    return settings


def print_table(results: dict[str, dict[str, Figures]], each: bool) -> None:
    print(f"| {' / '.join(METRICS)} | {' | '.join(results)} |\n{'|---' * (len(results) + 1)}|")
    rows = {(name, sequence): None for trackers in results.values() for name in trackers for sequence in trackers[name]}
    for name, sequence in rows:
        if each or sequence == COMBINED:
            cells = [
                " / ".join(format_figures({m: trackers[name][sequence][m] for m in METRICS}))
                if name in trackers
                else ""
                for trackers in results.values()
            ]
            print(f"| {name}{f', {sequence}' * (sequence != COMBINED)} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sequences", type=Path)
    parser.add_argument("--configs", nargs="*", default=["fast", "flow"], help="presets or YAML files")
    parser.add_argument("--conditions", nargs="+", default=CONDITIONS[:3], choices=CONDITIONS)
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY VALUE", help="settings for every config")
    parser.add_argument("--offline", action="store_true", help="add the first config, offline")
    parser.add_argument("--ablations", action="store_true", help="add the first config without each addition")
    parser.add_argument("--peers", action="store_true", help="add the trackers of tools/peers.txt")
    parser.add_argument("--tune-peer", type=int, metavar="TRIALS", help=f"add {BEST_PEER}, tuned on these sequences")
    parser.add_argument("--each", action="store_true", help="add a row per sequence")
    args = parser.parse_args()
    configs = {Path(name).stem: load_named(name, args.set) for name in args.configs}
    variants = {"offline": "FFT.OFFLINE.ENABLED True"} if args.offline else {}
    for label, settings in {**variants, **(ABLATIONS if args.ablations else {})}.items():
        configs[f"{Path(args.configs[0]).stem}, {label}"] = load_named(args.configs[0], args.set + settings.split())
    ours, theirs = predictors(configs), {name: (name, dict[str, float]()) for name in PEERS if args.peers}
    if args.tune_peer:
        tuned = tune_peer(args.sequences, [c for c in args.conditions if c != "frames"], args.tune_peer)
        print(f"{BEST_PEER}, tuned: {', '.join(f'{name} {value:.2f}' for name, value in tuned.items())}\n")
        theirs[f"{BEST_PEER}, tuned"] = BEST_PEER, tuned
    results = {c: measure(args.sequences, c, lambda source: {**ours, **peers(source, theirs)}) for c in args.conditions}
    print_table(results, args.each)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"error: {error}")
