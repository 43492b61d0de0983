"""Each benchmark's layout, registered for training."""

from types import SimpleNamespace

import numpy as np
import pytest
from detectron2.data import MetadataCatalog
from footage import HEIGHT, LENGTH, WIDTH, boxes_at, true_rows, write_detrac, write_kitti, write_rows, write_sequence

from flowfuse.data.datasets import HALVES, frame_range, load_records, record_boxes, register_config_datasets
from flowfuse.errors import InputError

FIRST, SECOND = ([x, y, x + w, y + h] for x, y, w, h in boxes_at(0))


def load(name, *classes):
    register_config_datasets(SimpleNamespace(DATASETS=SimpleNamespace(TRAIN=[str(name)], TEST=[])))
    return load_records(str(name), classes)


def annotations(record):
    return [(each["bbox"], each["category_id"], each["iscrowd"]) for each in record["annotations"]]


def test_mot17_ignores_distractors_and_the_hidden_and_drops_the_rest(tmp_path):
    sequence = write_sequence(tmp_path / "MOT17-02")
    kinds = [(1, 1, 0.9), (1, 1, 0.05), (0, 7, 1), (0, 3, 1)]  # a person, a hidden one, a static one, a car
    write_rows(sequence / "gt/gt.txt", [(1, n, 10 * n + 1, 21, 5, 8, *kind) for n, kind in enumerate(kinds, 1)])
    records = load(sequence, "person")
    boxes, ignored = record_boxes(records[0])
    np.testing.assert_array_equal(boxes, [(10, 20, 15, 28), (20, 20, 25, 28), (30, 20, 35, 28)])
    assert ignored.tolist() == [False, True, True]
    assert (len(records), records[0]["width"], records[0]["height"]) == (LENGTH, WIDTH, HEIGHT)


def test_dancetrack_halves(tmp_path):
    sequence = write_sequence(tmp_path / "dancetrack0001")
    for path in (sequence / "img1").iterdir():
        path.rename(path.with_name(f"00{path.name}"))
    first, second = (load(f"{tmp_path}@{half}", "person") for half in HALVES)
    assert [record["frame"] for record in first + second] == list(range(1, LENGTH + 1))
    assert [record["frame"] for record in second] == list(frame_range(LENGTH, "second-half")) == [8, 9, 10, 11, 12]
    assert second[0]["file_name"].endswith("00000008.png")
    assert MetadataCatalog.get(f"{tmp_path}@second-half").sequences[0].name == "dancetrack0001"


def test_own_classes_as_cvat_exports_them(tmp_path):
    sequence = write_sequence(tmp_path / "yard")
    write_rows(sequence / "gt/gt.txt", [(t, n, x - 1, y - 1, w, h, 1, n, 1) for t, n, x, y, w, h in true_rows()])
    (sequence / "gt/labels.txt").write_text("forklift\npallet\n")
    assert annotations(load(sequence, "pallet", "forklift")[0]) == [(FIRST, 1, 0), (SECOND, 0, 0)]
    with pytest.raises(InputError, match="forklift"):
        load(sequence, "person")


def test_kitti(tmp_path):
    with (write_kitti(tmp_path) / "label_02/0003.txt").open("a") as file:
        file.write("0 7 Van 0 0 0 1 2 30 40 1 1 1 1 1 1 1\n")
    record, region = load(tmp_path, "car", "person")[0], [0, 70, 30, 110]
    assert record["file_name"].endswith("000000.png")
    assert annotations(record) == [
        (FIRST, 0, 0),
        (SECOND, 1, 0),
        ([1, 2, 30, 40], 0, 1),
        (region, 0, 1),
        (region, 1, 1),
    ]


def test_detrac(tmp_path):
    record = load(write_detrac(tmp_path), "van")[0]
    assert record["file_name"].endswith("img00001.jpg")
    assert annotations(record) == [(FIRST, 0, 0), ([0, 59, 159, 119], 0, 1)]
