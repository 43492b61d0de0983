import subprocess
import sys
import weakref

import cv2
import numpy as np
import pytest
import supervision
import torch
from detectron2.config import get_cfg
from detectron2.structures import Boxes, Instances
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scenes import ROOT, Walker, World, assert_same, config

from flowfuse import FFTPredictor, InputError, add_fft_config, boxes
from flowfuse.structures import MAX_DETECTIONS

WORLD = World([Walker(20, speed=5), Walker(260, y=120, speed=-4)])
presets = pytest.mark.parametrize("name", ["fast", "flow"])


def make(name="flow", fps=10, **changes):
    return FFTPredictor(config(name, FUSE__SHORT_SIDE=160, **changes), fps)


def run(predictor, frames, world=WORLD):
    return [predictor(world.picture(frame), world.detections(frame)) for frame in frames]


@presets
def test_two_walkers_are_followed(name):
    history = run(make(name), range(30))
    assert [tracks.ids.tolist() for tracks in history] == [[1, 2]] * 30
    assert [tracks.detection_index.tolist() for tracks in history] == [[0, 1]] * 30
    assert boxes.iou(history[-1].boxes, WORLD.truth(29)).min() > 0.85


def test_the_flow_follows_a_jump_of_more_than_a_box_width():
    world = World([Walker(100, size=(24, 60)), Walker(130, size=(24, 60))])
    predictor, first = make(MATCH__APPEARANCE=0), world.picture(0)
    for _ in range(5):
        predictor(first, world.detections(0))
    tracks = predictor(np.roll(first, 30, axis=1), world.detections(0) + np.array([30, 0, 30, 0, 0]))
    assert (tracks.ids.tolist(), tracks.detection_index.tolist()) == ([1, 2], [0, 1])


def test_every_form_of_detections_gives_the_same_tracks():
    def as_instances(rows):
        rows = torch.tensor(rows)
        return Instances(
            (240, 320), pred_boxes=Boxes(rows[:, :4]), scores=rows[:, 4], pred_classes=torch.zeros(2).long()
        )

    def as_supervision(rows):
        return supervision.Detections(rows[:, :4], confidence=rows[:, 4], class_id=np.zeros(2, int))

    expected = run(make(), range(4))
    for convert in (
        as_instances,
        as_supervision,
        torch.tensor,
        np.ndarray.tolist,
        lambda r: np.pad(r, ((0, 0), (0, 1))),
    ):
        predictor = make()
        assert_same([predictor(WORLD.picture(f), convert(WORLD.detections(f))) for f in range(4)], expected)


def test_tracks_convert_to_detectron2_and_supervision():
    (tracks,) = run(make(), [0])
    instances, detections = tracks.to_instances(), tracks.to_supervision()
    assert (instances.image_size, instances.track_ids.tolist()) == ((240, 320), [1, 2])
    assert detections.tracker_id.tolist() == [1, 2]
    np.testing.assert_allclose(instances.pred_boxes.tensor, WORLD.truth(0), atol=1e-3)
    np.testing.assert_allclose(detections.xyxy, WORLD.truth(0))


def test_detectron2s_config_serves_too():
    cfg = get_cfg()
    add_fft_config(cfg)
    cfg.FFT.FUSE.SHORT_SIDE = 160
    cfg.freeze()
    assert_same(run(FFTPredictor(cfg, fps=10), range(3)), run(make("fast"), range(3)))


@presets
@pytest.mark.parametrize(
    "empty", [[], np.empty(0), np.empty((0, 4)), np.empty((0, 6)), np.empty((1, 0)), supervision.Detections.empty()]
)
def test_ids_survive_a_frame_without_detections(name, empty):
    predictor = make(name)
    run(predictor, range(5))
    assert (predictor(WORLD.picture(5), empty).detection_index == -1).all()
    assert run(predictor, [6])[0].ids.tolist() == [1, 2]


def test_a_minute_without_detections_ends_every_track():
    predictor = make(fps=2)
    run(predictor, range(5))
    history = [predictor(WORLD.picture(5), []) for _ in range(120)]
    assert (len(history[-1]), len(predictor.tracker.tracks)) == (0, 0)
    assert run(predictor, [5, 6])[1].ids.tolist() == [3, 4]


@presets
@pytest.mark.parametrize("level", [0, 128, 255])
def test_ids_survive_featureless_frames(name, level):
    predictor = make(name)
    run(predictor, range(8))
    for _ in range(4):
        predictor(np.full((240, 320, 3), level, np.uint8), [])
    assert run(predictor, [12])[0].ids.tolist() == [1, 2]


@pytest.mark.parametrize("black_frames", [0, 3])
def test_no_id_crosses_a_cut_even_to_the_same_boxes(black_frames):
    predictor = make()
    run(predictor, range(6))
    for _ in range(black_frames):
        predictor(np.zeros((240, 320, 3), np.uint8), [])
    assert run(predictor, [6], World(WORLD.walkers, seed=1))[0].ids.tolist() == [3, 4]


def test_neither_a_change_of_light_nor_noise_is_a_cut():
    predictor, rng = make(), np.random.default_rng(0)
    run(predictor, range(6))
    assert predictor(WORLD.picture(6) // 2, WORLD.detections(6)).ids.tolist() == [1, 2]
    predictor.reset()
    history = [predictor(rng.integers(256, size=(240, 320, 3), dtype=np.uint8), WORLD.detections(f)) for f in range(6)]
    assert history[-1].ids.tolist() == [1, 2]


@presets
def test_ids_survive_a_change_of_size(name):
    predictor = make(name)
    run(predictor, range(6))
    tracks = predictor(cv2.resize(WORLD.picture(6), (800, 480)), WORLD.detections(6) * (2.5, 2, 2.5, 2, 1))
    assert tracks.ids.tolist() == [1, 2]
    assert boxes.iou(tracks.boxes, WORLD.truth(6) * (2.5, 2, 2.5, 2)).min() > 0.85


def test_timestamps_set_how_far_a_lost_track_is_carried():
    world, predictor = (
        World([Walker(10, y=10, speed=6), Walker(10, speed=1)]),
        make(fps=30, MATCH__APPEARANCE=0, FLOW__ESTIMATOR="none"),
    )
    history = [predictor(world.picture(f), world.detections(f), timestamp=f / 10) for f in (0, 1, 2, 4, 5, 6, 7, 25)]
    assert history[-1].ids.tolist() == [1, 2]
    assert boxes.iou(history[-1].boxes, world.truth(25)).min() > 0.9


@presets
def test_broken_boxes_are_left_out(name):
    broken = [
        [5, 5, 5, 50, 1],
        [60, 50, 40, 90, 1],
        [900, 900, 950, 990, 1],
        [np.nan, 0, 9, 9, 1],
        [0, 0, np.inf, 9, 1],
        [0, 0, 40, 40, np.nan],
    ]
    predictor = make(name)
    history = [predictor(WORLD.picture(f), np.vstack([broken, WORLD.detections(f)])) for f in range(4)]
    assert history[-1].detection_index.tolist() == [6, 7]
    np.testing.assert_array_equal(history[-1].boxes, run(make(name), range(4))[-1].boxes)


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", ["fast", "flow", "literal"])
def test_any_numbers_give_well_formed_tracks(name):
    predictor = make(name)
    numbers = st.one_of(st.floats(-50, 400), st.floats(0, 1), st.floats(width=32))
    frames = st.tuples(
        arrays(float, st.tuples(st.integers(0, 8), st.just(5)), elements=numbers), st.sampled_from([1e-9, 0.03, 1, 1e4])
    )

    @settings(max_examples=25, derandomize=True, deadline=None, database=None)
    @given(st.lists(frames, max_size=6))
    def check(stream):
        predictor.reset()
        for time in (-0.2, -0.1):
            predictor(WORLD.picture(0), WORLD.detections(0).repeat(30, axis=0), timestamp=time)
        for frame, (rows, time) in enumerate(
            zip((r for r, _ in stream), np.cumsum([s for _, s in stream]), strict=True)
        ):
            tracks = predictor(WORLD.picture(frame), np.vstack([rows, WORLD.detections(frame)]), timestamp=time)
            matched = tracks.detection_index[tracks.detection_index >= 0]
            assert (np.diff(tracks.ids) > 0).all() and len(set(matched)) == len(matched)
            assert np.isfinite(tracks.boxes).all() and (boxes.sizes(tracks.boxes) > 0).all()
            assert ((tracks.scores >= 0) & (tracks.scores <= 1)).all()

    check()


@presets
def test_predictors_share_nothing_and_reset_forgets_all(name):
    first, second = make(name), make(name)
    expected = run(first, range(6))
    assert_same(run(second, range(6)), expected)
    second(World([], seed=3).picture(0), [[10, 10, 90, 90, 77.0, 4]])
    second.reset()
    assert_same(run(second, range(6)), expected)


@presets
def test_the_callers_arrays_are_neither_kept_nor_changed(name):
    predictor, buffer, history = make(name), WORLD.picture(0), []
    for frame in range(6):
        buffer[:], rows = WORLD.picture(frame), WORLD.detections(frame)
        tracks = predictor(buffer, rows)
        np.testing.assert_array_equal(buffer, WORLD.picture(frame))
        np.testing.assert_array_equal(rows, WORLD.detections(frame))
        history.append(tracks.boxes.copy())
        buffer[:] = rows[:] = tracks.boxes[:] = tracks.ids[:] = 0
    np.testing.assert_array_equal(history, [tracks.boxes for tracks in run(make(name), range(6))])


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 900, 3), (900, 2, 3), (37, 53), (37, 53, 1), (37, 53, 4)])
def test_odd_frames_are_tracked(shape):
    predictor = FFTPredictor(config(THRESH_SCORE=0.01, START_SCORE=0.01))  # a box 2 by 900 looks like no object
    frame = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    history = [predictor(frame, [[0, 0, shape[1], shape[0], 0.9]]) for _ in range(3)]
    assert history[-1].ids.tolist() == [1]
    assert predictor(frame).image_size == shape[:2]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("frame.jpg", []), "got str"),
        ((WORLD.picture(0) / 255, []), "float64"),
        ((WORLD.picture(0).transpose(2, 0, 1), []), "shape"),
        ((np.broadcast_to(np.uint8(0), (20000, 20000, 3)), []), "limit"),
        ((np.broadcast_to(np.uint8(0), (8, 40000, 3)), []), "limit"),
        ((WORLD.picture(0), np.ones((2, 4))), "x1 y1 x2 y2 score"),
        ((WORLD.picture(0), "boxes"), "array of numbers"),
        ((WORLD.picture(0), [[0, 0, 9, 9, 2, 0.9]]), "swapped"),
        ((WORLD.picture(0), np.ones((MAX_DETECTIONS + 1, 5))), "limit"),
        ((WORLD.picture(0), [], -1.0), "before the last"),
        ((WORLD.picture(0), [], np.nan), "timestamp"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(arguments, cause):
    predictor = make()
    history = run(predictor, range(2))
    with pytest.raises(InputError, match=cause):
        predictor(*arguments)
    assert_same(history + run(predictor, range(2, 4)), run(make(), range(4)))


@pytest.mark.parametrize(
    ("stamp", "cause"),
    [(lambda f: 100.0 * f, "milliseconds"), (lambda f: float(np.float32(1.8e9 + f / 10)), "too coarse")],
)
def test_a_wrong_clock_is_refused_within_four_frames(stamp, cause):
    predictor = make()
    with pytest.raises(InputError, match=cause):
        for frame in range(4):
            predictor(WORLD.picture(frame), WORLD.detections(frame), timestamp=stamp(frame))


def test_epoch_times_and_a_slow_camera_are_no_mistakes():
    for predictor, step in ((make(), 0.1), (make(fps=0.1), 10)):
        history = [predictor(WORLD.picture(0), WORLD.detections(0), timestamp=1.8e9 + step * f) for f in range(5)]
        assert history[-1].ids.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("rows", "cause"), [([[0.1, 0.3, 0.2, 0.7, 0.9]], "fractions"), ([[20, 80, 30, 70, 0.9]], "x y w h")]
)
def test_boxes_in_another_layout_are_refused_but_one_odd_box_in_a_stream_is_not(rows, cause):
    predictor = make()
    with pytest.raises(InputError, match=cause):
        predictor(WORLD.picture(0), rows)
    run(predictor, range(3))
    assert (predictor(WORLD.picture(3), rows).detection_index == -1).all()


def test_a_thousand_targets_keep_their_ids():
    corners = 40.0 * np.indices((40, 25)).reshape(2, -1).T
    predictor, frame = make(MATCH__APPEARANCE=False), cv2.resize(World([]).picture(0), (1620, 1000))
    first, _, tracks = (
        predictor(frame, np.hstack([corners + n, corners + n + 30, np.ones((1000, 1))])) for n in range(3)
    )
    assert tracks.ids.tolist() == list(range(1, 1001))
    assert tracks.detection_index.tolist() == first.detection_index.tolist()


def test_tracking_imports_neither_torch_nor_detectron2():
    code = (
        "import sys, numpy, flowfuse; flowfuse.FFTPredictor()(numpy.zeros((64, 64, 3), 'uint8'));"
        "print({'torch', 'detectron2'} & set(sys.modules))"
    )
    finished = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, cwd=ROOT, check=True)
    assert finished.stdout.strip() == "set()"
    assert finished.stderr == ""


@presets
def test_labels_may_flicker_but_a_person_takes_no_bicycles_id(name):
    predictor, car, truck, bicycle, person = make(name), 2, 7, 1, 0
    for frame in range(14):
        labels = [truck if frame % 3 == 1 else car, bicycle if frame < 6 else person]
        tracks = predictor(WORLD.picture(frame), np.column_stack([WORLD.detections(frame), labels]))
    assert (tracks.ids.tolist(), tracks.classes.tolist()) == ([1, 3], [car, person])


def test_the_shipped_refiner_is_not_asked_about_vehicles():
    world = World([Walker(20, y=30, speed=4, size=(90, 40)), Walker(200, y=150, speed=-3, size=(80, 45))])
    predictor = make("fast")
    predictor._refiner.refine = None
    for frame in range(10):
        tracks = predictor(world.picture(frame), np.column_stack([world.detections(frame, 0.7), [2, 2]]))
    assert boxes.iou(tracks.boxes, world.truth(9)).min() > 0.9


def test_a_preset_may_be_named():
    assert FFTPredictor("flow").cfg == config("flow")


@presets
def test_no_reference_to_the_callers_frame_is_kept(name):
    predictor, frame = make(name), WORLD.picture(0)
    predictor(frame, WORLD.detections(0))
    reference = weakref.ref(frame)
    del frame
    assert reference() is None


def test_none_after_supplied_detections_does_not_wake_the_person_detector():
    predictor = make()
    predictor._detector = None
    run(predictor, range(3))
    tracks = predictor(WORLD.picture(3))
    assert (tracks.ids.tolist(), tracks.detection_index.tolist()) == ([1, 2], [-1, -1])


@pytest.mark.parametrize(("name", "detections"), [("flow", None), ("literal", [])])
def test_what_needs_frames_says_so(name, detections):
    with pytest.raises(InputError, match="needs frames"):
        make(name)(None, detections)


def test_a_floor_on_scores_is_on_the_detectors_own_scale():
    rows = np.column_stack([WORLD.truth(0), [90, 80]])
    assert [len(make(DETECTOR__MIN_SCORE=floor)(None, rows)) for floor in (0, 85)] == [2, 1]
