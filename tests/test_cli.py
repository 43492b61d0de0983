"""The command line's arguments, and runs over sequences."""

import json
import re
import struct
import sys
import zlib
from pathlib import Path

import numpy as np
import pytest
from footage import (
    assert_tracked,
    detection_rows,
    finish,
    flowfuse,
    pictures,
    read_rows,
    read_video,
    start,
    track,
    true_rows,
    write_detrac,
    write_images,
    write_kitti,
    write_rows,
    write_sequence,
    write_video,
)


def loaded_modules(*args):
    report = "import atexit, sys; atexit.register(lambda: print('\\n', *sys.modules))"
    finished = finish(start(*args, before=report))
    assert finished.status == 0, finished.err
    assert "Traceback" not in finished.err
    return set(finished.out.splitlines()[-1].split())


def test_help_loads_nothing_heavy():
    assert not loaded_modules("track", "--help") & {"numpy", "cv2", "av", "fvcore", "scipy"}


def test_track_and_eval_load_no_torch(tmp_path):
    sequence = write_sequence(tmp_path / "seq")
    tracking = loaded_modules("track", sequence, "--video", "--out", tmp_path, "FFT.THREADS", 1)
    assert not (tracking | loaded_modules("eval", sequence, tmp_path)) & {"torch", "detectron2"}


@pytest.mark.parametrize(
    ("args", "cause"),
    [
        (["--fps", "0"], "--fps"),
        (["--fps", "fast"], "--fps"),
        (["--preset", "quick"], "quick"),
        (["--vidoe"], "--vidoe"),
        (["--iou", "0.5"], "option --iou"),
        (["-c", "0.5"], "option -c"),
        (["--conf", "high"], "--conf"),
        (["--format", "xml"], "csv, jsonl"),
        (["--detections", "absent.txt"], "absent.txt"),
        (["--detections", "det/det.txt", "--detector", "builtin"], "not both"),
        (["--detector", "absent.onnx"], "absent.onnx: no such file"),
        (["--detector", "yolo11n.pt"], "must be ONNX"),
        (["--detector", "yolox-m"], "yolox-nano, yolox-tiny"),
        (["--detector", "yolox-s", "--classes", "cra"], "no class 'cra'"),
        (["--detector", "builtin", "--classes", "vehicle="], "vehicle=car,bus"),
        (["--detector", "builtin", "--classes", "a=person", "b=person"], "twice"),
        (["--detector", "builtin", "--tile", "100"], "SHORT_SIDE"),
        (["--detector", "yolox-s", "--tile", "3"], "in pixels"),
        (["--detect-every", "0"], "1 or more"),
        (["--detect-every", "2"], "need --detector"),
        (["--config-file", "absent.yaml"], "absent.yaml"),
        (["--detector", "builtin", "--classes", "car"], "it has person"),
        (["FFT.THREDS", "1"], "FFT.THREDS"),
        (["FFT.THREADS"], "pairs"),
        (["second.mp4"], "second.mp4: no such file"),
    ],
)
def test_bad_arguments(tmp_path, args, cause):
    flowfuse("track", write_sequence(tmp_path / "seq", 2), "--out", tmp_path / "out", *args).assert_refused(cause)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("line", ["track --iou 0.5 a.mp4", "--iou 0.5 track a.mp4", "eval --iou 0.5", "tune --iou=0.5"])
def test_an_unknown_option_is_named_and_its_value_is_not(line):
    finished = flowfuse(*line.split())
    finished.assert_refused("unrecognised option --iou")
    assert "0.5" not in finished.err


def test_version():
    stated = re.search(r'^version = "(.*)"', (Path(__file__).parents[1] / "pyproject.toml").read_text(), re.M)[1]
    assert finish(start("--version"))[:2] == (0, f"flowfuse {stated}\n")


@pytest.fixture
def street(tmp_path, monkeypatch):
    """In the working folder: a person who scores 0.95 and a car that scores 0.9."""
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "clip.mp4", pictures(4))
    rows = [(t, x, y, w, h, 1 - n / 20, ["person", "car"][n - 1]) for t, n, x, y, w, h in true_rows(4)]
    write_rows(tmp_path / "det.csv", rows, header="frame,x,y,w,h,score,label\n")
    return lambda line: flowfuse("track", "--preset", "flow", "--detections", "det.csv", *line.split())


@pytest.mark.parametrize(
    "line",
    [
        "--format csv --classes person clip.mp4",
        "--classes person bus --format csv clip.mp4 FFT.THREADS 1",
        "--classes person clip.mp4 --format csv jsonl",
        "--classes person clip.mp4 --format csv --fps 10 FFT.THREADS 1",
        "FFT.THREADS 1 --format csv --conf 0.92 clip.mp4",
    ],
)
def test_options_may_come_before_the_source(tmp_path, street, line):
    assert "found 1 object (person: 1)" in street(line).err
    assert [row.split(",")[9] for row in (tmp_path / "output/clip.csv").read_text().split()[1:]] == ["person"] * 4


def test_the_summary_counts_objects_by_class(street):
    for line in ("clip.mp4", "clip.mp4 --offline"):
        summary = street(line).err
        assert "tracked 4 frames and found 2 objects (person: 1, car: 1)" in summary
        assert "built-in" not in summary
    street("--format csv jsonl").assert_refused("SOURCE is missing")


def test_the_summary_says_what_the_built_in_detector_knows(tmp_path):
    summary = track(write_video(tmp_path / "clip.mp4", [np.zeros((64, 64, 3), np.uint8)]), tmp_path / "out").err
    assert "found no objects" in summary
    assert "knows only people" in summary


def test_sources_that_are_not_there(tmp_path):
    track(tmp_path / "absent.mp4", tmp_path).assert_refused("absent.mp4", "no such file")
    track(tmp_path, tmp_path).assert_refused("no images")
    (write_sequence(tmp_path / "seq") / "img1/000005.png").unlink()
    track(tmp_path / "seq", tmp_path).assert_refused("11 images", "12 frames")
    (tmp_path / "seq/seqinfo.ini").unlink()
    track(tmp_path / "seq", tmp_path).assert_refused("after number 4")


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_show_without_a_display(tmp_path, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    track(write_sequence(tmp_path / "seq", 2), tmp_path, "--show").assert_refused("display")


def test_the_first_frames_give_the_first_tracks(tmp_path, monkeypatch):
    track(write_sequence(tmp_path / "long", 12), tmp_path)
    monkeypatch.chdir(write_sequence(tmp_path / "short", 7))
    track(".", tmp_path)
    assert_tracked(tmp_path / "short.txt", 7)
    assert (tmp_path / "long.txt").read_text().startswith((tmp_path / "short.txt").read_text())


def test_offline_fills_a_gap(tmp_path):
    sequence = write_sequence(tmp_path / "seq", 30)
    write_rows(sequence / "det/det.txt", [row for row in detection_rows(30) if not 10 < row[0] < 17])
    assert track(sequence, tmp_path, "--offline", "--video").status == 0
    assert_tracked(tmp_path / "seq.txt", 30)
    assert len(read_video(tmp_path / "seq.mp4")[0]) == 30


def test_a_folder_in_processes_gives_the_same_tracks_and_survives_a_bad_sequence(tmp_path):
    for name, length in [("a", 6), ("b", 12), ("c", 3)]:
        write_sequence(tmp_path / "all" / name, length)
    (tmp_path / "all/c/det/det.txt").write_text("1,-1,broken\n")
    for threads in (1, 2):
        finished = track(tmp_path / "all", tmp_path / str(threads), threads=threads)
        assert finished.status == 1
        assert "det.txt, line 1" in finished.err
    assert_tracked(tmp_path / "2/b.txt")
    for name in ("a.txt", "b.txt"):
        assert (tmp_path / "1" / name).read_text() == (tmp_path / "2" / name).read_text()


def test_other_detections_for_a_folder(tmp_path):
    for name in "ab":
        sequence = write_sequence(tmp_path / "all" / name, 4)
        for path in (sequence / "det/weak.txt", tmp_path / f"mine/{name}.txt"):
            write_rows(path, detection_rows(4)[::2])
    for number, detections in enumerate(["det/weak.txt", tmp_path / "mine"]):
        assert track(tmp_path / "all", tmp_path / str(number), "--detections", detections).status == 0
        assert [len(read_rows(tmp_path / f"{number}/{name}.txt")) for name in "ab"] == [4, 4]
    track(tmp_path / "all", tmp_path, "--detections", tmp_path / "mine/a.txt").assert_refused("2 sequences")


def test_kitti_is_tracked_and_scored_in_its_own_layout(tmp_path):
    root = write_kitti(tmp_path / "training")
    assert track(root, tmp_path / "out", "--format", "jsonl").status == 0
    assert_tracked(tmp_path / "out/0003.txt")
    assert (tmp_path / "out/kitti/0003.txt").read_text().startswith("0 1 Car -1 -1 -10 ")
    assert json.loads((tmp_path / "out/0003.jsonl").read_text().splitlines()[2])["time"] == 0.1
    for name in ("car", "Pedestrian"):
        figures = json.loads(flowfuse("eval", root, tmp_path / "out", "--json", "--class", name).out)
        assert (figures["0003"]["MOTA"], figures["0003"]["MT"]) == (100, 1)


@pytest.mark.parametrize("part", ["", "Insight-MVT_Annotation_Train", "Insight-MVT_Annotation_Train/MVI_20011"])
def test_detrac_is_tracked_and_scored_in_its_own_layout(tmp_path, part):
    root = write_detrac(tmp_path / "detrac")
    write_rows(tmp_path / "CompACT/MVI_20011_Det_CompACT.txt", detection_rows())
    assert track(root / part, tmp_path / "out", "--detections", tmp_path / "CompACT").status == 0
    assert_tracked(tmp_path / "out/MVI_20011.txt")
    figures = json.loads(flowfuse("eval", root / part, tmp_path / "out", "--json").out)["MVI_20011"]
    assert (figures["MOTA"], figures["MT"]) == (100, 1)


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's cap on memory")
def test_limits_are_refused_under_a_cap_on_memory_and_time(tmp_path):
    png = bytearray((write_images(tmp_path / "huge", pictures(1)) / "000001.png").read_bytes())
    png[16:24] = struct.pack(">II", 30_000, 30_000)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "huge/000001.png").write_bytes(png)
    (tmp_path / "huge.y4m").write_bytes(b"YUV4MPEG2 W16000 H16000 F25:1 Ip C420jpeg\nFRAME\n")
    sequence = write_sequence(tmp_path / "seq", 2)
    far = write_rows(tmp_path / "far.txt", [(99_999_999, 1, 5, 5, 5, 5, 1)])
    (sequence / "seqinfo.ini").unlink()
    runs = [
        ["track", tmp_path / "huge"],
        ["track", tmp_path / "huge.y4m"],
        ["track", sequence, "--detections", far],
        ["track", sequence, "--detections", "/dev/zero"],
    ]
    runs = [
        [*map(str, run), "--fps", "1", "--preset", "flow", "--out", str(tmp_path), "FFT.THREADS", "1"] for run in runs
    ]
    before = f"""
import os, resource
os.environ["OMP_NUM_THREADS"] = "1"
resource.setrlimit(resource.RLIMIT_DATA, (2**30, 2**30)), resource.setrlimit(resource.RLIMIT_CPU, (30, 30))
from flowfuse.commands.cli import main
assert [main(run) for run in {runs}] == [1] * 4"""
    finished = finish(start("eval", sequence, far, "--json", before=before))
    assert finished.status == 0, finished.err
    assert finished.err.count("past the limit of 67,108,864 pixels") == 2
    assert "past the end" in finished.err
    assert json.loads(finished.out)["seq"]["FP"] == 1


def test_tune_passes_on_its_arguments(tmp_path, monkeypatch):
    calls = []
    monkeypatch.setattr("flowfuse.commands.tune.tune", lambda *args: calls.append(args))
    assert flowfuse("tune", tmp_path, "--trials", 3, "--out", tmp_path / "a.yaml", "FFT.THREADS", 5).status == 0
    ((sequences, cfg, trials, out),) = calls
    assert (sequences, cfg.FFT.THREADS, trials, out) == (tmp_path, 5, 3, tmp_path / "a.yaml")
