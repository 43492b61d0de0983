#!/usr/bin/env python3
"""Time flowfuse beside its peers, in one run, and print Markdown tables. It needs an idle machine."""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmark_commands import evaluation, training, whole_runs
from benchmark_growth import growth
from benchmark_trackers import boxes_alone, key_frames, paper, trackers, yolo
from timing import Row

from flowfuse.io.sources import Footage, find_sources
from flowfuse.runtime.threads import thread_count


def main() -> None:
    parts = ["trackers", "boxes", "paper", "video", "eval", "training", "growth"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("small", type=Path, help="a folder of labelled MOT15 sequences")
    parser.add_argument("large", type=Path, help="a folder of labelled sequences, some of them 1080p")
    parser.add_argument("--boxes", type=Path, help="a folder of sequences without frames")
    parser.add_argument("--reid", type=Path, metavar="FILE.onnx", help="adds BoxMOT's BotSort with this model")
    parser.add_argument("--detector", type=Path, metavar="FILE.onnx", help="adds this model, on the --clips")
    parser.add_argument("--clips", nargs="+", type=Path, default=[], metavar="VIDEO")
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--longest", type=int, default=20_000, help="frames in the longest video")
    args = parser.parse_args()
    large = [source for source in find_sources(args.large) if next(Footage(source).images()).shape[0] == 1080]
    footage = max(map(Footage, large), key=lambda footage: footage.length or 0)
    frames = list(islice(footage, 100))
    images, folder = [frame.image for frame in frames if frame.image is not None], Path(tempfile.mkdtemp())

    def rows() -> Iterator[Row]:
        if "trackers" in args.only:
            detector = yolo(folder)
            yield from trackers("small frames", find_sources(args.small), detector, args.reid)
            yield from trackers("1080p", large, detector, args.reid)
            if args.detector:
                yield from (key_frames(clip, args.detector) for clip in args.clips)
        if "boxes" in args.only:
            yield from boxes_alone(find_sources(args.boxes) if args.boxes else [])
        if "paper" in args.only:
            yield paper(frames[:3], footage.fps, folder)
        if "video" in args.only:
            yield from whole_runs(images, footage.fps, folder)
        if "eval" in args.only:
            yield evaluation(args.small, folder)
        if "training" in args.only:
            yield from (training(args.large, config) for config in ("fuse_stage1.yaml", "flow.yaml"))

    try:
        print(f"| on {thread_count(0)} threads | ms | against | ms | as fast |\n|---|---|---|---|---|")
        for what, against, ours, theirs in rows():
            print(f"| {what} | {ours:.1f} | {against} | {theirs:.1f} | {theirs / ours:.2f}x |", flush=True)
        if "growth" in args.only:
            print("\n| growth | measured |\n|---|---|")
            for what, measured in growth(images, folder, args.longest):
                print(f"| {what} | {measured} |", flush=True)
    finally:
        shutil.rmtree(folder)


if __name__ == "__main__":
    main()
