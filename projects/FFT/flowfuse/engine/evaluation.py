"""What ``train_net.py --eval-only`` reports. Work is shared among processes; only the main one gets the figures."""

import os
import re
from collections import defaultdict

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.data import DatasetCatalog, DatasetMapper, MetadataCatalog, build_detection_test_loader
from detectron2.evaluation import COCOEvaluator, inference_context, inference_on_dataset
from detectron2.utils import comm

from .. import boxes as geometry
from ..data.datasets import frame_range, load_records
from ..data.pairs import PairMapper, make_pairs
from ..evaluation.metrics import COMBINED, combine
from ..evaluation.trials import predictors, run_trials
from ..io.sources import Footage, Source
from ..runtime.patches import apply_deltas, median_shift
from ..runtime.torch_network import TorchNetwork

Results = dict[str, dict[str, float]]


def evaluate_detection(cfg: CfgNode, model: torch.nn.Module, name: str) -> Results:
    """COCO AP of the built-in detector, over ``DATASETS.CLASSES``."""
    records = load_records(name, cfg.DATASETS.CLASSES)
    view = re.sub(r"\W+", "_", name).strip("_")[-60:] + "_detection"  # COCOEvaluator makes a file name of it
    if view in DatasetCatalog:
        DatasetCatalog.remove(view)
    MetadataCatalog.pop(view, None)
    DatasetCatalog.register(view, lambda: records)
    MetadataCatalog.get(view).set(thing_classes=list(cfg.DATASETS.CLASSES))
    folder = os.path.join(cfg.OUTPUT_DIR, "inference")
    labels = os.path.join(folder, f"{view}_coco_format.json")
    if comm.is_main_process() and os.path.exists(labels):
        os.remove(labels)  # Detectron2 would reuse them, whatever has changed since
    comm.synchronize()
    loader = build_detection_test_loader(
        records, mapper=DatasetMapper(cfg, is_train=False), num_workers=cfg.DATALOADER.NUM_WORKERS
    )
    return inference_on_dataset(model, loader, COCOEvaluator(view, output_dir=folder, use_fast_impl=False))


def evaluate_motion(cfg: CfgNode, model: torch.nn.Module, name: str) -> Results:
    """At each interval, the mean IoU with the truth of the head's boxes and of three baselines."""
    pairs = make_pairs(load_records(name, cfg.DATASETS.CLASSES), cfg.INPUT.PAIRS.TEST_INTERVALS)
    samples = map(PairMapper(cfg, is_train=False), pairs[comm.get_rank() :: comm.get_world_size()])
    overlaps: dict[tuple[int, str], list[float]] = defaultdict(list)
    with inference_context(model), torch.no_grad():
        for sample in samples:
            (output,), boxes = model([sample]), sample["boxes"]
            small = boxes * sample["frames"][0].scale
            guesses = {
                "unmoved": np.zeros((len(boxes), 4)),
                "median": np.pad(median_shift(output["flow"], small, span=1), ((0, 0), (0, 2))),
                "central_median": np.pad(median_shift(output["flow"], small), ((0, 0), (0, 2))),
                "head": output["deltas"],
            }
            for method, deltas in guesses.items():
                overlaps[sample["interval"], method] += list(
                    geometry.iou(apply_deltas(boxes, deltas), sample["targets"])
                )
    gathered = comm.gather(dict(overlaps))
    results: Results = defaultdict(dict)
    for interval, method in sorted({key for part in gathered for key in part}):
        values = [value for part in gathered for value in part.get((interval, method), [])]
        results[f"iou_at_interval_{interval}"][method] = float(np.mean(values))
    return results


def evaluate_tracking(cfg: CfgNode, model: torch.nn.Module, name: str) -> Results:
    """The tracker's metrics with ``model`` in it, and the ``FFT`` node's weights for the other network."""
    metadata = MetadataCatalog.get(name)
    if not metadata.get("sequences") or not cfg.TEST.TRACKING:
        return {}
    tallies = {}
    with inference_context(model):
        makers = predictors({"model": cfg}, TorchNetwork(getattr(model, "head", model), cfg))
        for sequence in metadata.sequences[comm.get_rank() :: comm.get_world_size()]:
            footage = Footage(Source.from_sequence(sequence))
            frames = frame_range(footage.length or 0, metadata.half) if metadata.half else None
            tallies[sequence.name] = run_trials(footage, makers, frames)["model"]
    gathered = {sequence: tally for part in comm.gather(tallies) for sequence, tally in part.items()}
    figures = combine(dict(sorted(gathered.items()))) if gathered else {}
    return {"tracking" if sequence == COMBINED else f"tracking_{sequence}": row for sequence, row in figures.items()}
