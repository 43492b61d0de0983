import numpy as np
import pytest
from scenes import Walker, World, config

every_algorithm = pytest.mark.parametrize("name", ["literal", "fast", "flow"])
NOTHING = np.empty((0, 5))


@every_algorithm
def test_crossing_walkers_keep_their_ids(name):
    world = World([Walker(20, speed=6), Walker(260, y=86, speed=-6)])
    history = world.track(config(name), 40)
    assert (world.ids(history, 0), world.ids(history, 1)) == ([1], [2])
    np.testing.assert_allclose(history[-1].boxes, world.truth(39), atol=1)


@every_algorithm
def test_an_occluded_walker_returns_under_its_id(name):
    world = World([Walker(20, speed=6, hidden=range(10, 18)), Walker(250, y=150)])
    history = world.track(config(name), 25)
    assert history[17].ids.tolist() == [2]
    assert history[18].ids.tolist() == [1, 2]


@every_algorithm
@pytest.mark.parametrize(("last_hidden", "expected"), [(8, [1]), (9, [1, 2])])
def test_backtracking_reaches_exactly_its_depth(name, last_hidden, expected):
    world = World([Walker(20, speed=3, hidden=range(5, last_hidden + 1))])  # last seen in frame 4
    assert world.ids(world.track(config(name, BACKTRACK__FRAMES=5), 14), 0) == expected


@every_algorithm
def test_a_track_ends_when_its_walker_leaves(name):
    world = World([Walker(250, speed=8)])
    history = world.track(config(name), 20)
    # More than half of it is out of the frame from frame 7, and all of it from frame 9.
    assert [len(tracks) for tracks in history[:7] + history[9:]] == [1] * 7 + [0] * 11


@every_algorithm
def test_a_walker_who_steps_out_and_back_keeps_its_id(name):
    world = World([Walker(262, speed=4, turns_at=12)])
    assert not world.visible(12)
    assert world.ids(world.track(config(name), 26), 0) == [1]


@every_algorithm
def test_a_newcomer_elsewhere_gets_a_new_id(name):
    world = World([Walker(20, hidden=range(5, 99)), Walker(240, hidden=range(7))])
    history = world.track(config(name), 12)
    assert (world.ids(history, 0), world.ids(history, 1)) == ([1], [2])


@every_algorithm
def test_a_duplicate_detection_makes_one_track(name):
    world = World([Walker(50, speed=2)])
    doubled = {
        f: np.vstack([world.detections(f), world.detections(f, 0.9) + np.array([2, 1, 2, 1, 0])]) for f in range(8)
    }
    assert [tracks.ids.tolist() for tracks in world.track(config(name), 8, doubled)] == [[1]] * 8


@every_algorithm
def test_only_a_supplied_detection_starts_a_track(name):
    world = World([Walker(20), Walker(200)])
    history = world.track(config(name), 6, {frame: world.detections(frame)[:1] for frame in range(6)})
    assert world.ids(history, 1) == []


def test_a_weak_detection_extends_a_track():
    world = World([Walker(20, speed=3)])
    history = world.track(config("flow"), 12, {frame: world.detections(frame, 0.2) for frame in range(8, 12)})
    assert (history[-1].ids.tolist(), history[-1].detection_index.tolist()) == ([1], [0])


@pytest.mark.parametrize("name", ["fast", "flow"])
@pytest.mark.parametrize("score", [1, 87.0, 2.4, -1, 0, 0.55])
def test_scores_work_on_any_scale(name, score):
    world = World([Walker(20, speed=3), Walker(200, hidden=range(4))])
    history = world.track(config(name), 12, {frame: world.detections(frame, score) for frame in range(12)})
    assert history[-1].ids.tolist() == [1, 2]
    assert ((history[-1].scores > 0.5) & (history[-1].scores <= 1)).all()


@pytest.mark.parametrize("name", ["fast", "flow"])
def test_dead_tracks_are_forgotten(name):
    world = World([Walker(20 + 70 * (n % 4), hidden=[f for f in range(150) if f // 3 != n]) for n in range(4)])
    world.track(config(name), 150)
    assert len(world.tracker.tracks) == 0
