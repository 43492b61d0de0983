import pickle

import numpy as np
import pytest
import safetensors.numpy
from scenes import ROOT, Walker, World, assert_same, config

from flowfuse import Detections, FFTPredictor, InputError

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


@pytest.mark.parametrize("name", ["state_v1", "state_v1_fast", "state_v2_fast", "state_v3_fast"])
def test_a_state_in_each_released_format_still_loads(name):
    """The files were saved at 7 frames a second after frame 7, when walker 1 was hidden; the first by `flow`."""
    predictor = FFTPredictor.load(ROOT / "tests" / "stored" / f"{name}.safetensors")
    assert run(predictor, range(8, 16))[-1].ids.tolist() == [1, 2, 3]


def test_other_files_are_refused(tmp_path):
    (tmp_path / "pickled").write_bytes(pickle.dumps({"tracks": []}))
    safetensors.numpy.save_file({}, tmp_path / "newer", {"flowfuse_state": '{"version": 99}'})
    safetensors.numpy.save_file({}, tmp_path / "hollow", {"flowfuse_state": '{"version": 1, "values": {}}'})
    for name, cause in [
        ("pickled", "not a readable"),
        ("absent", "not a readable"),
        ("hollow", "not a readable"),
        ("newer", "newer"),
    ]:
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            FFTPredictor.load(tmp_path / name)
