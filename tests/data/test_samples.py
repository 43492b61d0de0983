import cv2
import numpy as np
import pytest
from footage import write_sequence

from flowfuse import boxes
from flowfuse.data.crops import PersonCrop
from flowfuse.data.crowds import find_cutouts, paste_crowd
from flowfuse.data.datasets import load_records, register_mot_sequences
from flowfuse.data.jitter import jitter_boxes
from flowfuse.data.pairs import RECENT_SCENES, PairMapper, make_pairs
from flowfuse.modeling.build import default_config


def test_jitter_keeps_to_the_papers_bounds():
    original = np.tile([10.0, 20, 50, 120], (2000, 1))
    jittered = jitter_boxes(original, 0.15, 0.8, np.random.default_rng(0))
    change = np.hstack([boxes.centres(jittered) - (30, 70), boxes.sizes(jittered) - (40, 100)]) / (40, 100, 40, 100)
    assert 0.8 < boxes.iou(original, jittered).min() < 0.81
    assert 0.14 < abs(change).max() <= 0.15


@pytest.fixture(scope="module")
def records(tmp_path_factory):
    register_mot_sequences("pairs", write_sequence(tmp_path_factory.mktemp("pairs") / "clip", length=32))
    return load_records("pairs", ["person"])


def test_pairs_are_the_papers_intervals_apart(records):
    pairs = make_pairs(records, default_config().INPUT.PAIRS.INTERVALS)
    gaps, counts = np.unique([pair["second"]["frame"] - pair["first"]["frame"] for pair in pairs], return_counts=True)
    assert gaps.tolist() == [1, 3, 5, 10, 15, 20, 25, 30]
    assert (counts == 32 - gaps).all()


def test_a_pairs_target_is_each_objects_own_motion(records):
    sample = PairMapper(default_config(), is_train=False)(make_pairs(records, [5])[0])
    np.testing.assert_allclose(sample["deltas"], [[10 / 20, 0, 0, 0], [-10 / 24, 0, 0, 0]])


@pytest.mark.parametrize("leaning", [0, 1])
def test_a_crops_box_stays_on_its_person(leaning):
    image = np.zeros((400, 600, 3), np.uint8)
    cv2.ellipse(image, (350, 175), (50, 75), 0, 0, 360, (255, 255, 255), -1)  # too wide to be given an occluder
    crop, rng, checked = PersonCrop([40, 400], [[256, 320], [480, 288]], 0, leaning), np.random.default_rng(0), 0
    for _ in range(40):
        picture, (box,), (ignored,) = crop(
            image, np.array([[300.0, 100, 400, 250]]), np.array([False]), np.empty((0, 4)), rng
        )
        if not ignored:
            grey = picture.mean(axis=2)
            rows, columns = np.nonzero(grey > 0.8 * grey.max())
            assert boxes.iou(box, np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])) > 0.85
            checked += 1
    assert checked > 25


def test_mot17s_three_copies_of_a_video_train_once(tmp_path):
    for name in ("MOT17-02-DPM", "MOT17-02-FRCNN", "MOT17-02-SDP", "MOT17-04-SDP"):
        write_sequence(tmp_path / name, length=3)
    register_mot_sequences("copies", tmp_path)
    assert len(load_records("copies", ["person"])) == 6


def test_drawn_scenes_are_used_again_in_training_but_keep_coming():
    cfg = default_config()
    cfg.INPUT.PAIRS.FLIP, cfg.FFT.FLOW.PIXELS = False, 2000
    np.random.seed(0)
    mapper = PairMapper(cfg, is_train=True)
    scenes = [mapper({"interval": 5, "still": None})["frames"][0].grey.tobytes() for _ in range(RECENT_SCENES + 200)]
    assert 20 < len(set(scenes)) - RECENT_SCENES < 45


@pytest.mark.parametrize("estimator", ["RAFT", "FlowNet2"])
def test_a_learned_estimator_trains_on_colour_frames_that_are_flipped_with_the_grey(estimator):
    cfg = default_config()
    cfg.FFT.FLOW.ESTIMATOR, cfg.FFT.FLOW.PIXELS = estimator, 2000
    np.random.seed(0)
    mapper = PairMapper(cfg, is_train=True)
    for _ in range(8):
        for frame in mapper({"interval": 5, "still": None})["frames"]:
            np.testing.assert_array_equal(cv2.cvtColor(frame.colour, cv2.COLOR_BGR2GRAY), frame.grey)


@pytest.fixture
def cutouts(tmp_path):
    """A green diamond on red, among three outlines that won't do: too wide, cut by the lower edge, and in pieces."""
    diamond = [60, 10, 80, 70, 60, 130, 40, 70]
    image = cv2.fillPoly(np.full((200, 200, 3), (0, 0, 255), np.uint8), [np.reshape(diamond, (4, 2))], (0, 255, 0))
    cv2.imwrite(tmp_path / "photo.png", image)
    outlines = [([40, 10, 80, 130], [diamond]), ([0, 0, 150, 130], [diamond]), ([40, 80, 80, 200], [diamond])]
    outlines.append(([40, 10, 80, 130], [diamond, diamond]))
    annotations = [{"bbox": box, "bbox_mode": 0, "segmentation": each, "category_id": 2} for box, each in outlines]
    return find_cutouts([{"file_name": tmp_path / "photo.png", "height": 200, "annotations": annotations}])


def test_a_pasted_person_fills_their_box_and_brings_no_background(cutouts):
    assert len(cutouts) == 1
    for seed in range(20):
        crop = np.zeros((256, 320, 3), np.uint8)
        found, _, classes = paste_crowd(crop, np.empty((0, 4)), np.empty(0, bool), cutouts, np.random.default_rng(seed))
        rows, columns = np.nonzero(crop.max(axis=2) > 20)
        extent = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        np.testing.assert_allclose([*found[:, :2].min(axis=0), *found[:, 2:].max(axis=0)], extent, atol=3)
        assert classes.tolist() == [2] * len(found)
        assert (crop[..., 2].astype(int) - crop[..., 1] > 100).sum() < 0.02 * len(rows)


def test_whoever_a_pasted_person_hides_is_ignored_and_keeps_their_box(cutouts):
    corners = 8.0 * np.indices((40, 32)).reshape(2, -1).T
    specks, crop = np.hstack([corners, corners + 6]), np.zeros((256, 320, 3), np.uint8)
    found, ignored, _ = paste_crowd(crop, specks, np.zeros(len(specks), bool), cutouts, np.random.default_rng(1))
    covered = np.array([(crop[y : y + 6, x : x + 6].max(axis=2) > 20).mean() for x, y in corners.astype(int)])
    np.testing.assert_array_equal(found[: len(specks)], specks)
    assert (covered == 1).sum() > 3
    assert ignored[: len(specks)][covered == 1].all() and not ignored[: len(specks)][covered < 0.3].any()
