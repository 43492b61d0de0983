"""Training batches for either network."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.data import build_detection_train_loader
from detectron2.data.samplers import RepeatFactorTrainingSampler

from ..errors import InputError
from .datasets import load_records
from .detection_mapper import DetectionMapper
from .pairs import PairMapper, make_pairs


def trains_motion(cfg: CfgNode) -> bool:
    return cfg.MODEL.META_ARCHITECTURE == "FlowTracker"


def training_samples(cfg: CfgNode) -> list[list[dict]]:
    """The samples of each of ``DATASETS.TRAIN``: images for FuseTracker, pairs for FlowTracker."""
    if not cfg.DATASETS.TRAIN:
        raise InputError("DATASETS.TRAIN names no dataset")
    datasets = []
    for name in cfg.DATASETS.TRAIN:
        samples = load_records(name, cfg.DATASETS.CLASSES)
        if trains_motion(cfg):
            samples = make_pairs(samples, cfg.INPUT.PAIRS.INTERVALS)
        elif cfg.DATALOADER.FILTER_EMPTY_ANNOTATIONS:
            samples = [
                s
                for s in samples
                if s.get("is_background") or any(not each.get("iscrowd") for each in s["annotations"])
            ]
        if not samples:
            raise InputError(f"dataset {name} has nothing to train on")
        datasets.append(samples)
    return datasets


def build_train_loader(cfg: CfgNode) -> Iterable:
    datasets = training_samples(cfg)
    records = [sample for samples in datasets for sample in samples]
    return build_detection_train_loader(
        records,
        mapper=PairMapper(cfg, is_train=True) if trains_motion(cfg) else DetectionMapper(cfg, records),
        sampler=RepeatFactorTrainingSampler(_repeat_factors(datasets, cfg.DATASETS.SHARES)),
        total_batch_size=cfg.SOLVER.IMS_PER_BATCH,
        aspect_ratio_grouping=cfg.DATALOADER.ASPECT_RATIO_GROUPING and not trains_motion(cfg),
        num_workers=cfg.DATALOADER.NUM_WORKERS,
    )


def _repeat_factors(datasets: list[list[dict]], shares: list[float]) -> torch.Tensor:
    total = sum(map(len, datasets))
    if not shares:
        return torch.ones(total)
    if len(shares) != len(datasets):
        raise InputError(f"DATASETS.SHARES has {len(shares)} entries for {len(datasets)} datasets")
    factors = []
    for samples, share in zip(datasets, shares, strict=True):
        # A sequence's frames are much alike, so a long one counts by the root of its length.
        lengths = Counter(sample.get("sequence") for sample in samples)
        weights = np.array([lengths[sample.get("sequence")] ** -0.5 for sample in samples])
        factors.append(weights / weights.sum() * total * share / sum(shares))
    return torch.from_numpy(np.concatenate(factors))
