import pickle
from dataclasses import replace

import numpy as np
import pytest
from scenes import Walker, World, config
from stage import Actor, Stage

from flowfuse.tracking.offline import link_offline

CFG = config("flow", OFFLINE__ENABLED=True)


def offline(stage, **options):
    return link_offline(stage.track(CFG, **options), CFG.FFT.OFFLINE)


def test_a_gap_in_the_detections_is_filled():
    stage = Stage([Actor(lambda t: (20 + 5 * t, 100))], 60)
    for t in range(25, 40):
        stage.detections[t] = np.empty((0, 6))
    ((ids, overlaps),) = stage.follow(history := offline(stage))
    assert set(ids) == {1} and overlaps.min() > 0.85
    assert (history[30].detection_index.tolist(), history[45].detection_index.tolist()) == ([-1], [0])
    assert not stage.keeps_ids(stage.track("flow"), share=1)


def test_a_track_gets_its_tentative_start_back():
    stage = Stage([Actor(lambda t: (20 + 2 * t, 250)), Actor(lambda t: (4 * t, 50) if t > 9 else None, score=0.3)], 50)
    assert stage.keeps_ids(offline(stage), share=1)
    assert not stage.keeps_ids(stage.track("flow"), share=1)


def test_a_brief_false_track_is_dropped():
    stage = Stage([Actor(lambda t: (20 + 2 * t, 250))], 40)
    for t in (20, 21):
        stage.detections[t] = np.vstack([stage.detections[t], [400, 50, 440, 90, 0.5, 2]])
    assert len(stage.track(CFG)[21]) == 2
    assert {len(tracks) for tracks in offline(stage)} == {1}


def test_noise_is_smoothed_away_and_the_cameras_shake_is_not():
    actors = [Actor(lambda t, n=n: (100 + 3 * t, 40 + 110 * n), (40, 90)) for n in range(3)]
    stage = Stage(actors, 70, noise=0.07, camera=lambda t: np.random.default_rng(t).normal(0, 8, 2))
    assert stage.mean_iou(offline(stage)) > stage.mean_iou(stage.track("flow")) + 0.02


def test_exact_boxes_stay_exact():
    actors = [Actor(lambda t, n=n: (200 + 90 * np.sin(t / 4 + n), 20 + 120 * n), score=2) for n in range(3)]
    stage = Stage(actors, 60, noise=0)
    assert stage.mean_iou(offline(stage)) > 0.98


def test_boxes_between_two_runs_of_the_detector_are_interpolated():
    stage = Stage([Actor(lambda t: (200 + 100 * np.sin(t / 12), 100))], 81)
    online = stage.track("flow", every=8, pixels=False)
    assert stage.mean_iou(offline(stage, every=8, pixels=False)) > stage.mean_iou(online) + 0.05


@pytest.mark.parametrize("name", ["flow", "literal"])
def test_one_frame_no_tracks_and_repeated_timestamps(name):
    cfg = config(name, OFFLINE__ENABLED=True)

    def counts(history):
        return [len(tracks) for tracks in link_offline(history, cfg.FFT.OFFLINE)]

    assert counts(World([Walker(10)]).track(cfg, 1)) == [1]
    assert counts(World([Walker(10, hidden=range(3))]).track(cfg, 3)) == [0] * 3
    assert counts([replace(t, time=n // 2) for n, t in enumerate(World([Walker(10)]).track(cfg, 9))]) == [1] * 9


def test_a_box_costs_about_a_hundred_bytes_until_the_end():
    actors = [Actor(lambda t, n=n: (10 + 60 * (n % 10) + t, 10 + 75 * (n // 10)), (40, 60)) for n in range(50)]
    history = Stage(actors, 10).track(CFG)
    assert len(pickle.dumps(history)) / sum(map(len, history)) < 130


def test_velocities_are_against_the_background_online_and_offline():
    stage = Stage([Actor(lambda t: (100 + 4 * t, 200 - 2 * t))], 50, camera=lambda t: (3 * t, 0))
    online, hindsight = (
        np.vstack([tracks.velocities for tracks in history[10:]]) - (4 * stage.fps, -2 * stage.fps)
        for history in (stage.track("flow"), offline(stage))
    )
    assert abs(online.mean(axis=0)).max() < 4
    assert abs(hindsight).max() < 8 and abs(hindsight).mean() < abs(online).mean() / 2


def test_a_gap_is_left_where_the_path_through_it_is_unknown():
    def filled(path):
        stage = Stage([Actor(path, (40, 40))], 75, fps=10)
        for t in range(30, 45):
            stage.detections[t] = np.empty((0, 6))
        ((ids, _),) = stage.follow(history := offline(stage))
        assert ids[29] == ids[46] == 1
        return len(history[37])

    assert (filled(lambda t: (20 + 5 * t, 100)), filled(lambda t: (300 + 50 * np.sin(t * np.pi / 8), 100))) == (1, 0)


def test_the_papers_tracker_has_its_gaps_filled_too():
    cfg, world = config("literal", OFFLINE__ENABLED=True), World([Walker(20, speed=4, hidden=range(10, 14))])
    history = link_offline(world.track(cfg, 24), cfg.FFT.OFFLINE)
    np.testing.assert_allclose(history[12].boxes, [world.walkers[0].box(12)], atol=0.5)
