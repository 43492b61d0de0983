"""Algorithm 1, with a test for each step. The refiner here moves no box, so it can't hide a box that is misplaced."""

import numpy as np
import pytest
from scenes import Walker, World, config

from flowfuse import boxes
from flowfuse.tracking.paper import backtracking_frames, match_greedily

LITERAL = config("literal")
NOTHING = np.empty((0, 5))


class Blind(World):
    """Its refiner likes every box, and the more the further right it is; none left of x = 5."""

    def refine(self, proposals):
        scores = np.where(proposals[:, 0] < 5, 0.4, 0.5 + proposals[:, 0] / 1000)
        return proposals.copy(), scores, np.zeros(len(proposals), int)


class Scoring(World):
    """Its refiner sees whether a box is on somebody, and leaves it where it is."""

    def refine(self, proposals):
        return proposals.copy(), *super().refine(proposals)[1:]


def box_at(x):
    return [x, 80, x + 30, 160, 0.9]


def ids(history):
    return [tracks.ids.tolist() for tracks in history]


@pytest.mark.parametrize("frame", [0, 1], ids=["step 1", "step 2"])
def test_detections_are_regressed_killed_and_suppressed(frame):
    world = World([Walker(100)])
    rows = {0: NOTHING, frame: np.array([box_at(200), box_at(104), box_at(103)])}
    tracks = world.track(LITERAL, frame + 1, rows)[-1]
    assert tracks.detection_index.tolist() == [2]
    np.testing.assert_array_equal(tracks.boxes, world.truth(0))


def test_step_3_moves_a_box_further_than_overlap_could_follow():
    world = Scoring([Walker(10, speed=40)])
    assert ids(world.track(config("literal", BACKTRACK__FRAMES=1), 6)) == [[1]] * 6


def test_step_4_refines_a_track_that_the_detector_misses_and_kills_one_on_nobody():
    world = World([Walker(20, speed=5, hidden=range(6, 9))])
    world.move = lambda moved, ages: (moved, None)
    history = world.track(LITERAL, 7, dict.fromkeys(range(1, 7), NOTHING))
    assert [tracks.detection_index.tolist() for tracks in history] == [[0]] + [[-1]] * 5 + [[]]
    np.testing.assert_array_equal(history[5].boxes, world.truth(5))


@pytest.mark.parametrize(("rule", "detected", "kept"), [("best", 104, 104), ("best", 96, 100), ("score", 96, 96)])
def test_step_4_keeps_the_higher_score_of_a_matched_pair(rule, detected, kept):
    tracks = Blind([Walker(100)]).track(config("literal", FUSE__RULE=rule), 2, {1: np.array([box_at(detected)])})[1]
    assert (tracks.ids.tolist(), tracks.detection_index.tolist(), tracks.boxes[0, 0]) == ([1], [0], kept)


@pytest.mark.parametrize(("thresh_iou", "expected"), [(0.3, [1]), (0.5, [1, 2])])
def test_step_4_matches_above_thresh_iou(thresh_iou, expected):
    second = np.array([box_at(112)])  # IoU 18 / 42 with the track
    assert ids(Blind([Walker(100)]).track(config("literal", THRESH_IOU=thresh_iou), 2, {1: second}))[1] == expected


def test_step_4_suppresses_among_the_fused_boxes():
    second = np.array([box_at(108)])  # it takes track 1 to within 6 pixels of track 2
    history = Blind([Walker(103), Walker(114)]).track(LITERAL, 2, {1: second})
    assert ids(history) == [[1, 2], [2]]


def test_step_5_extends_a_trajectory_with_its_new_box():
    world = Scoring([Walker(20, speed=3)])
    history = world.track(config("literal", BACKTRACK__FRAMES=1), 5)
    assert ids(history) == [[1]] * 5
    np.testing.assert_array_equal(history[-1].boxes, world.truth(4))


def test_step_6_moves_a_hidden_walker_once_from_where_it_was_last_seen():
    world = Scoring([Walker(10, speed=15, hidden=range(5, 8))])
    history = world.track(LITERAL, 10)
    assert ids(history) == [[1]] * 5 + [[]] * 3 + [[1]] * 2
    assert history[8].boxes[0, 0] == 130


@pytest.mark.parametrize(("last_hidden", "expected"), [(8, [1]), (9, [2])])
def test_step_6_reaches_exactly_bt_frames(last_hidden, expected):
    world = Scoring([Walker(20, speed=3, hidden=range(5, last_hidden + 1))])  # last seen in frame 4
    assert ids(world.track(config("literal", BACKTRACK__FRAMES=5), 14))[-1] == expected


def test_step_6_revives_only_a_track_that_meets_a_detection():
    world = World([Walker(20, speed=3, hidden=range(3, 5)), Walker(250, hidden=range(6))])
    history = world.track(LITERAL, 8, {5: NOTHING, 6: world.detections(6)[1:]})
    assert ids(history[4:]) == [[], [], [2], [1, 2]]


def test_step_7_starts_a_trajectory_from_each_unmatched_detection():
    world = Scoring([Walker(20), Walker(100, hidden=range(2)), Walker(200, hidden=range(2))])
    assert ids(world.track(LITERAL, 4)) == [[1], [1], [1, 2, 3], [1, 2, 3]]


@pytest.mark.parametrize(("fps", "frames"), [(2.5, 3), (7, 10), (10, 10), (14, 30), (25, 30), (30, 30)])
def test_bt_follows_the_frame_rate(fps, frames):
    assert backtracking_frames(config("paper").FFT.BACKTRACK, fps) == frames


def test_a_detection_goes_to_the_box_that_overlaps_it_more():
    tracks, detection = np.array([[0, 0, 10, 10], [2, 0, 12, 10], [50, 0, 60, 10]], float), np.array([[3.0, 0, 13, 10]])
    assert (boxes.pairwise_iou(tracks, detection)[:2] > 0.5).all()
    assert np.array(match_greedily(tracks, detection, 0.5)).tolist() == [[1], [0]]
