#!/usr/bin/env python3
"""Narrow a trained FuseTracker's MobileNet, judging its channels on the training crops of a config."""

import argparse
import sys
from itertools import chain, islice
from pathlib import Path

import yaml

from flowfuse.config import merge_file, merge_options
from flowfuse.data.datasets import register_config_datasets
from flowfuse.data.loaders import build_train_loader
from flowfuse.errors import InputError
from flowfuse.modeling.build import default_config, load_network, network_config
from flowfuse.modeling.fuse_tracker import FuseTracker
from flowfuse.modeling.pruning import prune
from flowfuse.modeling.weights import read_checkpoint, save_weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint")
    parser.add_argument("out", type=Path, help="a .safetensors file, to train further or export")
    parser.add_argument("--config-file", required=True)
    parser.add_argument("--error", type=float, default=0.03, help="the share of its variance that each block may lose")
    parser.add_argument("--crops", type=int, default=128)
    parser.add_argument("--set", nargs="+", default=[], metavar="KEY VALUE")
    args = parser.parse_args()
    cfg = default_config()
    merge_file(cfg, args.config_file)
    merge_options(cfg, args.set)
    cfg.DATASETS.TEST = ()
    cfg.INPUT.PERSON_CROP.SIZES = cfg.INPUT.PERSON_CROP.SIZES[:1] * 2  # one size needs no padding
    register_config_datasets(cfg)
    model, architecture = load_network(args.checkpoint)
    if not isinstance(model, FuseTracker):
        raise InputError(f"{args.checkpoint}: not a FuseTracker")
    images = model.preprocess_image(list(islice(chain.from_iterable(build_train_loader(cfg)), args.crops))).tensor
    for name, before, after in prune(model.backbone, images, args.error):
        print(f"{name}: {before} to {after} channels")
    license = read_checkpoint(args.checkpoint).get("license", "")
    save_weights(model, yaml.safe_dump(network_config(architecture)), args.out, license)


if __name__ == "__main__":
    try:
        main()
    except InputError as error:
        sys.exit(f"error: {error}")
