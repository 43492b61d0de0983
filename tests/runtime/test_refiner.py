"""Key frames, with a network that finds the red rectangle in whichever picture it was given."""

import cv2
import numpy as np
import pytest
from scenes import COLOURS, Walker, World, config

from flowfuse import FFTPredictor, boxes
from flowfuse.runtime.refiner import FrameRefiner

LOOSE = np.array([-3, -5, 3, 5, 0])  # added to a detection, it gives the refiner something to mend


class RedFinder:
    def __init__(self):
        self.info, self.encoded = {"kind": "FuseTracker", "classes": ["person"], "stride": 8}, 0

    def encode(self, image):
        self.encoded += 1
        x, y, width, height = cv2.boundingRect(cv2.inRange(image, COLOURS[0], COLOURS[0]))
        return [np.array([[x, y, x + width, y + height]], float)]

    def run(self, graph, asked, red):
        if graph == "propose":
            return [red]
        return [red.repeat(len(asked), axis=0), 0.99 * (boxes.iou(asked, red) > 0.5), np.zeros(len(asked))]


def track(world, frames, fps, network, **settings):
    predictor = FFTPredictor(config(**{"FUSE__SHORT_SIDE": 240, **settings}), fps, network=network)
    return predictor, [predictor(world.picture(f), world.detections(f) + LOOSE) for f in range(frames)]


@pytest.mark.parametrize(("fps", "rule", "encoded"), [(30, "weighted", 3), (7, "weighted", 12), (30, "best", 12)])
def test_the_backbone_runs_by_video_time(fps, rule, encoded):
    network = RedFinder()
    track(World([Walker(20, speed=3)]), 12, fps, network, FUSE__RULE=rule)
    assert network.encoded == encoded


@pytest.mark.parametrize(("walker", "margins"), [(1, LOOSE), (0, 0)], ids=["unrecognised", "already right"])
def test_the_backbone_rests_while_it_has_nothing_to_mend_and_returns_when_it_has(walker, margins):
    red, blue = Walker(20, hidden=range(21 * walker)), Walker(200, hidden=range(21 * walker, 99))
    world, network = World([red, blue]), RedFinder()
    predictor, runs = FFTPredictor(config(FUSE__SHORT_SIDE=240), 7, network=network), []
    for frame in range(99):
        found = world.detections(frame) + (margins if frame < 21 else LOOSE)
        predictor(world.picture(frame), found, frame / 6.99 - 100)  # a clock may start anywhere
        runs.append(network.encoded)
    assert runs[20] == 2  # trials, one and then two seconds apart
    assert runs[98] - runs[84] == 14


@pytest.mark.parametrize("short_side", [240, 120])
def test_an_answer_from_the_key_frame_lands_where_the_object_is_now(short_side):
    world, network = World([Walker(40, speed=5)]), RedFinder()
    refiner, mover = FrameRefiner(network, short_side, 0.3, interval=1), FFTPredictor(config()).mover
    for frame in range(4):
        mover.advance(world.picture(frame))
        refiner.advance(world.picture(frame), 0.1, mover)
        refined, scores, _ = refiner.refine(world.truth(frame) + LOOSE[:4])
    assert (network.encoded, scores.tolist()) == (1, [0.99])
    np.testing.assert_allclose(refined, world.truth(3), atol=3)  # it has moved by 15


@pytest.mark.parametrize("change", ["cut", "size", "black", "reset"])
def test_a_key_frame_serves_only_while_the_flow_leads_back_to_it(change):
    world, network = World([Walker(20)]), RedFinder()
    predictor, _ = track(world, 2, 100, network)
    pictures = {
        "cut": World([Walker(200)], seed=1).picture(2),
        "size": cv2.resize(world.picture(2), (640, 480)),
        "black": np.zeros_like(world.picture(2)),
    }
    if change == "reset":
        predictor.reset()
    predictor(pictures.get(change, world.picture(2)), world.detections(2) + LOOSE)
    assert network.encoded == 2


def test_the_built_in_detector_never_proposes_from_an_old_key_frame():
    world, network = World([Walker(20, speed=5)]), RedFinder()
    predictor = FFTPredictor(config(FUSE__SHORT_SIDE=240, DETECTOR__INTERVAL=0), 100, network=network)
    history = [predictor(world.picture(frame)) for frame in range(3)]
    assert network.encoded == 3
    np.testing.assert_allclose(history[-1].boxes, world.truth(2), atol=3)
