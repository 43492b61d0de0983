"""``flowfuse count`` and ``flowfuse grid``, and the object that ``track`` feeds."""

import csv
import json
import zipfile
from contextlib import closing
from html.parser import HTMLParser

import cv2
import numpy as np
import pytest
from footage import flowfuse, write_video

from flowfuse import Line, Tracks
from flowfuse.commands.counting import Plan
from flowfuse.io.claims import claim
from flowfuse.io.formats.results import ResultFiles

DOOR, ROOM = "--line=door=0,100,300,100", "--zone=room=0,50,100,50,100,150,0,150"
LABELS = ["person", "=van"]
EXPECTED = {
    "lines": {"door": {"in": 1, "out": 1}},
    "zones": {"room": {"entries": 1, "max_occupancy": 1, "mean_dwell": 1.0, "total_dwell": 1.0}},
}


def tracks_at(index):
    """At 10 frames a second, one goes down through the room at 100 pixels a second, and one goes up beside it."""
    down, up, two = 5 + 10 * index, 195 - 10 * index, np.arange(2)
    boxes = np.array([(40, down - 30, 60, down), (190, up - 30, 210, up)], float)
    return Tracks(two + 1, boxes, np.ones(2), two, two, (200, 300), index / 10)


@pytest.fixture
def results(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "results").mkdir()
    names = {"mot": "clip.txt", "csv": "clip.csv", "jsonl": "clip.jsonl", "kitti": "kitti/clip.txt"}
    with closing(ResultFiles({kind: folder / name for kind, name in names.items()})) as files:
        for index in range(20):
            files.write(tracks_at(index), LABELS)
    return folder


def run(*words):
    finished = flowfuse(*words)
    assert finished.status == 0, finished.err


def counted(*words):
    finished = flowfuse("count", *words, "--json")
    assert finished.status == 0, finished.err
    return json.loads(finished.out)


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("words", ["clip.txt --fps 10", "kitti/clip.txt --fps 10", "clip.csv", "clip.jsonl", "."])
def test_every_format_gives_the_same_counts(results, words):
    name, *options = words.split()
    assert counted(results / name, DOOR, ROOM, *options) == EXPECTED
    assert [path.name for path in results.parent.iterdir()] == ["results"]


def test_tracks_that_were_corrected_in_cvat(results):
    with closing(ResultFiles({"cvat-video": results / "annotations.xml"})) as files:
        for index in range(20):
            files.write(tracks_at(index), LABELS)
    with zipfile.ZipFile(results / "export.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(results / "annotations.xml", "annotations.xml")
    assert counted(results / "export.zip", DOOR, ROOM, "--fps", 10) == EXPECTED
    assert counted(results / "export.zip", DOOR)["lines"] == EXPECTED["lines"]


def test_a_csv_that_a_spreadsheet_saved_keeps_its_times(results):
    header, *rows = (results / "clip.csv").read_text().replace(",", ";").replace(".", ",").splitlines()
    (results / "clip.csv").write_text("\r\n".join(["\ufeffMonday", "", header.upper(), *rows[::-1], ";;;"]), "utf-8")
    assert counted(results / "clip.csv", DOOR, ROOM) == EXPECTED


def test_a_csv_with_its_columns_in_another_order_keeps_its_times(results):
    rows = [",".join(line.split(",")[::-1]) for line in (results / "clip.csv").read_text().splitlines()]
    (results / "clip.csv").write_text("\n".join(rows))
    assert counted(results / "clip.csv", DOOR, ROOM) == EXPECTED


def test_a_folder_is_summed_and_its_own_tables_are_passed_over(results):
    (results / "other.jsonl").write_bytes((results / "clip.jsonl").read_bytes())
    (results / "empty.txt").touch()
    (results / "nobody.csv").write_text((results / "clip.csv").read_text().splitlines()[0])
    for _ in range(2):
        totals = counted(results, DOOR, "--out", results, "--by-class")
        assert list(totals["sources"]) == ["clip", "empty", "nobody", "other"]
        assert (totals["lines"]["door"]["in"], totals["lines"]["door"]["classes"]["person"]) == (2, {"in": 2, "out": 0})


@pytest.mark.parametrize("text", [" door = 0, 100, 300, 100 ", "door=0 100 300 100", "door=(0,100);(300.0,1e2)"])
def test_ways_to_type_a_line(results, text):
    assert counted(results, "--line", text)["lines"] == EXPECTED["lines"]


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("", "nothing to count"),
        ("--line a=1,2,3", "3 numbers"),
        ("--line a=1,2,3,4,5,6", "6 numbers"),
        ("--line a=5,5,5,5", "same point"),
        ("--line a=1,2,x,4", "'x' is not a number"),
        ("--line a=1,2,nan,4", "must be numbers"),
        ("--line a=0,.5,1,.5", "normalised"),
        ("--line a=1,2,3,4 --zone A=0,0,9,0,9,9", "has this name"),
        ("--zone a=0,0,9,9", "three corners"),
        ("--zone a=0,0,9,9,9,0,0,9", "in order"),
        pytest.param("--zone a=" + ",".join(["5"] * 2002), "limit", id="corners"),
        ("--ground 0,0=0,0", "four points"),
        ("--ground 0,0=0,5,1,5", "decimal mark"),
        ("--interval 0", "1 or more"),
        ("--report page.txt", ".html"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(results, words, cause):
    flowfuse("count", results, *words.split()).assert_refused(cause)
    assert [path.name for path in results.parent.iterdir()] == ["results"]


def test_too_many_intervals_are_refused(results):
    (results / "far.txt").write_text("99999999,1,10,10,20,40,1\n")
    flowfuse("count", results / "far.txt", DOOR, "--fps", "1").assert_refused("intervals")


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = [], [], ""
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("href", "src")]

    def handle_data(self, data):
        self.text += data


def test_the_files_and_the_page(results, tmp_path):
    name, ground = "=<script>&amp;", "0,0=0,0; 100,0=1,0; 100,100=1,1; 0,100=0,1"
    cv2.imwrite("still.png", np.full((200, 300, 3), 90, np.uint8))
    options = "--ground", ground, "--interval", "1", "--frame", "still.png", "--report"
    run("count", results / "clip.jsonl", f"--line={name}=0,100,300,100", ROOM, *options)
    events, intervals, tracks = (
        read_csv(tmp_path / f"output/clip.count.{kind}.csv") for kind in ("events", "intervals", "tracks")
    )
    assert [(row["time"], row["name"], row["event"], row["class"]) for row in events] == [
        ("0.45", "room", "enter", "person"),
        ("0.95", f"'{name}", "in", "person"),
        ("0.95", f"'{name}", "out", "'=van"),
        ("1.45", "room", "exit", "person"),
    ]
    assert (len(intervals), sum(int(row["in"]) for row in intervals)) == (8, 2)
    assert [(row["length_m"], row["speed_km_h"]) for row in tracks] == [("1.9", "3.6")] * 2
    page = Page((tmp_path / "output/clip.count.html").read_text("utf-8"))
    assert name in page.text
    assert "script" not in page.tags
    assert page.tags.count("polyline") == 2
    assert [link[:11] for link in page.links] == ["data:image/"] * 3


def test_only_our_own_unedited_files_are_replaced(results, tmp_path):
    for _ in range(2):
        run("count", results, DOOR, "--report", "page.html")
    assert len(list(tmp_path.glob("output/*.csv"))) == 3
    edited = [tmp_path / "page.html", tmp_path / "output/clip.count.events.csv"]
    for path in edited:
        path.write_text("mine")
    run("count", results, DOOR, "--out", "output")
    flowfuse("count", results, DOOR, "--report", "page.html").assert_refused("another --report")
    assert [path.read_text() for path in edited] == ["mine", "mine"]
    assert len(read_csv(tmp_path / "output/clip.count-2.events.csv")) == 2


def test_events_are_on_disk_at_once_and_a_stopped_run_keeps_the_rest(tmp_path):
    plan = Plan([Line("door", [0, 100, 300, 100])], None, {}, True, None)
    with (
        claim(tmp_path, "camera0", plan.kinds, 0, [], True) as files,
        pytest.raises(KeyboardInterrupt),
        plan.counting("camera0", 0, files.partials) as counts,
    ):
        for index in range(12):
            (mark,) = counts.update(tracks_at(index), LABELS)
        assert len(read_csv(files.partials["events"])) == 2
        raise KeyboardInterrupt
    assert mark.caption == "door: 1 in, 1 out"
    assert len(read_csv(files.partials["tracks"])) == 2
    assert "door" in files.partials["report"].read_text("utf-8")


def test_the_grid(tmp_path):
    video, out = tmp_path / "clip.mp4", ("--out", tmp_path)
    write_video(video, [np.full((120, 160, 3), 20 * index, np.uint8) for index in range(8)])
    run("grid", video, "--at", "0.5", *out)
    picture = cv2.imread(str(tmp_path / "clip.grid.png"), cv2.IMREAD_GRAYSCALE)
    assert picture.shape == (120, 160)
    assert np.flatnonzero(picture[75] == 255).tolist() == [0, 50, 100, 150]
    assert abs(int(picture[75, 75]) - 100) < 5
    flowfuse("grid", video, "--at", "9", *out).assert_refused("no frame at 9 s")
    flowfuse("grid", video, "--line", "far=500,0,500,90", *out).assert_refused("outside its 160x120")
