import numpy as np
import pytest
from scenes import Walker, World, config

from flowfuse import Detections

PERSON, BICYCLE, CAR, TRUCK = 0, 1, 2, 7
presets = pytest.mark.parametrize("name", ["fast", "flow"])


def labelled(world, labels):
    return {f: np.pad(world.detections(f), ((0, 0), (0, 1)), constant_values=label) for f, label in enumerate(labels)}


@presets
def test_a_flickering_label_breaks_no_track_and_loses_the_vote(name):
    world, labels = World([Walker(20, speed=4, size=(70, 40))]), [TRUCK, CAR, CAR, TRUCK, CAR, 5, 3, CAR, TRUCK]
    history = world.track(config(name), len(labels), labelled(world, labels))
    assert [tracks.ids.tolist() for tracks in history] == [[1]] * len(labels)
    assert (history[0].classes.tolist(), history[-1].classes.tolist()) == ([TRUCK], [CAR])


@presets
def test_a_person_never_takes_over_a_bicycles_id(name):
    world = World([Walker(100)])
    history = world.track(config(name), 16, labelled(world, [BICYCLE] * 6 + [PERSON] * 10))
    assert (history[-1].ids.tolist(), history[-1].classes.tolist()) == ([2], [PERSON])


@presets
def test_a_rider_and_a_bicycle_may_share_a_box(name):
    both = np.array([[100, 80, 130, 160, 0.95, PERSON], [100, 84, 130, 160, 0.9, BICYCLE]])
    history = World([Walker(100)]).track(config(name), 5, dict.fromkeys(range(5), both))
    assert history[-1].classes.tolist() == [PERSON, BICYCLE]


def test_two_labels_on_one_vehicle_make_one_track():
    both = np.array([[100, 80, 180, 120, 0.9, CAR], [101, 80, 180, 121, 0.8, TRUCK]])
    history = World([Walker(100)]).track(config("flow"), 5, dict.fromkeys(range(5), both))
    assert history[-1].classes.tolist() == [CAR]


@pytest.mark.parametrize(
    ("number", "names", "asked"),
    [(0, None, True), (3, None, False), (3, {0: "car", 3: "Pedestrian"}, True), (0, {0: "car"}, False)],
)
def test_the_refiner_works_on_whichever_class_is_a_person(number, names, asked):
    loose = Detections(np.array([[94.0, 74, 136, 166]]), np.array([0.9]), np.array([number]), names)
    (tracks,) = World([Walker(100)]).track(config(), 1, {0: loose})
    assert np.allclose(tracks.boxes, loose.boxes) != asked


@pytest.mark.parametrize("score", [0.95, 0.7])
def test_a_stream_that_the_refiner_does_not_recognise_is_tracked_all_the_same(score):
    world = World([Walker(10, y=10, hidden=range(99))])
    cars = {f: np.array([[40 + 3 * f, 150, 120 + 3 * f, 190, score], [200, 60, 290, 100, score]]) for f in range(20)}
    tracks = world.track(config("fast"), 20, cars)[-1]
    assert sorted(tracks.detection_index) == [0, 1]
    np.testing.assert_allclose(tracks.boxes, cars[19][tracks.detection_index, :4], atol=1)


def test_one_unlabelled_car_among_people_is_neither_dropped_nor_bent():
    world = World([Walker(10 + 50 * n, y=10, speed=0.5) for n in range(6)])
    cars = [np.array([[60 + 2 * frame, 170, 160 + 2 * frame, 220, 0.95]]) for frame in range(30)]
    rows = {frame: np.vstack([world.detections(frame), cars[frame]][: 1 + (frame > 3)]) for frame in range(30)}
    np.testing.assert_allclose(world.track(config(), 30, rows)[-1].boxes[6], cars[-1][0, :4], atol=1)
