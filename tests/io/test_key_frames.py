"""Detection files with rows on every n-th frame only."""

import pytest
from footage import detection_rows, read_rows, track, write_rows, write_sequence

from flowfuse.config import get_config
from flowfuse.evaluation.trials import predictors, run_trials
from flowfuse.io.formats.detections import DetectionFile
from flowfuse.io.sources import Footage, find_sources
from flowfuse.runtime.detectors.builtin import BuiltinDetector


def served(tmp_path, frames, length):
    """A character for each frame: how many boxes it gets, or a dot if no detector ran."""
    file = DetectionFile(write_rows(tmp_path / "det.txt", [(t, -1, 5, 5, 20, 30, 0.9) for t in frames]))
    found = (file.at(t, (120, 160)) for t in range(1, length + 1))
    return "".join("." if each is None else str(len(each)) for each in found)


@pytest.mark.parametrize(
    ("frames", "expected"),
    [
        ([1, 3, 5, 7, 9], "1.1.1.1.1.0."),
        ([0, 3, 6, 9, 12], "1..1..1..1..1."),
        ([5, 7, 9, 13, 15, 17], "00001.1.1.0.1.1.1"),
        ([], "000"),
        ([2], "010"),
        ([1, 3, 5], "101010"),
        ([1, 5, 7, 13, 21, 25], "1000101000001000000010001"),
        ([1, 3, 5, 7, 9, 10], "1010101011"),
    ],
)
def test_which_frames_had_no_detector(tmp_path, frames, expected):
    assert served(tmp_path, frames, len(expected)) == expected


def test_a_class_that_is_seldom_seen_makes_no_key_frames(tmp_path):
    rows = [(t, 5, 5, 20, 30, ["cat", "dog"][t % 2]) for t in range(1, 20)]
    file = DetectionFile(write_rows(tmp_path / "det.csv", rows, header="frame,x,y,w,h,label\n"), classes="dog")
    assert len(file.at(2, (120, 160))) == 0


@pytest.fixture
def sparse(tmp_path, monkeypatch):
    """Key frames 3, 6 and so on to 18."""
    monkeypatch.setattr(BuiltinDetector, "__call__", lambda *_: pytest.fail("the built-in detector ran"))
    sequence = write_sequence(tmp_path / "seq", 19)
    write_rows(sequence / "det/det.txt", [row for row in detection_rows(19) if row[0] % 3 == 0])
    return sequence


def test_no_track_blinks(sparse, tmp_path):
    assert track(sparse, tmp_path).err.count("one frame in 3") == 1
    assert read_rows(tmp_path / "seq.txt")[:, :2].tolist() == [[t, n] for t in range(3, 20) for n in (1, 2)]


def test_a_trial_may_start_between_key_frames(sparse):
    tallies = run_trials(Footage(*find_sources(sparse)), predictors({"flow": get_config("flow")}), range(4, 6))
    assert (tallies["flow"]["true"], tallies["flow"]["reported"]) == (4, 0)
