"""What the refiner and the ground plane may do to a box that they don't believe, and what they may not."""

import numpy as np
import pytest
from scenes import SIZE, Walker, World, config

from flowfuse import boxes
from flowfuse.tracking.ground import Ground
from flowfuse.tracking.refinement import Refinement

CROWD = [Walker(10 + 50 * n, y=10) for n in range(6)]
POST = np.array([[140, 130, 170, 210, 0.95]])  # shaped like a person
LOOSE = np.array([-3, -3, 3, 3, 0])  # a poor detector's error


def with_extra(world, extra, frames, length, slack=LOOSE):
    return {f: np.vstack([world.detections(f) + slack, *[extra] * (f in frames)]) for f in range(length)}


@pytest.mark.parametrize(("slack", "score", "most"), [(LOOSE, 0.95, 6), (0, 0.95, 7), (0, 0.85, 6)])
def test_a_passing_box_on_nobody_makes_a_track_only_if_a_good_detector_is_sure_of_it(slack, score, most):
    world = World(CROWD)
    rows = with_extra(world, np.array([[*POST[0, :4], score]]), (5, 6), 12, slack)
    assert [max(map(len, world.track(config(name), 12, rows))) for name in ("fast", "flow")] == [most, 7]


@pytest.mark.parametrize(("slack", "least", "most"), [(LOOSE, 0, 0.5), (0, 2, 3)])
def test_a_good_detector_keeps_most_of_a_box_that_the_refiner_would_move(slack, least, most):
    world = World(CROWD)
    rows = with_extra(world, POST, (), 10, slack)
    for frame in rows.values():
        frame[0, :4] = CROWD[0].box(0) + LOOSE[:4]
    assert least <= CROWD[0].x - world.track(config(), 10, rows)[-1].boxes[0, 0] <= most


def test_a_refiner_whose_sizes_jump_has_no_say_against_a_steady_detector():
    world = World(CROWD)
    world.refine = lambda asked: (asked + LOOSE[:4] * (world.frame % 2), np.full(len(asked), 0.99), None)
    np.testing.assert_allclose(world.track(config(), 30)[-1].boxes, world.truth(0), atol=0.05)


@pytest.mark.parametrize("fps", [2.5, 10, 30])
@pytest.mark.parametrize("score", [0.95, 0.7])
@pytest.mark.parametrize("opinion", [0.01, 0.45])
def test_an_upright_object_among_people_is_followed_within_two_seconds_and_never_bent(fps, score, opinion):
    world, post, late = World(CROWD, least_score=opinion), np.array([[*POST[0, :4], score]]), 5 + round(2 * fps)
    history = world.track(config(), 2 * late, with_extra(world, post, range(5, 999), 2 * late), fps)
    for tracks in history[late:]:
        assert (tracks.ids.tolist(), tracks.detection_index[6]) == ([1, 2, 3, 4, 5, 6, 7], 6)
        np.testing.assert_allclose(tracks.boxes[6], post[0, :4], atol=0.5)


def test_an_upright_object_of_another_class_is_not_even_delayed():
    world = World(CROWD)
    rows = {f: np.column_stack([r, np.arange(len(r)) // 6]) for f, r in with_extra(world, POST, [5], 6).items()}
    assert world.track(config(), 6, rows)[-1].classes.tolist() == [0] * 6 + [1]


def test_a_detection_that_spans_two_people_stretches_neither_track():
    world = World([Walker(100, size=(30, 80)), Walker(128, size=(30, 80))])
    merged = dict.fromkeys(range(6, 14), np.array([[100, 76, 158, 164, 0.95]]))
    world.refine = lambda asked, refine=world.refine: refine_only_tight(refine, asked)
    tracks = world.track(config(), 14, merged)[-1]
    assert tracks.ids.tolist()[:2] == [1, 2]
    assert boxes.iou(tracks.boxes[:2], world.truth(13)).min() > 0.9


def refine_only_tight(refine, asked):
    refined, scores, classes = refine(asked)
    return np.where(boxes.iou(asked, refined)[:, None] > 0.6, refined, asked), scores, classes


class Unsure(World):
    """Its refiner gives whatever it is asked about one score, as a real one does a tripod."""

    score = 0.7

    def refine(self, proposals):
        return proposals.copy(), np.full(len(proposals), self.score), np.zeros(len(proposals), int)

    def propose(self):
        return self.truth(0)


@pytest.mark.parametrize(("score", "kept"), [(0.7, 0), (0.97, 1)])
def test_only_a_sure_refiner_keeps_a_track_that_the_detector_has_left(score, kept):
    world = Unsure([Walker(100)])
    world.score = score
    assert len(world.track(config(), 40, dict.fromkeys(range(5, 40), np.empty((0, 5))))[-1]) == kept


@pytest.mark.parametrize(("score", "starts"), [(0.92, False), (0.98, True)])
def test_the_built_in_detector_starts_nothing_where_it_is_sure_of_nobody(score, starts):
    world = Unsure([Walker(100)])
    world.score = score
    assert (Refinement(config().FFT).of_proposals(world).scores >= 0.5).tolist() == [starts]


def standing(feet, heights):
    return np.column_stack([0 * feet, feet - heights, 0.4 * heights, feet]).astype(float)


def test_height_is_judged_by_where_the_feet_are():
    rng, ground = np.random.default_rng(0), Ground()
    feet = rng.uniform(100, SIZE[1], 200)
    asked = standing(np.array([110, 110, 110, 230]), np.array([55, 90, 25, 115]))
    assert not ground.too_tall(asked).any()
    ground.learn(standing(feet, feet / 2 * rng.normal(1, 0.05, 200)))
    assert ground.too_tall(asked).tolist() == [0, 1, 0, 0]


@pytest.mark.parametrize("scene", ["stairs", "one person standing"])
def test_nobody_is_too_tall_where_the_ground_is_unknown(scene):
    rng, ground = np.random.default_rng(0), Ground()
    if scene == "stairs":
        ground.learn(standing(rng.uniform(100, 240, 200), rng.uniform(30, 120, 200)))
    else:
        ground.learn(standing(rng.normal(120, 1, 200), rng.normal(50, 1, 200)))
    assert not ground.too_tall(standing(np.array([230]), np.array([110]))).any()
