import cv2
import numpy as np
import pytest
from scenes import background, config

from flowfuse import boxes, get_config
from flowfuse.config import PRESETS_DIR
from flowfuse.data.synthetic import draw_pair
from flowfuse.runtime.build import build_mover
from flowfuse.runtime.camera import camera_motion
from flowfuse.runtime.flow import DISFlow, FlowFrame
from flowfuse.runtime.patches import apply_deltas, box_deltas, median_shift


def test_deltas_by_hand():
    before, after = np.array([[0.0, 0, 10, 20]]), np.array([[0.0, 10, 20, 30]])
    np.testing.assert_allclose(box_deltas(before, after), [[0.5, 0.5, np.log(2), 0]])
    np.testing.assert_allclose(apply_deltas(before, box_deltas(before, after)), after, atol=1e-9)


def test_the_median_shift_ignores_the_background_at_a_boxs_rim():
    flow = np.zeros((60, 80, 2), np.float32)
    flow[14:46, 23:37] = 4, -2
    np.testing.assert_allclose(median_shift(flow, np.array([[20.0, 10, 40, 50]])), [[4 / 20, -2 / 40]])


def test_camera_motion_is_recovered_in_the_full_frames_pixels():
    first, truth = cv2.resize(background(), (1280, 720)), cv2.getRotationMatrix2D((500, 300), 1.5, 1.03)
    truth[:, 2] += 14, -6
    frames = [
        FlowFrame.of(f, 24000)
        for f in (first, cv2.warpAffine(first, truth, (1280, 720), borderMode=cv2.BORDER_REFLECT))
    ]
    found = camera_motion(DISFlow(4)([tuple(frames)])[0], frames[0].scale, np.empty((0, 4)))
    points = np.array([[200, 200, 1], [1000, 600, 1]]).T
    np.testing.assert_allclose(found @ points, truth @ points, atol=1.5)


@pytest.mark.parametrize("interval", [3, 15])
def test_the_shipped_head_beats_the_median_flow_on_new_scenes(interval):
    overlaps = {}
    for weights in ("median", "flowfuse://flow_tracker"):
        cfg, rng, found = get_config(), np.random.default_rng(5), []
        cfg.FFT.FLOW.ESTIMATOR, cfg.FFT.FLOW.WEIGHTS = "DIS", weights
        mover = build_mover(cfg.FFT, 30)
        for _ in range(60):
            first, second, before, after = draw_pair(interval, rng)
            mover.advance(first)
            mover.advance(second)
            found += list(boxes.iou(mover.move(before, np.ones(len(before), int))[0], after))
        overlaps[weights] = np.mean(found)
    assert overlaps["flowfuse://flow_tracker"] > overlaps["median"]


@pytest.mark.parametrize(
    ("settings", "is_dense"),
    [
        ({}, False),
        ({"FLOW__ESTIMATOR": "DIS"}, True),
        ({"FLOW__WEIGHTS": PRESETS_DIR / "flow_tracker"}, True),
        ({"TRACKER": "paper"}, True),
    ],
)
def test_the_flow_is_dense_only_where_a_head_is_wanted(settings, is_dense):
    mover = build_mover(config(**settings).FFT, 1)
    mover.advance(background())
    mover.advance(background())
    assert (mover.flow is not None) == is_dense


@pytest.mark.parametrize("estimator", ["DIS", "LK"])
@pytest.mark.parametrize("gain", [0.4, 1.6])
def test_a_flash_moves_nothing(estimator, gain):
    mover, box = build_mover(config(FLOW__ESTIMATOR=estimator).FFT, 1), np.array([[100.0, 80, 180, 160]])
    mover.advance(background())
    mover.advance(cv2.convertScaleAbs(background(), alpha=gain))
    np.testing.assert_allclose(box.reshape(2, 2) @ mover.camera(box)[:, :2].T, box.reshape(2, 2), atol=2)
    assert abs(mover.camera(box)[:, 2]).max() < 2
    assert boxes.iou(mover.move(box, np.ones(1, int))[0], box) > 0.8
