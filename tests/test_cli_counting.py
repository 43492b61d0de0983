"""Counting as ``track`` runs, and tracking a part of the footage: a span of time, or a region."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from footage import (
    HEIGHT,
    detection_rows,
    flowfuse,
    picture,
    pictures,
    read_rows,
    read_video,
    track,
    true_rows,
    write_rows,
    write_sequence,
    write_video,
)

from flowfuse import Line, TrackCounter, Tracks

# At 10 frames a second, one object's feet go from x = 30 to 70 and back in 4 s. The other's go from 132 to 92.
GATE, BAY = "--line=gate=51,60,51,0", "--zone=bay=51,30,90,30,90,80,51,80"


@pytest.fixture
def run(tmp_path):
    video, boxes = write_video(tmp_path / "clip.mp4", pictures(40)), write_rows(tmp_path / "d.txt", detection_rows(40))
    return lambda *args: track(video, tmp_path / "out", "--detections", boxes, *args)


@pytest.mark.parametrize("mode", [[], ["--offline"]], ids=["online", "offline"])
def test_track_counts_draws_and_agrees_with_count(tmp_path, run, mode):
    finished = run(GATE, BAY, "--video", *mode, "--report")
    assert "gate: 1 in, 1 out\nbay: 1 entered, at most 1 at once" in finished.err
    events = [row.split(",") for row in (tmp_path / "out/clip.events.csv").read_text().splitlines()[1:]]
    assert [float(row[0]) for row in events if row[1] == "gate"] == pytest.approx([1.05, 2.95], abs=0.15)
    assert "gate" in (tmp_path / "out/clip.html").read_text("utf-8")
    drawn = abs(read_video(tmp_path / "out/clip.mp4")[0][0].astype(int) - picture(0)).max(axis=2) > 40
    assert drawn[78:83, 55:85].any(axis=0).all(), "the zone's edge"
    totals = json.loads(flowfuse("count", tmp_path / "out/clip.txt", GATE, BAY, "--json").out)
    assert totals["lines"] == {"gate": {"in": 1, "out": 1}}
    assert totals["zones"]["bay"]["mean_dwell"] == pytest.approx(1.9, abs=0.2), "at the video's rate, not at 30"


def test_feet_below_the_frame_cross_a_line_that_ends_on_its_edge():
    counter, one = TrackCounter([Line("gate", [50, HEIGHT, 50, 0])]), np.ones(1, int)
    for x in range(10):
        counter.update(
            Tracks(one, np.array([[10.0 * x, 40, 10 * x + 20, HEIGHT + 3]]), one, one, one, (HEIGHT, 160), x)
        )
    assert counter.totals()["lines"]["gate"] == {"in": 1, "out": 0}


@pytest.mark.parametrize("mode", [[], ["--offline"]], ids=["online", "offline"])
def test_a_span_keeps_the_sources_frame_numbers_and_times(tmp_path, run, mode):
    assert run("--start", "1,5", "--end", "0:02.5", "--video", "--format", "jsonl,cvat-video", *mode).status == 0
    expected = np.array([row for row in true_rows(40) if 15 < row[0] <= 25])
    np.testing.assert_allclose(read_rows(tmp_path / "out/clip.txt")[:, :2], expected[:, :2])
    np.testing.assert_allclose(read_rows(tmp_path / "out/clip.txt")[:, 2:6], expected[:, 2:], atol=5)
    assert json.loads((tmp_path / "out/clip.jsonl").read_text().splitlines()[0])["time"] == 1.5
    assert ElementTree.parse(tmp_path / "out/clip.cvat.xml").find("track/box").get("frame") == "15"
    images, times = read_video(tmp_path / "out/clip.mp4")
    np.testing.assert_allclose(times, np.arange(10) / 10, atol=1e-3)
    assert np.argmin([abs(images[0].astype(int) - picture(index)).mean() for index in range(21)]) == 15


def test_a_span_may_start_between_the_detectors_frames(tmp_path):
    sequence = write_sequence(tmp_path / "seq", 19)
    write_rows(sequence / "det/det.txt", [row for row in detection_rows(19) if row[0] % 3 == 0])
    for image in sorted((sequence / "img1").iterdir()):
        image.unlink()
    assert track(sequence, tmp_path, "--start", 0.6).status == 0
    assert set(read_rows(tmp_path / "seq.txt")[:, 0]) == set(range(9, 20))


@pytest.mark.parametrize("region", ["0,0,160,60", "160,60,0,0", "0,0,100,0,100,70,0,70"])
@pytest.mark.parametrize("mode", [[], ["--offline"]], ids=["online", "offline"])
def test_only_what_stands_in_the_region_is_tracked(tmp_path, run, region, mode):
    assert "found 1 object " in run("--region", region, "--end", 1, *mode).err
    np.testing.assert_allclose(read_rows(tmp_path / "out/clip.txt")[:, 2:6], np.array(true_rows(10))[::2, 2:], atol=5)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("--start 9", "no frame at 9 s; it ends at 3.90 s"),
        ("--start 2 --end 1", "--end must be after 2 s"),
        ("--start 1:75", "such as 90, 1:30"),
        ("--region 1,2,3", "3 numbers"),
        ("--region 0,0,.5,.5", "normalised"),
        ("--region 200,0,300,90", "outside its 160x120"),
        ("--region 0,0,20,20 --line a=50,0,50,90", "outside the region"),
        ("--line a=500,0,500,90", "outside its 160x120"),
    ],
)
def test_what_could_give_nothing_is_refused(tmp_path, run, words, cause):
    finished = run(*words.split())
    assert finished.status == 1
    assert cause in finished.err
    assert not list(tmp_path.glob("out/clip*"))
