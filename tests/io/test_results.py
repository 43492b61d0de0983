"""The formats that results are written in, each read back by other code than ours."""

import csv
import json
import zipfile
from contextlib import closing

import numpy as np
import pytest
from footage import LENGTH, assert_tracked, flowfuse, picture, read_rows, track, true_rows, write_sequence

from flowfuse.io.formats.reading import read_boxes
from flowfuse.io.formats.results import ResultFiles
from flowfuse.io.media.drawing import TRAIL_SECONDS, Painter
from flowfuse.structures import Tracks

LABELS = ["=1+1", 'a "van", Ø']


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    with (folder / "det.csv").open("w", encoding="utf-8", newline="") as file:
        rows = [(t, x, y, w, h, 0.9, 4 + n, LABELS[n - 1]) for t, n, x, y, w, h in true_rows()]
        csv.writer(file).writerows([("frame", "x", "y", "w", "h", "score", "class_id", "class_name"), *rows])
    options = "--detections", folder / "det.csv", "--format", "csv,jsonl", "cvat"
    assert track(write_sequence(folder / "seq"), folder / "out", *options).status == 0
    assert_tracked(folder / "out/seq.txt")
    return folder / "out"


def test_csv_and_json_lines_add_time_and_class(out):
    table = list(csv.DictReader((out / "seq.csv").read_text(encoding="utf-8").splitlines()))
    objects = [json.loads(line) for line in (out / "seq.jsonl").read_text().splitlines()]
    for records in (table, objects):
        keys = ("frame", "id", "left", "top", "width", "height", "score", "time", "class")
        values = np.array([[float(record[key]) for key in keys] for record in records])
        np.testing.assert_allclose(values[:, :7], read_rows(out / "seq.txt")[:, :7])
        np.testing.assert_allclose(values[:, 7:], [((t - 1) / 10, 4 + n) for t, n, *_ in true_rows()])
    assert [record["label"] for record in objects[:2]] == LABELS
    assert [record["label"] for record in table[:2]] == ["'=1+1", LABELS[1]], "no formula for a spreadsheet"


def test_velocities_follow_the_other_columns(tmp_path):
    paths = {"csv": tmp_path / "a.csv", "jsonl": tmp_path / "a.jsonl"}
    moving = tracks_of([1, 2], 0.1)
    object.__setattr__(moving, "velocities", np.array([[12.345678, -3], [np.nan, np.nan]]))
    with closing(ResultFiles(paths)) as files:
        files.write(tracks_of([1], 0), ["car"])
        files.write(moving, ["car", "car"])
    header, *rows = csv.reader(paths["csv"].read_text().splitlines())
    assert ",".join(header) == "frame,time,id,left,top,width,height,score,class,label,vx,vy"
    assert [row[10:] for row in rows] == [["", ""], ["12.35", "-3.0"], ["", ""]]
    objects = [json.loads(line) for line in paths["jsonl"].read_text().splitlines()]
    assert [(each["vx"], each["vy"]) for each in objects] == [(None, None), (12.35, -3), (None, None)]
    (tmp_path / "old.csv").write_text("".join(",".join(row[:10]) + "\n" for row in (header, *rows)))
    (tmp_path / "old.jsonl").write_text("".join(json.dumps(dict([*each.items()][:10])) + "\n" for each in objects))
    for path in (*paths.values(), tmp_path / "old.csv", tmp_path / "old.jsonl"):
        read = read_boxes(path)
        assert (read.ids.tolist(), read.boxes.tolist()) == ([1, 1, 2], [[20, 30, 50, 90]] * 3)
        assert read.class_names == {0: "car"}


def test_cvat_archive(out):
    with zipfile.ZipFile(out / "seq.cvat.zip") as archive:
        rows, labels = read_rows(archive.open("gt/gt.txt")), archive.read("gt/labels.txt").decode().splitlines()
    np.testing.assert_allclose(rows[:, :6], read_rows(out / "seq.txt")[:, :6] - (0, 0, 1, 1, 0, 0), atol=0.011)
    assert [labels[int(number) - 1] for number in rows[:, 7]] == LABELS * LENGTH
    assert (rows[:, [6, 8]] == 1).all(), "CVAT takes 0 for ignored and occluded"


def test_cvat_gets_each_tracks_last_label_in_every_row(tmp_path):
    with closing(ResultFiles({"cvat": tmp_path / "a.zip"})) as files:
        for ids, labels in [([1, 2], ["bus", "dog"]), ([1, 2], ["car", "dog"]), ([1], ["car"])]:
            files.write(tracks_of(ids, 0), labels)
    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        assert archive.read("gt/labels.txt") == b"car\ndog\n"
        assert read_rows(archive.open("gt/gt.txt"))[:, 7].tolist() == [1, 2, 1, 2, 1]


@pytest.mark.parametrize("name", ["seq.txt", "seq.csv", "seq.jsonl"])
def test_each_format_can_be_scored(out, name):
    assert json.loads(flowfuse("eval", out.parent / "seq", out / name, "--json").out)["seq"]["IDF1"] == 100


def tracks_of(ids, time, box=(20, 30, 50, 90)):
    count = len(ids)
    boxes = np.tile(np.array(box, float), (count, 1))
    return Tracks(np.array(ids, int), boxes, np.ones(count), np.zeros(count, int), -np.ones(count), (120, 160), time)


@pytest.mark.parametrize("track_id", [1, 256, 70_000, 2**40])
def test_any_id_is_drawn_and_the_frame_is_left_alone(track_id):
    image = np.zeros((120, 160, 3), np.uint8)
    assert Painter().draw(image, tracks_of([track_id], 0), ["vélo"])[60, 20].max() == 255
    assert not image.any()


def test_a_box_far_outside_the_frame_is_drawn_as_far_as_it_shows():
    canvas = Painter().draw(np.zeros((120, 160, 3), np.uint8), tracks_of([1], 0, (20, 30, 1e12, 1e12)))
    assert canvas[119, 20].any()
    assert canvas[30, 159].any()


def test_trails_are_forgotten():
    painter, image = Painter(), picture(0)
    for frame in range(500):
        painter.draw(image, tracks_of([1, 2 + frame], frame / 10))
    assert sum(map(len, painter.trails.values())) <= 2 * (10 * TRAIL_SECONDS + 1)
    painter.draw(image, tracks_of([], 60))
    assert not painter.trails
