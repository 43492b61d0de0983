#!/usr/bin/env python3
"""flowfuse with an ONNX detector on key frames, beside other trackers that get the same model on every frame.

DATA is the accuracy suite's folder. The detections and the peers' figures are kept in --cache, so that a second run
only tracks. KEY VALUE pairs at the end change flowfuse's settings.
"""

import argparse
import hashlib
import json
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import batched, islice
from pathlib import Path

import numpy as np
from fvcore.common.config import CfgNode
from peer_trackers import PEERS, Peer
from suite import DOMAINS

from flowfuse import Detections, FFTPredictor, InputError, Tracks
from flowfuse.commands.arguments import split_settings
from flowfuse.config import load_config
from flowfuse.evaluation.metrics import COMBINED, combine, score
from flowfuse.evaluation.tallies import Tally
from flowfuse.io.rows import BoxRows
from flowfuse.io.sequences import Sequence, find_sequences
from flowfuse.io.sources import Footage, Source
from flowfuse.runtime.detectors.choice import build_detector

CELLS = {"walk": ("person", 0), "soccer": ("person", 720), "traffic": ("vehicle=car,bus,truck", 0)}  # classes, tile
TIMED_FRAMES, TURN = 200, 25


def open_footage(sequence: Sequence) -> Footage:
    video = sequence.folder / "video.mp4"
    if video.exists():
        return Footage(Source(sequence.name, video, fps=sequence.fps))
    return Footage(replace(Source.from_sequence(sequence), detections=None))


def detect_all(sequence: Sequence, cfg: CfgNode, cache: Path) -> list[Detections]:
    detector, path = build_detector(cfg.FFT), cache / f"{sequence.name}.npz"
    if not path.exists():
        found = map(detector, open_footage(sequence).images())
        np.savez(path, *(np.column_stack([each.boxes, each.scores, each.classes]) for each in found))  # type: ignore[list-item]
    with np.load(path) as frames:
        return [replace(Detections.convert(rows), class_names=detector.class_names) for rows in frames.values()]


def tally(sequence: Sequence, history: list[Tracks]) -> Tally:
    return score(sequence.read_ground_truth(), BoxRows.from_tracks(history), range(1, len(history) + 1))


def hota(tallies: dict[str, Tally]) -> float:
    return combine(tallies)[COMBINED]["HOTA"]


def run_flowfuse(sequence: Sequence, cfg: CfgNode, found: list[Detections]) -> tuple[Tally, int]:
    """Its figures, and how often it asked for detections."""
    footage, history, asked = open_footage(sequence), list[Tracks](), []

    def replay(_: np.ndarray) -> Detections:
        asked.append(len(history))
        return found[len(history)]

    cfg = cfg.clone()
    cfg.FFT.DETECTOR.update(CLASSES="", TILE=0)  # the kept detections have been through both
    predictor = FFTPredictor(cfg, footage.fps, detector=replay)
    for frame in footage:
        history.append(predictor(frame.image, timestamp=frame.time))
    return tally(sequence, history), len(asked)


def run_peers(sequence: Sequence, found: list[Detections]) -> dict[str, Tally]:
    footage, scores = open_footage(sequence), np.concatenate([each.scores for each in found])
    peers = {name: Peer(name, scores, footage.fps) for name in PEERS}
    frames = [
        [peer(image, each) for peer in peers.values()] for image, each in zip(footage.images(), found, strict=True)
    ]
    return {name: tally(sequence, [tracks[column] for tracks in frames]) for column, name in enumerate(peers)}


def milliseconds(sequence: Sequence, cfg: CfgNode) -> tuple[float, float]:
    """Per frame: flowfuse, and the model on every frame with Ultralytics' BoT-SORT. They take turns."""
    footage, totals, count = open_footage(sequence), [0.0, 0.0], 0
    detector, peer = build_detector(cfg.FFT), Peer("ultralytics botsort", np.ones(1), footage.fps)
    runs: list[Callable] = [FFTPredictor(cfg, footage.fps), lambda image: peer(image, detector(image))]
    for batch in batched(islice(footage.images(), TIMED_FRAMES), TURN, strict=False):
        count += len(batch)
        for number, run in enumerate(runs):
            start = time.process_time()
            for image in batch:
                run(image)
            totals[number] += time.process_time() - start
    return 1000 * totals[0] / count, 1000 * totals[1] / count


def measure(name: str, args: argparse.Namespace, settings: list[str]) -> Iterator[str]:
    """One cell's row."""
    sequences, cfg = find_sequences(args.data / DOMAINS[name][0]), load_config(args.preset, None, settings)
    if not sequences:
        raise InputError(f"{args.data / DOMAINS[name][0]}: no sequences")
    options = cfg.FFT.DETECTOR
    options.update(MODEL=str(args.model), CLASSES=CELLS[name][0], TILE=CELLS[name][1])
    made_from = args.model.read_bytes() + repr([CELLS[name], options.MIN_SCORE, options.DEFAULT_FLOOR]).encode()
    cache = args.cache / f"{name}-{hashlib.sha256(made_from).hexdigest()[:12]}"
    cache.mkdir(parents=True, exist_ok=True)
    found = {sequence: detect_all(sequence, cfg, cache) for sequence in sequences}

    ours = {sequence.name: run_flowfuse(sequence, cfg, each) for sequence, each in found.items()}
    yield name
    yield f"{hota({key: figures for key, (figures, _) in ours.items()}):.1f}"
    yield f"{sum(runs for _, runs in ours.values()) / sum(map(len, found.values())):.0%}"

    kept = cache / "peers.json"
    if args.peers and not kept.exists():
        theirs = {sequence.name: run_peers(sequence, each) for sequence, each in found.items()}
        kept.write_text(json.dumps({peer: hota({key: each[peer] for key, each in theirs.items()}) for peer in PEERS}))
    peers = json.loads(kept.read_text()) if kept.exists() else {}
    yield "{1:.1f}, {0}".format(*max(peers.items(), key=lambda item: item[1])) if peers else ""
    yield "{:.1f} against {:.1f}".format(*milliseconds(sequences[0], cfg)) if args.speed else ""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("model", type=Path, metavar="FILE.onnx", help="a detector of COCO's classes")
    parser.add_argument("--cells", nargs="+", choices=CELLS, default=list(CELLS))
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--peers", action="store_true", help="run the other trackers, unless their figures are kept")
    parser.add_argument("--speed", action="store_true", help="also time both ways, as processor time")
    parser.add_argument("--cache", type=Path, default=Path("output/key_frames"), metavar="DIR")
    words, settings = split_settings(sys.argv[1:])
    args = parser.parse_args(words)
    print("| cell | HOTA | frames detected | best peer, on every frame | ms a frame |\n|---|---|---|---|---|")
    try:
        for name in args.cells:
            print(f"| {' | '.join(measure(name, args, settings))} |", flush=True)
    except (InputError, OSError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
