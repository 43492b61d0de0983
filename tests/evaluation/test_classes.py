"""``eval --class``, when the truth and the results number or spell their classes differently."""

import json

import pytest
from footage import flowfuse, true_rows, write_rows

COMPOSED, DECOMPOSED = "v\u00e9lo", "ve\u0301lo"


@pytest.fixture
def run(tmp_path):
    """Object 1 is of true class 1, and object 2 of class 2. ``classes`` is what perfect results call the two."""

    def run(header, classes, wanted, labels=("car", COMPOSED), rows=None):
        rows = rows or true_rows()
        write_rows(tmp_path / "seq/gt/gt.txt", [(*row, 1, row[1], 1) for row in rows])
        if labels:
            write_rows(tmp_path / "seq/gt/labels.txt", [[label] for label in labels])
        write_rows(tmp_path / "seq.txt", rows)
        results = [(*row, classes[row[1] - 1]) for row in rows]
        write_rows(tmp_path / "seq.csv", results, header=f"frame,id,x,y,w,h,{header}\n")
        return flowfuse("eval", tmp_path / "seq", tmp_path, "--class", wanted, "--json")

    return run


def errors(finished):
    figures = json.loads(finished.out)["seq"]
    return figures["FP"], figures["FN"]


@pytest.mark.parametrize(
    ("header", "classes", "wanted"),
    [
        ("class,label", ("2,car", "1,bicycle"), "1"),
        ("label", ("Car", "bicycle"), "1"),
        ("label", ("car", DECOMPOSED), "2"),
        ("label", ("car", COMPOSED), DECOMPOSED),
        ("class", (1, 2), "car"),
        ("class", (1, 2), "2"),
    ],
)
def test_perfect_results_have_no_errors(run, header, classes, wanted):
    assert errors(run(header, classes, wanted)) == (0, 0)


@pytest.mark.parametrize("label", ["0,person", "0,object", "7,fish"])
def test_the_only_class_may_be_called_anything(run, label):
    assert errors(run("class,label", [label], "1", labels=(), rows=true_rows()[::2])) == (0, 0)


def test_wrong_labels_are_errors(run):
    assert errors(run("label", (COMPOSED, "car"), "car")) == (12, 12)


@pytest.mark.parametrize(("header", "classes"), [("class", (0, 1)), ("label", ("bus", "car"))])
def test_other_numbers_with_no_names_to_go_by_are_refused(run, header, classes):
    run(header, classes, "1", labels=()).assert_refused("seq.csv", f"mostly class {classes[0]}", "labels.txt")
