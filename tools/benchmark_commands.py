"""The benchmark's rows for whole commands, and for training."""

import sys
from collections import deque
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
from benchmark_trackers import CONFIGS
from timing import FLOWFUSE, TURNS, Row, process, seconds, to_and_fro, write_video

from flowfuse import FFTPredictor
from flowfuse.io.sources import Footage, find_sources
from flowfuse.runtime.threads import thread_count

SHAPES = "--line 640,0,640,1080 --line 0,700,1920,700 --zone 480,270,1440,270,1440,810,480,810"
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


def whole_runs(frames: list[np.ndarray], fps: float, folder: Path) -> Iterator[Row]:
    count, predictor = 600, FFTPredictor(fps=fps)
    clip = write_video(folder / "clip.mp4", to_and_fro(frames, count), fps)

    def decoded() -> Iterator[np.ndarray]:
        return Footage(find_sources(clip)[0], threads=thread_count(0)).images()

    def turn(number: int) -> list[float]:
        predictor.reset()
        parts = seconds(lambda: write_video(folder / "copy.mp4", decoded(), fps))
        parts += seconds(lambda: [predictor(frame) for frame in to_and_fro(frames, count)])
        track = *FLOWFUSE, "track", clip, "--out", folder / f"whole{number}"
        runs = (process(*track, *options.split())[0] for options in ("", SHAPES, "--video"))
        return [parts, seconds(lambda: deque(decoded(), maxlen=0)), *runs]

    parts, decoding, plain, counting, video = 1000 * np.mean([turn(number) for number in range(TURNS)], axis=0) / count
    yield "`track`, 1080p, whole process", "decoding alone", plain, decoding
    yield "the same with two lines and a zone", "without", counting, plain
    yield "the same with `--video`", "predictor + decode + encode", video, parts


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
        cfg.DATASETS.TRAIN, cfg.DATASETS.SHARES = (SYNTHETIC, str(sequences)), [1, 1]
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
