#!/usr/bin/env python3
"""Train or evaluate FuseTracker or FlowTracker. See docs/training.md."""

import argparse

from detectron2.engine import default_argument_parser

from flowfuse.engine.checkpoint import load_for_evaluation
from flowfuse.engine.launch import run, setup
from flowfuse.engine.trainer import Trainer


def main(args: argparse.Namespace) -> object:
    cfg = setup(args)
    if args.eval_only:
        model = Trainer.build_model(cfg)
        load_for_evaluation(model, cfg)
        return Trainer.test(cfg, model)
    trainer = Trainer(cfg)
    trainer.resume_or_load(resume=args.resume)
    return trainer.train()


if __name__ == "__main__":
    run(main, default_argument_parser().parse_args())
