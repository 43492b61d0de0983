"""What must not matter to the default tracker, on simulated scenes with all their faults."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from flowfuse import FFTPredictor, boxes
from flowfuse.data.simulation.chance import Chance
from flowfuse.data.simulation.detector import detect, label
from flowfuse.data.simulation.world import make_world
from flowfuse.evaluation.metrics import COMBINED, combine, score
from flowfuse.io.formats.mot import read_ground_truth
from flowfuse.io.rows import BoxRows

SEEDS, LENGTH = range(6), 60


@cache
def scene(seed):
    """The first one from this seed with a few objects, and with scores that are distinct probabilities."""
    chance = Chance(seed)
    while True:
        world = make_world(chance)
        if len(world.roles) and (truth := label(world, chance)).labelled[:LENGTH].sum() > 200:
            frames = [found for found, _ in detect(world, truth, chance)][:LENGTH]
            scores = np.concatenate([found.scores for found in frames])
            if len(set(scores)) == len(scores) and scores.min() > 0 and 0.5 < scores.max() < 1:
                return world, truth, frames


def track(seed, change=lambda found: found, size=None):
    world, _, frames = scene(seed)
    predictor = FFTPredictor("flow", world.fps, image_size=(size or world.size)[::-1])
    return [predictor(None, change(found)) for found in frames]


def matches(history, rows=lambda tracks: tracks.detection_index):
    return [(tracks.ids.tolist(), rows(tracks).tolist()) for tracks in history]


@pytest.mark.parametrize("seed", SEEDS)
def test_a_mirrored_scene_has_the_same_ids(seed):
    width = scene(seed)[0].size[0]
    assert matches(track(seed, lambda f: replace(f, boxes=boxes.mirror(f.boxes, width)))) == matches(track(seed))


@pytest.mark.parametrize("seed", SEEDS)
def test_scores_in_percent_give_the_same_ids(seed):
    assert matches(track(seed, lambda found: replace(found, scores=100 * found.scores))) == matches(track(seed))


@pytest.mark.parametrize("seed", SEEDS)
def test_reordered_detections_give_the_same_ids(seed):
    rng = np.random.default_rng(seed)
    shuffled = track(seed, lambda found: found[rng.permutation(len(found))])
    assert matches(shuffled, lambda tracks: tracks.boxes) == matches(track(seed), lambda tracks: tracks.boxes)


@pytest.mark.parametrize(
    "matrix", [np.eye(2)[::-1], 3 * np.eye(2), np.eye(2) / 2], ids=["transposed", "larger", "smaller"]
)
def test_hota_holds_when_the_scene_is_transposed_or_scaled(matrix, tmp_path):
    forth, tallies = np.kron(np.eye(2), matrix), ({}, {})
    for seed in SEEDS:
        world, truth, frames = scene(seed)
        times, objects = np.nonzero(truth.labelled[:LENGTH])
        true = truth.boxes[times, objects]
        rows = np.column_stack([times + 1, objects + 1, true[:, :2] + 1, boxes.sizes(true), np.ones((len(true), 3))])
        np.savetxt(tmp_path / "gt.txt", rows, "%.8g", ",")
        changed = track(seed, lambda found: replace(found, boxes=found.boxes @ forth), tuple(world.size @ matrix))
        back = [replace(tracks, boxes=tracks.boxes @ np.linalg.inv(forth)) for tracks in changed]
        for tally, history in zip(tallies, (track(seed), back), strict=True):
            span = range(1, len(frames) + 1)
            tally[str(seed)] = score(
                read_ground_truth(tmp_path / "gt.txt", "gt"), BoxRows.from_tracks(history, span), span
            )
    plain, other = (combine(each)[COMBINED]["HOTA"] for each in tallies)
    assert plain > 40 and other == pytest.approx(plain, abs=2)
