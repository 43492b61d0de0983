import copy
import pickle

import numpy as np
import pytest
import safetensors.numpy
from scenes import ROOT, Walker, World, assert_same, config

from flowfuse import Detections, FFTPredictor, InputError, boxes
from flowfuse.tracking.paper import PaperTracker

WORLD = World(
    [Walker(20, speed=5, hidden=range(6, 11)), Walker(260, y=120, speed=-4), Walker(150, y=5, hidden=range(12))]
)


def run(predictor, frames):
    def named(rows):
        return Detections(rows[:, :4], 80 * rows[:, 4], np.full(len(rows), 3), {3: "person"})

    return [predictor(WORLD.picture(frame), named(WORLD.detections(frame))) for frame in frames]


@pytest.mark.parametrize("name", ["fast", "flow", "literal"])
@pytest.mark.parametrize("saved_at", [0, 8])
def test_a_loaded_predictor_goes_on_with_the_same_tracks(name, saved_at, tmp_path):
    between_key_frames = {"FUSE__INTERVAL": 0.7}
    predictor = FFTPredictor(config(name, FUSE__SHORT_SIDE=160, THRESH_SCORE=0.001, **between_key_frames), fps=7)
    run(predictor, range(saved_at))
    predictor.save(tmp_path / "state")
    expected = run(predictor, range(saved_at, 16))
    assert len(expected[-1]) > 0
    assert_same(run(FFTPredictor.load(tmp_path / "state"), range(saved_at, 16)), expected)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda predictor: pickle.loads(pickle.dumps(predictor))])
def test_a_copy_goes_on_alone_with_the_same_tracks(duplicate):
    predictor = FFTPredictor(config(FUSE__SHORT_SIDE=160), fps=7)
    run(predictor, range(8))
    twin = duplicate(predictor)
    assert_same(run(predictor, range(8, 16)), run(twin, range(8, 16)))


def test_a_predictor_of_boxes_alone_is_saved_too(tmp_path):
    predictor = FFTPredictor("flow", fps=7)
    for frame in range(5):
        predictor(None, WORLD.detections(frame))
    predictor.save(tmp_path / "state")
    histories = [
        [each(None, WORLD.detections(f) if f % 2 else None) for f in range(6, 16)]
        for each in (predictor, FFTPredictor.load(tmp_path / "state"))
    ]
    assert_same(*histories)


@pytest.mark.parametrize("name", ["fast", "flow"])
def test_a_state_of_the_last_release_keeps_its_ids(name):
    """0.3.0 saved these at 7 frames a second after frame 7, when walker 1 was hidden."""
    predictor = FFTPredictor.load(ROOT / "tests" / "stored" / f"state_v3_{name}.safetensors")
    history = run(predictor, range(8, 16))
    assert (history[0].ids[history[0].detection_index == 0].tolist(), history[-1].ids.tolist()) == ([2], [1, 2, 3])
    assert boxes.iou(history[-1].boxes, WORLD.truth(15)).min() > 0.7


def test_a_state_of_the_last_releases_literal_algorithm_goes_to_the_papers_tracker():
    predictor = FFTPredictor.load(ROOT / "tests" / "stored" / "state_v3_literal.safetensors")
    (tracks,) = run(predictor, [8])
    assert isinstance(predictor.tracker, PaperTracker)
    assert tracks.ids[tracks.detection_index == 0].tolist() == [2]


def test_other_files_are_refused(tmp_path):
    (tmp_path / "pickled").write_bytes(pickle.dumps({"tracks": []}))
    safetensors.numpy.save_file({}, tmp_path / "newer", {"flowfuse_state": '{"version": 99}'})
    safetensors.numpy.save_file({}, tmp_path / "hollow", {"flowfuse_state": '{"version": 3, "values": {}}'})
    for name, cause in [
        ("pickled", "not a readable"),
        ("absent", "not a readable"),
        ("hollow", "not a readable"),
        ("newer", "newer"),
    ]:
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            FFTPredictor.load(tmp_path / name)
