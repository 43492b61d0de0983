import json
import multiprocessing
import runpy
import sys
import zipfile

import pytest
from footage import assert_tracked, flowfuse, read_video, write_sequence
from scenes import CONFIGS, ROOT
from scripts import run_script

from flowfuse.modeling.build import load_network
from flowfuse.modeling.weights import read_checkpoint


def tool(name, *args):
    finished = run_script(ROOT / "tools" / name, *args)
    assert finished.returncode == 0, finished.stderr[-2000:]
    return finished.stdout


def test_the_demo_draws_four_panels_for_each_frame(tmp_path):
    tool("demo.py", write_sequence(tmp_path / "clip"), "--preset", "flow", "--frames", 3, "--out", tmp_path)
    images, _ = read_video(tmp_path / "clip_figure.mp4")
    assert [image.shape for image in images] == [(960, 1280, 3)] * 3
    flowed = [image[60:480, 640:].astype(int) for image in images]
    greens = [(panel[..., 1] - panel[..., [0, 2]].max(axis=2) > 125).sum() for panel in flowed]
    assert greens[1] > greens[0] + 200  # the first frame has no box to move


def test_compare_gives_the_figures_of_track_and_eval(tmp_path):
    sequence, literal = write_sequence(tmp_path / "clip"), CONFIGS / "experiments" / "table2_bt01.yaml"
    table = tool("compare.py", sequence, "--configs", "flow", literal, "--conditions", "native", "low").splitlines()
    flowfuse("track", sequence, "--preset", "flow", "--out", tmp_path / "out")
    figures = json.loads(flowfuse("eval", sequence, tmp_path / "out", "--json").out)["COMBINED"]
    assert table[2].startswith(f"| flow | {figures['HOTA']:.1f} / 100.0 / 100.0 / 0 | ")
    assert table[3].startswith("| table2_bt01 | ")


def test_a_submission_holds_a_file_for_every_sequence(tmp_path):
    for name in ("train/MOT17-02-SDP", "test/MOT17-01-DPM"):
        write_sequence(tmp_path / "MOT17" / name)
    tool("submit.py", tmp_path / "MOT17", "--out", tmp_path / "entry", "--preset", "flow", "FFT.THREADS", 1)
    with zipfile.ZipFile(tmp_path / "entry.zip") as archive:
        assert sorted(archive.namelist()) == ["MOT17-01-DPM.txt", "MOT17-02-SDP.txt"]
        assert_tracked(archive.extract("MOT17-01-DPM.txt", tmp_path))


def test_a_submission_on_a_gpu_takes_one_process_however_many_cores_there_are(tmp_path, monkeypatch):
    for name in ("MOT17-01-DPM", "MOT17-01-SDP"):
        write_sequence(tmp_path / "test" / name, length=2)
    arguments = [str(tmp_path), "--out", str(tmp_path / "entry"), "--preset", "flow", "FFT.THREADS", "8"]
    arguments += ["FFT.DEVICE", "cuda"]
    monkeypatch.setattr(sys, "argv", ["submit.py", *arguments])
    monkeypatch.setattr(multiprocessing.process.BaseProcess, "start", lambda _: pytest.fail("a worker was started"))
    assert runpy.run_path(str(ROOT / "tools" / "submit.py"))["main"]() == 0


def test_pruning_writes_a_narrower_network_that_loads(tmp_path):
    shipped, out = "flowfuse://fuse_tracker.safetensors", tmp_path / "pruned.safetensors"
    data = ["DATASETS.TRAIN", [str(write_sequence(tmp_path / "clip"))], "DATASETS.SHARES", []]
    data += ["INPUT.PERSON_CROP.CROWDED", 0]
    tool("prune.py", shipped, out, "--config-file", CONFIGS / "fuse_stage3.yaml", "--crops", 8, "--set", *data)
    before, after = (sum(p.numel() for p in load_network(path)[0].backbone.parameters()) for path in (shipped, out))
    assert after < 0.9 * before
    assert read_checkpoint(out)["license"] == "Apache-2.0"
