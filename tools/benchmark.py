#!/usr/bin/env python3
"""Time flowfuse beside its peers, in one run, and print Markdown tables. It needs an idle machine."""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, redirect_stdout
from fractions import Fraction
from itertools import islice
from pathlib import Path

import av
import cv2
import numpy as np
from peer_trackers import Peer, import_ultralytics

from flowfuse import FFTPredictor, get_config
from flowfuse.io.media.video_writer import VideoWriter
from flowfuse.io.sources import Footage, Frame, Source, find_sources
from flowfuse.runtime.threads import thread_count

CONFIGS = Path(__file__).resolve().parents[1] / "projects" / "FFT" / "configs"
FLOWFUSE = [sys.executable, "-m", "flowfuse"]
TURNS = 3  # two close times are taken in turns and averaged, as a machine's speed drifts
Row = tuple[str, str, float, float]  # what, against what, and the milliseconds of each

TRACKEVAL = """
import sys, trackeval
from pathlib import Path
gt, results = map(Path, sys.argv[1:])
data = trackeval.datasets.MotChallenge2DBox({
    "GT_FOLDER": str(gt), "TRACKERS_FOLDER": str(results.parent), "TRACKERS_TO_EVAL": [results.name],
    "TRACKER_SUB_FOLDER": "", "BENCHMARK": "MOT15", "SKIP_SPLIT_FOL": True,
    "SEQ_INFO": {path.stem: None for path in results.glob("*.txt")},
})
quiet = dict.fromkeys(["OUTPUT_SUMMARY", "OUTPUT_DETAILED", "PLOT_CURVES", "TIME_PROGRESS"], False)
metrics = trackeval.metrics
trackeval.Evaluator(quiet).evaluate([data], [metrics.HOTA(), metrics.CLEAR(), metrics.Identity()])
"""


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def process(*command: object) -> tuple[float, float]:
    """A whole process's seconds and peak megabytes."""
    start = time.perf_counter()
    # A child's peak counts its parent's memory at the fork, so a small process starts it.
    launcher = "import resource,subprocess,sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    launcher += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    peak = subprocess.run([sys.executable, "-Sc", launcher, *map(str, command)], check=True, capture_output=True).stdout
    return time.perf_counter() - start, int(peak) / 1024


def yolo(folder: Path) -> Callable[[np.ndarray], object]:
    """YOLO26n at 640x384 on ONNX Runtime. Untrained weights take the same time."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import_ultralytics()
    import onnxruntime
    import torch
    from ultralytics import YOLO

    with redirect_stdout(sys.stderr):
        model = YOLO("yolo26n.yaml")
        for parameter in model.parameters():  # zeros and ones would let the exporter merge layers
            parameter.data += 0.01 * torch.randn_like(parameter)
        model.save(folder / "yolo.pt")
        path = YOLO(folder / "yolo.pt").export(format="onnx", imgsz=(384, 640), simplify=False)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count(0)
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or it would slow BoT-SORT
    session = onnxruntime.InferenceSession(path, options)
    return lambda frame: session.run(None, {"images": cv2.dnn.blobFromImage(frame, 1 / 255, (640, 384), swapRB=True)})


def trackers(label: str, sources: list[Source], detector: Callable[[np.ndarray], object]) -> Iterator[Row]:
    """The trackers take turns, 50 decoded frames at a time."""
    totals, count = dict.fromkeys(["flow", "fast", "own", "botsort", "yolo"], 0.0), 0
    for source in sources:
        footage = Footage(source)
        flow, fast, own = (FFTPredictor(get_config(name), footage.fps) for name in ("flow", "fast", "fast"))
        runs: dict[str, Callable] = {"flow": flow, "fast": fast, "own": lambda frame, _, own=own: own(frame)}
        runs |= {
            "botsort": Peer("ultralytics botsort", np.ones(1), footage.fps),
            "yolo": lambda frame, _: detector(frame),
        }
        frames = iter(footage)
        while batch := list(islice(frames, 50)):
            count += len(batch)
            for name, run in runs.items():
                start = time.perf_counter()
                for frame in batch:
                    run(frame.image, frame.detections)
                totals[name] += time.perf_counter() - start
    each = {name: 1000 * total / count for name, total in totals.items()}
    yield f"`flow`, {label}", "BoT-SORT", each["flow"], each["botsort"]
    yield f"`fast`, built-in detector, {label}", "YOLO26n + BoT-SORT", each["own"], each["yolo"] + each["botsort"]
    yield f"`fast`, supplied detections, {label}", "BoT-SORT", each["fast"], each["botsort"]


def paper(frames: list[Frame], fps: float, folder: Path) -> Row:
    """The full-size networks, with random weights."""
    import torch
    from detectron2.modeling import build_model

    from flowfuse.config import merge_file
    from flowfuse.modeling.build import default_config
    from flowfuse.modeling.flow import FlowNet2

    network, cfg = default_config(), get_config("paper")
    merge_file(network, CONFIGS / "paper" / "Base-FuseTracker.yaml")
    network.MODEL.DEVICE = "cpu"
    weights = build_model(network).state_dict()
    for name in [name for name in weights if name.endswith("conv3.norm.weight")]:
        weights[name] *= 0.1  # or a hundred random layers overflow
    torch.save(weights, folder / "fuse.pth")
    torch.save(FlowNet2().state_dict(), folder / "flownet2.pth")
    cfg.FFT.FUSE.WEIGHTS, cfg.FFT.FLOW.ESTIMATOR_WEIGHTS = str(folder / "fuse.pth"), str(folder / "flownet2.pth")
    cfg.FFT.FLOW.WEIGHTS = "flowfuse://flow_tracker"
    cfg.FFT.BACKTRACK.FRAMES = 1  # random weights lose every track; this is the preset at its cheapest

    def per_frame(predictor: FFTPredictor) -> float:
        predictor(frames[0].image, frames[0].detections)
        return 1000 * seconds(lambda: [predictor(f.image, f.detections) for f in frames[1:]]) / (len(frames) - 1)

    return "`fast`, 1080p", "`paper`", per_frame(FFTPredictor(fps=fps)), per_frame(FFTPredictor(cfg, fps))


def write_video(path: Path, frames: Iterator[np.ndarray], fps: float) -> Path:
    with closing(VideoWriter(path, fps, thread_count(0))) as video:
        for number, frame in enumerate(frames):
            video.write(frame, number / fps)
    return path


def to_and_fro(frames: list[np.ndarray], count: int) -> Iterator[np.ndarray]:
    turn = len(frames) - 1
    return (frames[turn - abs(number % (2 * turn) - turn)] for number in range(count))


def whole_run(frames: list[np.ndarray], fps: float, folder: Path) -> Row:
    count, predictor = 600, FFTPredictor(fps=fps)
    clip = write_video(folder / "clip.mp4", to_and_fro(frames, count), fps)

    def turn(number: int) -> tuple[float, float]:
        predictor.reset()
        decoded = Footage(find_sources(clip)[0], threads=thread_count(0)).images()
        parts = seconds(lambda: write_video(folder / "copy.mp4", decoded, fps))
        parts += seconds(lambda: [predictor(frame) for frame in to_and_fro(frames, count)])
        return process(*FLOWFUSE, "track", clip, "--video", "--out", folder / f"whole{number}")[0], parts

    whole, parts = 1000 * np.mean([turn(number) for number in range(TURNS)], axis=0) / count
    return "`track --video`, 1080p, whole process", "predictor + decode + encode", whole, parts


def evaluation(sequences: Path, folder: Path) -> Row:
    process(*FLOWFUSE, "track", sequences, "--preset", "flow", "--out", folder / "results")
    commands = [*FLOWFUSE, "eval"], [sys.executable, "-c", TRACKEVAL]
    ours, theirs = (min(process(*c, sequences, folder / "results")[0] for _ in range(2)) for c in commands)
    return "`flowfuse eval`, whole process", "TrackEval", 1000 * ours, 1000 * theirs


def training(sequences: Path, config: str) -> Row:
    import torch
    from detectron2.utils.events import EventStorage

    from flowfuse.config import merge_file
    from flowfuse.data.datasets import register_config_datasets
    from flowfuse.data.pairs import SYNTHETIC
    from flowfuse.engine.trainer import Trainer
    from flowfuse.modeling.build import default_config

    # FlowTracker's loader reads each frame once, in the first few hundred of its thousands of steps.
    cfg, (warm_up, steps) = default_config(), (600, 300) if config == "flow.yaml" else (5, 30)
    merge_file(cfg, CONFIGS / config)
    cfg.MODEL.DEVICE, cfg.DATASETS.TEST = "cpu", ()
    if config == "flow.yaml":
        cfg.DATASETS.TRAIN = (SYNTHETIC, str(sequences))
    else:
        cfg.DATASETS.TRAIN, cfg.DATASETS.SHARES = (str(sequences),), []
    register_config_datasets(cfg)
    model, loader = Trainer.build_model(cfg).train(), iter(Trainer.build_train_loader(cfg))
    optimizer, seen = Trainer.build_optimizer(cfg, model), deque[list](maxlen=steps)

    def train(batches: Iterator) -> None:
        for batch in batches:
            seen.append(batch)
            optimizer.zero_grad()
            torch.stack(list(model(batch).values())).sum().backward()
            optimizer.step()

    def turn() -> tuple[float, float]:
        return seconds(lambda: train(islice(loader, steps))), seconds(lambda: train(iter(list(seen))))

    with EventStorage():
        train(islice(loader, warm_up))
        loading, in_memory = 1000 * np.mean([turn() for _ in range(TURNS)], axis=0) / steps
    return f"a training step, `{config}`", "batches in memory", loading, in_memory


def growth(frames: list[np.ndarray], folder: Path, longest: int) -> Iterator[tuple[str, str]]:
    loop = write_video(folder / "loop.mp4", to_and_fro(frames, 2 * len(frames) - 2), 30)
    for count in (longest // 10, longest):
        clip = repeat_video(loop, folder / f"{count}.mp4", count)
        elapsed, peak = process(*FLOWFUSE, "track", clip, "--out", folder / "growth")
        yield f"{count:,} frames of 1080p, `fast`", f"{elapsed:.1f} s, {peak:.0f} MB"
    for name in ("flow", "fast"):
        yield f"30 and 300 targets, `{name}`", " and ".join(f"{crowd(frames[0], name, n):.1f} ms" for n in (30, 300))
    clip = write_video(folder / "4k.mp4", (cv2.resize(f, (3840, 2160)) for f in to_and_fro(frames, 60)), 30)
    predictor, tracking = FFTPredictor(), 0.0
    decoding = seconds(lambda: [None for _ in Footage(find_sources(clip)[0], threads=thread_count(0))])
    for image, _, _ in Footage(find_sources(clip)[0]):
        tracking += seconds(lambda image=image: predictor(image))  # type: ignore[misc]
    yield "4K: decoding, and `fast`", f"{1000 * decoding / 60:.1f} ms and {1000 * tracking / 60:.1f} ms"
    yield "`flowfuse --help`", f"{process(*FLOWFUSE, '--help')[0]:.2f} s"
    one = write_video(folder / "one.mp4", iter(frames[:1]), 30)
    yield "a one-frame video, start to end", f"{process(*FLOWFUSE, 'track', one, '--out', folder / 'growth')[0]:.2f} s"


def repeat_video(clip: Path, out: Path, count: int) -> Path:
    """A long video, without encoding one."""
    with av.open(str(clip)) as source, av.open(str(out), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        packets = [(bytes(packet), packet.is_keyframe) for packet in source.demux(video=0) if packet.size]
        for number in range(count):
            data, is_keyframe = packets[number % len(packets)]
            packet = av.Packet(data)
            packet.stream, packet.is_keyframe, packet.time_base = stream, is_keyframe, Fraction(1, 30)
            packet.pts = packet.dts = number
            target.mux(packet)
    return out


def crowd(frame: np.ndarray, preset: str, targets: int) -> float:
    corners = np.random.default_rng(0).permutation(np.indices((30, 10)).reshape(2, -1).T)[:targets] * (62, 105)
    rows, predictor = (
        np.hstack([corners, np.add(corners, (36, 90)), np.ones((targets, 1))]),
        FFTPredictor(get_config(preset)),
    )
    return 1000 * seconds(lambda: [predictor(frame, np.add(rows, (n % 2, 0, n % 2, 0, 0))) for n in range(60)]) / 60


def main() -> None:
    parts = ["trackers", "paper", "video", "eval", "training", "growth"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("small", type=Path, help="a folder of labelled MOT15 sequences")
    parser.add_argument("large", type=Path, help="a folder of labelled sequences, some of them 1080p")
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
            yield from trackers("small frames", find_sources(args.small), detector)
            yield from trackers("1080p", large, detector)
        if "paper" in args.only:
            yield paper(frames[:3], footage.fps, folder)
        if "video" in args.only:
            yield whole_run(images, footage.fps, folder)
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
