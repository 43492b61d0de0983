import numpy as np
import pytest
from stage import PERSON, Actor, Stage

from flowfuse import FFTPredictor, get_config
from flowfuse import boxes as geometry
from flowfuse.tracking import reporting
from flowfuse.tracking.table import TrackTable

WHOLE, TORSO, BESIDE = [100, 100, 160, 260], [102, 100, 158, 185], [140, 100, 196, 185]


def two_tracks(box, label=PERSON, seconds=0.2, realness=0.6):
    """A long reported track, and a second one as described."""
    tracks = TrackTable.zeros(2)
    tracks.state, tracks.scores[:] = geometry.to_state(np.array([WHOLE, box], float)), 0.9
    tracks.classes[1], tracks.time_reported[:], tracks.lifetime_means[:, 0] = label, (5, seconds), (0.6, realness)
    return tracks


@pytest.mark.parametrize(
    ("second", "is_shown"),
    [
        ({"box": TORSO}, False),
        ({"box": BESIDE}, True),
        ({"box": TORSO, "label": 24}, True),  # a backpack
        ({"box": TORSO, "seconds": 2}, True),  # someone who has walked behind
        ({"box": TORSO, "realness": 0.95}, True),
    ],
)
def test_only_a_new_and_doubtful_track_inside_another_of_its_class_is_held_back(second, is_shown):
    assert reporting.in_view(two_tracks(**second), get_config().FFT).tolist() == [True, is_shown]


def test_a_track_that_is_not_shown_holds_none_back():
    tracks = two_tracks(TORSO)
    tracks.scores[0] = 0.1
    assert reporting.in_view(tracks, get_config().FFT).tolist() == [False, True]


@pytest.mark.parametrize(("reported", "kept"), [(0, 1), (0.25, 2.5), (0.5, 5), (1, 10)])
def test_an_id_is_kept_for_ten_times_as_long_as_it_was_reported(reported, kept):
    tracks = TrackTable.zeros(1)
    tracks.ids[:] = 7
    reporting.record(tracks, np.array([True]), reported, lifetime=10)
    reporting.record(tracks, np.array([False]), kept, lifetime=10)
    assert tracks.ids.tolist() == [7]
    reporting.record(tracks, np.array([False]), 0.01, lifetime=10)
    assert tracks.ids.tolist() == [0]


@pytest.mark.parametrize(("frames", "ids"), [(2, [1, 2]), (12, [1])])
def test_an_object_that_was_only_glimpsed_comes_back_as_a_new_one(frames, ids):
    stage = Stage([Actor(lambda t: None if frames <= t < frames + 40 else (200, 150))], frames + 50, fps=10)
    assert stage.ids(stage.track("flow")) == [ids]


def test_a_child_in_front_of_an_adult_is_reported():
    predictor, rng = FFTPredictor("flow", 25, image_size=(400, 640)), np.random.default_rng(0)
    for frame in range(40):
        boxes = np.array([WHOLE, [110, 160, 145, 250]])[: 1 + (frame >= 30)] + frame * np.array([3, 0, 3, 0])
        tracks = predictor(None, np.column_stack([boxes + rng.normal(0, 1, boxes.shape), [0.8] * len(boxes)]))
    assert tracks.ids.tolist() == [1, 2]
