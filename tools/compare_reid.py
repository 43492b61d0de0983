#!/usr/bin/env python3
"""IDF1 and identity switches with colour alone and with a re-identification model, in cells of the accuracy suite.

KEY VALUE pairs at the end change flowfuse's settings.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path
from statistics import mean
from tempfile import TemporaryDirectory

import numpy as np
from compare import choose_cells, print_table
from fvcore.common.config import CfgNode
from suite import Cell, under_condition, with_frames

from flowfuse import Detections, FFTPredictor, InputError, Tracks
from flowfuse.commands.arguments import split_settings
from flowfuse.config import load_config
from flowfuse.evaluation.metrics import COMBINED
from flowfuse.evaluation.trials import MakeTracker, combine_trials, predictors, run_trials
from flowfuse.io.sequences import find_sequences
from flowfuse.runtime.reid import ReidModel

COLOUR, NEEDED, EVERY = "colour alone", "the model where needed", "the model on every crop"


class Run:
    """A predictor that counts its detections. With a ``model``, each of them is given its embedding."""

    def __init__(self, make: MakeTracker, model: ReidModel | None = None) -> None:
        self._make, self._model, self.detections = make, model, 0

    def start(self, fps: float, size: tuple[int, int] | None) -> "Run":
        predictor = self._make(fps, size)
        assert isinstance(predictor, FFTPredictor)
        self.predictor = predictor
        return self

    def __call__(self, frame: np.ndarray | None, found: Detections | None, time: float) -> Tracks:
        self.detections += len(found or ())
        if self._model and found and frame is not None:
            found = replace(found, embeddings=self._model(frame, found.boxes))
        return self.predictor(frame, found, time)


def measure(cell: Cell, cfg: CfgNode, model: Path, every_crop: bool) -> tuple[dict[str, dict], float]:
    """Each way's figures, and the share of the crops that were needed."""
    with_model, tallies, crops, detections = cfg.clone(), {}, 0, 0
    with_model.FFT.MATCH.REID = str(model)
    makers = predictors({COLOUR: cfg, NEEDED: with_model})
    for sequence in find_sequences(cell.folder):
        runs = {label: Run(make) for label, make in makers.items()}
        runs |= {EVERY: Run(makers[COLOUR], ReidModel(model))} if every_crop else {}
        with TemporaryDirectory() as scratch:
            ready = with_frames(sequence, Path(scratch, "frames"))
            footage, step = under_condition(ready, cell.condition, Path(scratch))
            footage.source.require_frames("a re-identification model")
            tallies[sequence.name] = run_trials(footage, {label: run.start for label, run in runs.items()}, step=step)
        crops, detections = crops + runs[NEEDED].predictor.describer.crops, detections + runs[NEEDED].detections
    figures = combine_trials(tallies)
    return {label: each[COMBINED] for label, each in figures.items()}, crops / max(detections, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, metavar="DATA", help="the accuracy suite's folder")
    parser.add_argument("model", type=Path, metavar="FILE.onnx")
    parser.add_argument("--cells", nargs="+", default=["soccer", "walk-yolox"], metavar="NAME")
    parser.add_argument("--preset", default="fast")
    parser.add_argument("--every-crop", action="store_true", help="also supply an embedding with every detection")
    words, settings = split_settings(sys.argv[1:])
    args = parser.parse_args(words)
    cfg, (cells, _) = load_config(args.preset, None, settings), choose_cells(args.data, args.cells, None)
    results = {name: measure(cell, cfg, args.model, args.every_crop) for name, cell in cells.items()}
    labels = [COLOUR, NEEDED, *[EVERY] * args.every_crop]

    def row(title: str, names: list[str]) -> list[str]:
        means = ([mean(results[name][0][label][m] for name in names) for m in ("IDF1", "IDSW")] for label in labels)
        share = mean(results[name][1] for name in names)
        return [title, *("{:.1f} / {:.0f}".format(*each) for each in means), f"{share:.0%}"]

    rows = [*(row(name, [name]) for name in results), row("mean", list(results))]
    print_table(["IDF1 / switches", *labels, "crops needed"], rows)


if __name__ == "__main__":
    try:
        main()
    except (InputError, OSError) as error:
        sys.exit(f"error: {error}")
