"""Sources without frames: a detection file, or a sequence that has only its boxes."""

import json
import shutil

import pytest
from footage import (
    HEIGHT,
    LENGTH,
    WIDTH,
    assert_tracked,
    detection_rows,
    flowfuse,
    track,
    true_rows,
    write_rows,
    write_sequence,
)

from flowfuse.io.sources import Footage, find_sources

SHARES = [(t, (x - 1) / WIDTH, (y - 1) / HEIGHT, w / WIDTH, h / HEIGHT) for t, _, x, y, w, h in true_rows()]


@pytest.fixture
def sequence(tmp_path):
    folder = write_sequence(tmp_path / "seq")
    shutil.rmtree(folder / "img1")
    with (folder / "seqinfo.ini").open("a") as file:
        file.write(f"imWidth={WIDTH}\nimHeight={HEIGHT}\n")
    return folder


@pytest.mark.parametrize("args", [(), ("--offline",), ("--preset", "fast")])
def test_a_sequence_is_tracked_and_says_so_once(sequence, tmp_path, args):
    assert track(sequence, tmp_path, *args).err.count("boxes alone") == 1
    assert_tracked(tmp_path / "seq.txt")


def test_seqinfo_gives_the_size_the_length_and_the_rate(sequence):
    write_rows(sequence / "det/det.txt", SHARES[:4], header="frame,left,top,width,height\n")
    footage = Footage(*find_sources(sequence))
    images, times, found = zip(*footage, strict=True)
    assert (footage.image_size, images, times[1]) == ((HEIGHT, WIDTH), (None,) * LENGTH, 0.1)
    assert found[0].boxes.round(6).tolist() == [[20, 14, 40, 54], [120, 66, 144, 110]]
    assert list(map(len, found)) == [2, 2] + [0] * (LENGTH - 2)


@pytest.mark.parametrize(("args", "fps"), [((), 30), (("--fps", 10), 10)])
def test_a_detection_file_is_a_source(tmp_path, args, fps):
    finished = track(write_rows(tmp_path / "boxes.txt", detection_rows()), tmp_path / "out", "--format", "jsonl", *args)
    assert ("assuming 30" in finished.err) == (not args)
    assert_tracked(tmp_path / "out/boxes.txt")
    last = json.loads((tmp_path / "out/boxes.jsonl").read_text().splitlines()[-1])
    assert last["time"] == pytest.approx((LENGTH - 1) / fps, abs=1e-6)


def test_a_file_may_state_the_size(tmp_path):
    path = write_rows(tmp_path / "a.csv", [(1, 5, 5, 9, 9, 64, 48)], header="frame,x,y,w,h,image_width,image_height\n")
    assert Footage(*find_sources(path)).image_size == (48, 64)


@pytest.mark.parametrize(
    ("args", "feature"),
    [
        ("--video", "--video"),
        ("--show", "--show"),
        ("--detector builtin", "--detector"),
        ("--detector a/b", "--detector"),
        ("--preset paper", "the paper's tracker"),
    ],
)
def test_what_needs_pixels_is_refused(sequence, tmp_path, args, feature):
    for source in (sequence, sequence / "det/det.txt"):
        track(source, tmp_path / "out", *args.split()).assert_refused(f"{feature} needs frames")
    assert not (tmp_path / "out").exists()


def test_boxes_that_cannot_be_tracked_alone(sequence, tmp_path):
    own, out = sequence / "det/det.txt", tmp_path / "out"
    shares = write_rows(tmp_path / "shares.csv", SHARES, header="frame,left,top,width,height\n")
    track(shares, out).assert_refused("normalised", "size")
    track(write_rows(tmp_path / "empty.txt", []), out).assert_refused("no boxes")
    track(own, out, "--detections", own).assert_refused("SOURCE is the footage")
    track(own, own.parent, "--fps", 10).assert_refused("overwrite")
    write_rows(own, detection_rows(LENGTH + 1))
    track(sequence, out).assert_refused("past the end")
    own.unlink()
    track(sequence, out).assert_refused("no images, and no detections")


@pytest.mark.parametrize("has_seqinfo", [True, False])
def test_tuning_scores_as_track_and_eval_do(sequence, tmp_path, monkeypatch, has_seqinfo):
    monkeypatch.setattr("flowfuse.commands.tune.RANGES", {"FFT.COAST_SECONDS": (0.1, 2.0)})
    write_rows(sequence / "det/det.txt", detection_rows(7))
    if not has_seqinfo:
        (sequence / "seqinfo.ini").unlink()
    tuned = tmp_path / "tuned.yaml"
    assert flowfuse("tune", sequence, "--preset", "flow", "--trials", 9, "--out", tuned).err.count("boxes alone") == 1
    track(sequence, tmp_path)
    hota = json.loads(flowfuse("eval", sequence, tmp_path, "--json").out)["COMBINED"]["HOTA"]
    assert f"HOTA {hota:.1f} ->" in tuned.read_text()
    flowfuse("tune", sequence, "--preset", "paper", "--out", tuned).assert_refused("paper's tracker needs frames")


def test_the_trainers_evaluation_tracks_half_a_sequence(sequence):
    from detectron2.config import get_cfg
    from detectron2.modeling import build_model

    import flowfuse.modeling  # noqa: F401
    from flowfuse.config import add_fft_config
    from flowfuse.data.datasets import register_mot_sequences
    from flowfuse.engine.evaluation import evaluate_tracking

    add_fft_config(cfg := get_cfg())
    cfg.merge_from_list(["MODEL.META_ARCHITECTURE", "Associator", "MODEL.DEVICE", "cpu", "TEST.TRACKING", True])
    write_rows(sequence / "det/det.txt", detection_rows(1))
    cfg.FFT.COAST_SECONDS = 0.0
    register_mot_sequences(str(sequence), sequence, "second-half")
    assert evaluate_tracking(cfg, build_model(cfg), str(sequence))["tracking"]["FN"] == 10  # two in frames 8 to 12
