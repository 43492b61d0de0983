"""Each cue of the default tracker, in a scene that comes out worse without it."""

import numpy as np
import pytest
from scenes import Walker, World, config
from stage import Actor, Stage

from flowfuse import boxes

presets = pytest.mark.parametrize("preset", ["fast", "flow"])


@presets
def test_the_flow_follows_a_turn_between_two_runs_of_the_detector(preset):
    stage = Stage([Actor(lambda t: (200 + 60 * np.sin(t / 5), 100 + 40 * np.cos(t / 4)))], 80, fps=15)
    flowed, blind = (stage.track(config(preset, **s), every=8) for s in ({}, {"FLOW__ESTIMATOR": "none"}))
    assert stage.mean_iou(flowed) > stage.mean_iou(blind) + 0.15


@presets
def test_the_cameras_motion_carries_a_lost_track(preset):
    def twin(x, back):
        return Actor(lambda t: None if 10 <= t < back else (x, 150), (50, 50), look=3)

    twins = [twin(300, 24), twin(420, 20)]  # the first to come back is where the other was in the picture
    stage = Stage(twins, 30, fps=10, camera=lambda t: (15 * np.clip(t - 10, 0, 8), 0))
    assert stage.keeps_ids(stage.track(preset))
    assert not stage.keeps_ids(stage.track(config(preset, FLOW__ESTIMATOR="none")))


@presets
def test_appearance_tells_apart_two_who_turn_back_while_hidden(preset):
    def walker(start, speed):
        return Actor(lambda t: None if 26 <= t < 36 else (start + speed * min(t, 60 - t), 150), (30, 80))

    stage = Stage([walker(190, 4), walker(430, -4)], 50, fps=10)
    assert stage.keeps_ids(stage.track(preset))
    assert not stage.keeps_ids(stage.track(config(preset, MATCH__APPEARANCE=False)))


def test_the_filters_keep_apart_two_that_cross_unseen():
    def walker(start, speed):
        return Actor(lambda t: None if 24 <= t < 36 else (start + speed * t, 150), (30, 80))

    stage = Stage([walker(150, 5), walker(450, -5)], 50)
    assert stage.keeps_ids(stage.track("flow", pixels=False))  # each comes back where the other was last seen


def test_without_pixels_ids_survive_a_shake_of_all_boxes():
    spots = [(120 + 40 * n, 40 + 130 * (n % 2)) for n in range(10)]
    people = [Actor(lambda t, spot=spot: spot, (24, 60)) for spot in spots]
    stage = Stage(people, 30, fps=10, camera=lambda t: np.random.default_rng(t).normal(0, (7, 6)))
    assert stage.keeps_ids(stage.track("flow", pixels=False))


@pytest.mark.parametrize("pixels", [True, False])
def test_noisy_boxes_come_out_nearer_the_truth(pixels):
    stage = Stage([Actor(lambda t, n=n: (20 + 4 * t, 20 + 120 * n), (40, 90)) for n in range(3)], 80, noise=0.08)
    raw = [
        boxes.iou(rows[:, :4], np.array([*t.values()])) for rows, t in zip(stage.detections, stage.truths, strict=True)
    ]
    assert stage.mean_iou(stage.track("flow", pixels=pixels)) > np.mean(raw) + 0.04


@presets
def test_exact_boxes_come_out_as_they_went_in(preset):
    actors = [Actor(lambda t, n=n: (200 + 90 * np.sin(t / 7 + n), 20 + 120 * n), score=2) for n in range(3)]
    stage = Stage(actors, 60, noise=0)
    assert stage.mean_iou(stage.track(preset)) > 0.98


def test_the_refiner_mends_loose_boxes():
    world, rng = World([Walker(20 + 90 * n, y=20 + 50 * n, speed=1) for n in range(3)]), np.random.default_rng(0)
    loose = {f: world.detections(f) + np.append(rng.normal((-5, -9, 5, 9), 2), 0) for f in range(30)}
    fast, flow = (
        boxes.iou(world.track(config(name), 30, loose)[-1].boxes, world.truth(29)) for name in ("fast", "flow")
    )
    assert fast.mean() > flow.mean() + 0.1


def test_the_refiner_carries_a_track_that_the_detector_misses():
    world = World([Walker(20, speed=5)])
    missed = {f: (world.detections(f) + np.array([-2, -4, 2, 4, 0]))[: int(f < 10)] for f in range(22)}
    fast, flow = (world.track(config(name), 22, missed)[-1] for name in ("fast", "flow"))
    assert (fast.detection_index.tolist(), len(flow)) == ([-1], 0)
    assert boxes.iou(fast.boxes, world.truth(21)) > 0.8
