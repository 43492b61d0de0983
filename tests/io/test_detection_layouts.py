"""Detections in other programs' layouts, sizes and numberings: each box reaches its own frame, in pixels."""

import json

import numpy as np
import pytest
from footage import HEIGHT, LENGTH, WIDTH, boxes_at, picture, pictures, write_images, write_rows, write_video

from flowfuse.errors import InputError
from flowfuse.io.formats.reading import read_boxes
from flowfuse.io.sources import Footage, find_sources

# Frame from 0, x, y, w, h. Nothing is detected in the first two frames or in the last.
SEEN = range(2, LENGTH - 1)
BOXES = [(t, *box) for t in SEEN for box in boxes_at(t)]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("video") / "clip.avi", codec="ffv1")


@pytest.fixture(scope="module")
def still(tmp_path_factory):
    """Footage whose pixels say nothing about the numbering."""
    return write_video(tmp_path_factory.mktemp("still") / "clip.mkv", [picture(0)] * LENGTH, "ffv1")


def served(source, path):
    """Rows of frame from 0, x, y, w, h, score and class."""
    (source,) = find_sources(source, path)
    rows = []
    for t, (_, _, found) in enumerate(Footage(source)):
        classes = [-1] * len(found) if found.classes is None else found.classes
        for (x1, y1, x2, y2), score, number in zip(found.boxes, found.scores, classes, strict=True):
            rows.append((t, x1, y1, x2 - x1, y2 - y1, score, number))
    return np.array(sorted(rows))


def assert_served(source, path, score=0.95, number=-1):
    np.testing.assert_allclose(served(source, path), [(*box, score, number) for box in BOXES], atol=1e-6)


def table(tmp_path, header, row, first=1):
    """``row`` is given the frame and the box as MOTChallenge counts them."""
    rows = [row(t + first, x + 1, y + 1, w, h) for t, x, y, w, h in BOXES]
    return write_rows(tmp_path / "det.csv", rows, header=header and header + "\n")


def shares(x, y, w, h):
    return (x + w / 2) / WIDTH, (y + h / 2) / HEIGHT, w / WIDTH, h / HEIGHT


LAYOUTS = {
    "no id": ("", lambda t, x, y, w, h: (t, x, y, w, h, 0.95), 0.95, -1),
    "no id or score": ("", lambda t, x, y, w, h: (t, x, y, w, h), 1, -1),
    "corners": ("", lambda t, x, y, w, h: (t, x, y, x + w, y + h, 0.95), 0.95, -1),
    "corners, class": ("", lambda t, x, y, w, h: (t, x, y, x + w, y + h, 0.95, 2), 0.95, 2),
    "label first": ("", lambda t, x, y, w, h: (t, x, y, x + w, y + h, "car", 0.95), 0.95, 0),
    "id, no score": ("", lambda t, x, y, w, h: (t, w, x, y, w, h), 1, -1),
    "row numbers": ("", lambda t, x, y, w, h: (t, 500 + 2 * t + (w == 24), x, y, w, h, 0.95), 0.95, -1),
    "per cent": ("", lambda t, x, y, w, h: (t, -1, x, y, w, h, "95%"), 0.95, -1),
    "nested": ("frame,box.x1,box.y1,box.x2,box.y2,conf", lambda t, x, y, w, h: (t, x, y, x + w, y + h, 0.95), 0.95, -1),
    "image size": ("frame,width,height,x,y,w,h", lambda t, *box: (t, WIDTH, HEIGHT, *box), 1, -1),
    "image w and h": ("frame,w,h,x,y,width,height", lambda t, *box: (t, WIDTH, HEIGHT, *box), 1, -1),
    "box size": ("frame,x1,y1,x2,y2,w,h", lambda t, x, y, w, h: (t, x, y, x + w, y + h, w, h), 1, -1),
    "twice the size": (
        "frame,x,y,w,h,width,height",
        lambda t, x, y, w, h: (t, 2 * x - 1, 2 * y - 1, 2 * w, 2 * h, 2 * WIDTH, 2 * HEIGHT),
        1,
        -1,
    ),
    "normalised": ("frame,cx,cy,w,h", lambda t, x, y, w, h: (t, *shares(x - 1, y - 1, w, h)), 1, -1),
    "image names": ("image,x,y,w,h", lambda t, *box: (f"cam2_{t:04d}.jpg", *box), 1, -1),
}


@pytest.mark.parametrize(("header", "row", "score", "number"), LAYOUTS.values(), ids=LAYOUTS)
def test_tables(video, tmp_path, header, row, score, number):
    assert_served(video, table(tmp_path, header, row), score, number)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (lambda t, x, y, w, h: (t, x, y, w, h, 95), "column 2 may be an id or the box's left edge"),
        (lambda t, x, y, w, h: (t, x + 0.5, y, w, h, 95), "column 6 may be a score or a class"),
        (lambda t, x, y, w, h: (t, 10, 12, 50, 60, 0.9), "a size or a corner"),
        (lambda t, x, y, w, h: (t, *shares(x, y, w, h), 0.9), "normalised"),
        (lambda t, x, y, w, h: (t, -1, 1.5 * x, 1.5 * y, 1.5 * w, 1.5 * h, 0.9), "5 of 18 boxes lie outside"),
    ],
)
def test_tables_that_cannot_be_placed(video, tmp_path, row, cause):
    with pytest.raises(InputError, match=cause):
        served(video, table(tmp_path, "", row))


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("header", ["", "frame_index,id,x,y,w,h,score"])
def test_the_pixels_tell_where_frames_count_from(video, tmp_path, header, first):
    assert_served(video, table(tmp_path, header, lambda t, *box: (t, -1, *box, 0.95), first))


@pytest.mark.parametrize(("name", "first"), [("frame", 1), ("frame_idx", 0)])
def test_a_columns_name_tells_where_frames_count_from(still, tmp_path, name, first):
    assert_served(still, table(tmp_path, f"{name},x,y,w,h,score", lambda *row: (*row, 0.95), first))


@pytest.mark.parametrize("first", [0, 1, 300])
def test_the_images_names_tell_where_frames_count_from(tmp_path, first):
    images = write_images(tmp_path / "images", [picture(0)] * LENGTH, "frame{}.png", first)
    assert_served(images, table(tmp_path, "frame,x,y,w,h,score", lambda *row: (*row, 0.95), first))


def coco(tmp_path, name, image_id=lambda t: 5 * t % LENGTH + 1, frames=range(LENGTH), scale=(1, 1)):
    size = {"width": WIDTH * scale[0], "height": HEIGHT * scale[1]}
    dataset = {
        "images": [{"id": image_id(t), "file_name": name(t), **size} for t in sorted(frames, key=image_id)],
        "annotations": [
            {"image_id": image_id(t), "bbox": (np.array(box) * (scale * 2)).tolist(), "score": 0.95}
            for t, *box in BOXES
        ],
    }
    (tmp_path / "det.json").write_text(json.dumps(dataset))
    return tmp_path / "det.json"


COCO = {
    "from 0": {"name": "frame_{}.jpg".format},
    "from 1, with gaps": {"name": lambda t: f"img/{t + 1:06d}.jpg", "frames": SEEN},
    "times": {"name": lambda t: f"cam_{1700000000000 + 40 * t}.jpg"},
    "hashed": {"name": lambda t: f"clip_mp4-{t}_jpg.rf.{t * 7919 % 4096:x}.jpg"},
    "names without order": {"name": lambda t: f"{'qwertyuiopas'[t]}.jpg", "image_id": lambda t: t + 1},
    "half the size": {"name": "{}.jpg".format, "scale": (0.5, 0.5)},
}


@pytest.mark.parametrize("options", COCO.values(), ids=COCO)
def test_coco_data_sets_on_a_video(video, still, tmp_path, options):
    for source in (video, still):  # only the first states its length
        assert_served(source, coco(tmp_path, **options))


@pytest.mark.parametrize("suffix", ["mp4", "mkv", "ts"])
def test_names_from_a_longer_recording(tmp_path, suffix):
    video = write_video(tmp_path / f"clip.{suffix}")
    assert Footage(*find_sources(video)).length == LENGTH
    assert_served(video, coco(tmp_path, lambda t: f"{t + 300}.jpg"))


def test_coco_of_another_shape_is_refused(video, tmp_path):
    with pytest.raises(InputError, match="made for 120x120 images, but the frames are 160x120"):
        served(video, coco(tmp_path, "{}.jpg".format, scale=(0.75, 1)))


def yolo(folder, name, *extra):
    for t in SEEN:
        write_rows(folder / f"{name(t)}.txt", [(1, *shares(*box), *extra) for box in boxes_at(t)], " ")
    return folder


@pytest.mark.parametrize(("extra", "score"), [((), 1), ((0.95,), 0.95), ((7,), 1), ((0.95, 7), 0.95)])
def test_yolo_labels_of_a_video(video, tmp_path, extra, score):
    yolo(tmp_path / "labels", "other_{}".format)
    assert_served(video, yolo(tmp_path / "labels", lambda t: f"clip_{t + 1}", *extra).parent, score, 1)


def test_yolo_labels_of_images_with_class_names(tmp_path):
    images = write_images(tmp_path / "images", pictures(), "e\u0301te\u0301{}.png", 50)
    labels = yolo(tmp_path / "labels", lambda t: f"\u00e9t\u00e9{t + 50}")
    (labels / "classes.txt").write_text("cat\ndog\n")
    assert_served(images, labels, 1, 1)
    assert Footage(*find_sources(images, labels)).detections.class_names == {0: "cat", 1: "dog"}


def test_yolo_polygons_are_refused(video, tmp_path):
    with pytest.raises(InputError, match=r"clip_10\.txt, line 1: .*polygons"):
        served(video, yolo(tmp_path, "clip_{}".format, 0.1, 0.2, 0.3, 0.4))


def test_a_label_is_one_class_in_any_unicode_form(video, tmp_path):
    forms = "v\u00e9lo", "Ve\u0301lo"
    assert_served(video, table(tmp_path, "frame,x,y,w,h,label", lambda t, *box: (t, *box, forms[t % 2])), 1, 0)


def test_json_lines_with_labels_and_no_class_numbers(tmp_path):
    entries = [{"frame": 1, "left": 9, "top": 9, "width": 5, "height": 5, "label": name} for name in ("dog", "cat")]
    rows = read_boxes(write_rows(tmp_path / "det.jsonl", [[json.dumps(entry)] for entry in entries]))
    assert [rows.class_names[number] for number in rows.classes] == ["dog", "cat"]


def test_coco_categories_with_blank_names_keep_their_numbers(tmp_path):
    categories = [{"id": 1, "name": " car "}, {"id": 2, "name": None}, {"id": 3, "name": ""}]
    (tmp_path / "det.json").write_text(json.dumps({"categories": categories, "annotations": []}))
    assert read_boxes(tmp_path / "det.json").class_names == {1: "car", 2: "2", 3: "3"}


def test_whole_left_edges_in_a_long_file_are_not_taken_for_ids(tmp_path):
    rows = [(t, 3 * (t + 37 * n) % 100, 20 * n, 10, 15, 95) for t in range(1, 500) for n in range(3)]
    with pytest.raises(InputError, match="an id or the box's left edge"):
        read_boxes(write_rows(tmp_path / "det.txt", rows))
