"""Situations that trackers are known to get wrong, through the whole predictor with the shipped weights."""

import numpy as np
import pytest
from stage import BALL, HEIGHT, PERSON, WIDTH, Actor, Stage

from flowfuse import FFTPredictor

pytestmark = pytest.mark.parametrize("preset", ["fast", "flow"])
CRUISER = Actor(lambda t: (200 + 2 * t, 300))


@pytest.mark.parametrize("speed", [7, 14, 26])
def test_a_small_fast_ball(preset, speed):
    stage = Stage([Actor(lambda t: (10 + speed * t, 150), (14, 14), BALL)], 24, fps=30)
    assert stage.keeps_ids(stage.track(preset))


def test_a_bouncing_ball(preset):
    stage = Stage([Actor(lambda t: (20 + 6 * t, 350 - 200 * abs(np.cos(t / 9))), (16, 16), BALL)], 70, fps=30)
    assert stage.keeps_ids(stage.track(preset))


def test_nothing_blinks_when_the_detector_runs_on_every_eighth_frame(preset):
    stage = Stage([CRUISER, Actor(lambda t: (-80 + 3 * t, 120), score=0.65)], 80)
    history = stage.track(preset, every=8)
    assert stage.keeps_ids(history)
    assert (np.diff([len(tracks) for tracks in history]) >= 0).all()


def test_a_box_grows_and_shrinks_at_the_frames_edges(preset):
    stage = Stage([Actor(lambda t: (-160 + 10 * t, 150), (160, 120))], 82)
    ((ids, overlaps),) = stage.follow(stage.track(preset))
    assert set(ids[2:]) == {1} and overlaps[2:].min() > 0.7


def test_goods_on_a_conveyor_share_no_id_at_the_exit(preset):
    goods = [Actor(lambda t, n=n: (500 - 90 * n + 9 * t, 180), (50, 50), look=5) for n in range(9)]
    stage = Stage(goods, 70)
    assert stage.keeps_ids(stage.track(preset))


@pytest.mark.parametrize("gap", [5, 10, 25])
@pytest.mark.parametrize(("size", "label"), [((100, 90), 2), ((44, 130), PERSON)])
def test_a_newcomer_where_another_has_just_left_gets_a_new_id(preset, size, label, gap):
    """The newcomer's first box is the other's last, ``gap`` frames later."""
    edge, last = WIDTH - size[0] // 3, 30
    leaving = Actor(lambda t: (edge + 4 * (t - last), 150) if t < last + gap / 2 else None, size, label)
    coming = Actor(lambda t: (edge - 4 * (t - last - gap), 150) if t > last + gap / 2 else None, size, label)
    stage = Stage([leaving, coming], last + gap + 25)
    assert stage.keeps_ids(stage.track(preset))


def test_someone_who_steps_out_and_back_keeps_their_id(preset):
    person = Actor(lambda t: (WIDTH - 130 + 7 * min(t, 20, 70 - t), 150), (44, 130), PERSON)
    stage = Stage([person], 72, fps=15)
    assert stage.keeps_ids(stage.track(preset))


@pytest.mark.parametrize(("away", "ids"), [(4, [1]), (12, [1, 2])])
def test_a_parked_car_is_remembered_for_as_long_as_is_set(preset, away, ids):
    stage = Stage([Actor(lambda t: None if 20 <= t < 20 + 5 * away else (200, 150))], 30 + 5 * away, fps=5)
    assert stage.ids(stage.track(preset)) == [ids]


def test_no_id_crosses_a_long_gap_in_the_timestamps(preset):
    stage, predictor = Stage([Actor(lambda t: (200, 150))], 10), FFTPredictor(preset, 25)
    history = [predictor(stage.pictures[t], stage.detections[t], t / 25 + 50 * (t > 4)) for t in range(10)]
    assert stage.ids(history) == [[1, 2]]


def test_a_swing_of_the_camera(preset):
    people = [Actor(lambda t, n=n: (270 + 55 * n + t, 100 + 30 * (n % 3)), (30, 80), PERSON, look=7) for n in range(6)]
    stage = Stage(people, 9, fps=5, camera=lambda t: (60 * np.clip(t - 3, 0, 2), 0))
    assert stage.keeps_ids(stage.track(preset))


def test_a_flash_and_a_change_to_infrared(preset):
    stage = Stage([Actor(lambda t: (150, 150)), Actor(lambda t: (400, 170))], 22, fps=5)
    for t in range(10, 22):
        grey = stage.pictures[t] @ (0.1, 0.2, 0.7) * (1.6 if t < 12 else 0.6)
        stage.pictures[t] = grey.clip(0, 255).astype(np.uint8)
        stage.detections[t] = stage.detections[t][: 2 * (t >= 12)]
    assert stage.keeps_ids(stage.track(preset))


@pytest.mark.parametrize(("size", "label"), [((90, 80), 2), ((40, 120), PERSON)])
def test_what_vanishes_in_plain_view_is_gone_within_a_fifth_of_a_second(preset, size, label):
    stage = Stage([Actor(lambda t: (100 + 4 * t, 150) if t < 30 else None, size, label)], 50)
    assert not any(stage.track(preset)[35:])


@pytest.mark.parametrize(("others", "score"), [(0.99, 0.55), (0.9, 0.45), (0.9, 0.35)])
def test_a_steady_modest_score_beside_sure_ones(preset, others, score):
    sure = [Actor(lambda t, n=n: (40 + 150 * n + 2 * t, 300), score=others) for n in range(3)]
    stage = Stage([*sure, Actor(lambda t: (-80 + 4 * t, 200), score=score)], 80)
    assert stage.keeps_ids(stage.track(preset), share=0.5)


@pytest.mark.parametrize("scale", [1, 100])
def test_flickering_weak_boxes_on_the_background_make_no_track(preset, scale):
    stage, rng = Stage([CRUISER], 60), np.random.default_rng(0)
    for t, rows in enumerate(stage.detections):
        clutter = np.array([[400, 50, 430, 90, rng.uniform(0.1, 0.25), 2]])[: int(rng.random() < 0.7)]
        stage.detections[t] = np.vstack([rows, clutter]) * (1, 1, 1, 1, scale, 1)
    assert {tuple(tracks.ids) for tracks in stage.track(preset)} == {(1,)}


@pytest.mark.parametrize("direction", [(1, 0), (0, 1), (0, -1)])
def test_a_small_object_is_followed_in_any_direction(preset, direction):
    path = lambda t: np.array([WIDTH, HEIGHT]) / 2 + 16 * (t - 11) * np.array(direction)  # noqa: E731
    stage = Stage([Actor(path, (30, 30))], 22)
    assert stage.keeps_ids(stage.track(preset))


@pytest.mark.parametrize(("score", "runs", "ids"), [(0.12, 20, 0), (0.3, 2, 0), (0.9, 2, 1)])
def test_the_first_box_in_an_empty_scene_needs_a_good_score_or_time(preset, score, runs, ids):
    stage = Stage([Actor(lambda t: (200 + 2 * t, 150) if 10 <= t < 10 + runs else None, score=score)], 32)
    assert len({each for tracks in stage.track(preset) for each in tracks.ids}) == ids
