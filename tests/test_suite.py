"""The accuracy suite's tools."""

import importlib
import json
import shutil
import subprocess
import sys

import numpy as np
import pytest
from footage import HEIGHT, SHARED, WIDTH, boxes_at, flowfuse, needs_shared, picture, track, write_sequence, write_video
from scenes import ROOT

from flowfuse import Detections
from flowfuse.errors import InputError
from flowfuse.io.sequences import find_sequences


@pytest.fixture
def tool(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools")
    return importlib.import_module


def derived(tool, tmp_path, condition):
    (sequence,) = find_sequences(write_sequence(tmp_path / "seq", 22))
    return tool("suite").under_condition(sequence, condition, tmp_path)


@needs_shared
def test_the_suite_has_17_cells(tool):
    assert len(tool("suite").suite_cells(SHARED)) == 17


def test_low_takes_every_fourth_of_ten_frames_a_second(tool, tmp_path):
    assert derived(tool, tmp_path, "low")[1] == 4


def test_sparse_keeps_one_frames_detections_in_five(tool, tmp_path):
    footage, _ = derived(tool, tmp_path, "sparse")
    assert [t for t, frame in enumerate(footage, 1) if frame.detections is not None] == [1, 6, 11, 16, 21]


def test_exact_detects_the_true_boxes(tool, tmp_path):
    footage, _ = derived(tool, tmp_path, "exact")
    assert sorted(next(iter(footage)).detections.boxes.tolist()) == [[20, 14, 40, 54], [120, 66, 144, 110]]


def test_shake_moves_the_pixels_the_truth_and_the_detections_together(tool, tmp_path):
    footage, _ = derived(tool, tmp_path, "shake")
    truth, offsets = footage.source.sequence.read_ground_truth().rows.boxes[::2], []
    for t, (image, _, found) in enumerate(footage):
        (x, y, w, h), (left, top, right, bottom) = boxes_at(t)[0], truth[t].astype(int)
        np.testing.assert_array_equal(image[top:bottom, left:right], picture(t)[y : y + h, x : x + w])
        np.testing.assert_allclose(found.boxes[0], truth[t], atol=0.3)
        offsets += [left - x, top - y]
    assert np.std(offsets) == pytest.approx(0.015 * WIDTH, rel=0.3)


def test_the_suite_prints_a_row_for_each_cell(tmp_path):
    street, cars = (write_sequence(tmp_path / folder) for folder in ("video/traffic/a", "boxes/val/kitti/b"))
    write_video(street / "video.mp4")
    for sequence in (street, cars):
        shutil.rmtree(sequence / "img1")
    command = [sys.executable, ROOT / "tools/compare.py", tmp_path, "--configs", "flow", "--offline", "--ablations"]
    finished = subprocess.run(command, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    rows = [line.strip("| ").split(" | ") for line in finished.stdout.splitlines() if line.startswith("| ")]
    assert [row[0] for row in rows] == ["cell", "traffic", "traffic-low", "traffic-sparse", "kitti"] * 2
    assert rows[0] == ["cell", "flow", "flow, offline"]
    track(cars, tmp_path / "out")
    figures = json.loads(flowfuse("eval", cars, tmp_path / "out", "--json").out)["COMBINED"]
    assert rows[4][1] == "{HOTA:.1f} / {MOTA:.1f} / {IDF1:.1f} / {IDSW}".format(**figures)
    assert rows[6][rows[5].index("flow, no pixels")] == rows[4][1]  # both have the same boxes
    finished = subprocess.run([*command, "--cells", "walk"], capture_output=True, text=True)
    assert "no cell named walk; it has traffic" in finished.stderr


def test_a_peer_sees_only_key_frames_and_its_boxes_stand_in_between(tool, monkeypatch):
    peers, calls = tool("peer_trackers"), []

    def start(fps, has_frames):
        return lambda frame, rows: calls.append((fps, has_frames, frame.shape)) or np.insert(rows, 4, 7, axis=1)

    monkeypatch.setitem(peers.PEERS, "echo", start)
    peer = peers.Peer("echo", np.ones(1), 30, (HEIGHT, WIDTH), step=5)
    peer(None, Detections.convert([[1, 2, 30, 40, 0.9]]))
    held = peer(None, None)
    assert (held.ids.tolist(), held.boxes.tolist()) == ([7], [[1, 2, 30, 40]])
    assert calls == [(6, False, (HEIGHT, WIDTH, 3))]


def test_the_chart_shows_the_printed_table(tool, tmp_path, capsys):
    hota = {"a": 40.0, "b": 50.0, "fast": 70.0, "flow": 60.0}
    cell = {name: {"COMBINED": {"HOTA": h, "MOTA": -1.0, "IDF1": 2.0, "IDSW": 3}} for name, h in hota.items()}
    tool("compare").print_by_cell({"walk": cell}, ["fast", "flow"], False, ["a", "b"])
    page, plot, text = tmp_path / "page.md", tool("plot_suite"), capsys.readouterr().out
    page.write_text(f"| cell | other |\n|---|---|\n| walk | 1 |\n\n{text.replace('fast', '`fast`')}")
    assert [bar.get_height() for bar in plot.draw(plot.read_hota(page)).axes[0].patches] == [70, 60, 50]
    for broken, cause in [(text.replace("60.0 / ", ""), "in walk, `flow`"), ("nothing", "no table")]:
        page.write_text(broken)
        with pytest.raises(InputError, match=cause):
            plot.read_hota(page)
