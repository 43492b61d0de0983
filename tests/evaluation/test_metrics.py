"""``flowfuse eval`` against TrackEval's own loaders, published figures and worked examples."""

import json
import tracemalloc

import numpy as np
import pytest
import trackeval
from footage import HEIGHT, SHARED, WIDTH, boxes_at, flowfuse, needs_shared, true_rows, write_detrac, write_rows

from flowfuse.evaluation.metrics import combine, score
from flowfuse.io.rows import BoxRows
from flowfuse.io.sequences import find_sequences
from flowfuse.structures import Tracks


def evaluate(*args):
    finished = flowfuse("eval", *args, "--json")
    assert finished.status == 0, finished.err
    return json.loads(finished.out)


def errors(figures):
    return tuple(figures["COMBINED"][name] for name in ("FP", "FN", "IDSW"))


def by_trackeval(dataset, sequence, class_name):
    data = dataset.get_preprocessed_seq_data(dataset.get_raw_seq_data("results", sequence), class_name)
    metrics, quiet = trackeval.metrics, {"PRINT_CONFIG": False}
    fields = {}
    for metric in (metrics.HOTA(), metrics.CLEAR(quiet), metrics.Identity(quiet)):
        fields |= metric.eval_sequence(data)
    figures = {
        name: 100 * np.mean(fields[name]) for name in ("HOTA", "DetA", "AssA", "MOTA", "MOTP", "IDF1", "IDP", "IDR")
    }
    return figures | {
        name.removeprefix("CLR_"): fields[name] for name in ("MT", "ML", "CLR_FP", "CLR_FN", "IDSW", "Frag")
    }


def crowd(seed):
    """Frame, id and box of 14 objects, and of poor results. Frames 9 and 10 are empty, and 20 has no result."""
    random = np.random.default_rng(seed)
    start, speed = random.uniform((0, 0, 20, 15), (150, 80, 50, 70), (14, 4)), random.normal(0, (2, 1, 0, 0), (14, 4))
    truth = [(t, n + 1, *(start[n] + t * speed[n])) for t in range(1, 31) for n in range(14) if t not in (9, 10)]
    results = [(t, n + 100 * ((t + n) // 12), *(box + random.normal(0, 2.5, 4))) for t, n, *box in truth]
    return truth, [row for row in results if random.random() < (0.85 if row[1] % 100 > 2 else 0.15) and row[0] != 20]


@pytest.mark.parametrize("benchmark", ["MOT15", "MOT16", "MOT17", "MOT20", "dancetrack"])
def test_mot_rules_match_trackevals_loader(tmp_path, benchmark):
    name, (truth, results) = f"{benchmark}-01", crowd(1)
    if benchmark == "MOT15":
        truth = [(*row, int(row[1] != 3), 2.5, 7, 0) for row in truth]
    elif benchmark == "dancetrack":
        truth = [(*row, 1, 1, 1) for row in truth]
    else:
        classes = [1, 1, 1, 1, 1, 1, 1, 2, 3, 6, 7, 8, 9, 12]
        truth = [(*row, int(row[1] < 7), classes[row[1] - 1], 0.5) for row in truth]
    write_rows(tmp_path / "gt" / name / "gt/gt.txt", truth)
    write_rows(tmp_path / f"results/{name}.txt", [(*row, 0.0, -1, -1, -1) for row in results])
    folders = {"GT_FOLDER": str(tmp_path / "gt"), "TRACKERS_FOLDER": str(tmp_path), "TRACKERS_TO_EVAL": ["results"]}
    options = {"BENCHMARK": benchmark, "SEQ_INFO": {name: 30}, "SKIP_SPLIT_FOL": True, "TRACKER_SUB_FOLDER": ""}
    expected = by_trackeval(trackeval.datasets.MotChallenge2DBox(folders | options), name, "pedestrian")
    assert min(expected["FP"], expected["FN"], expected["IDSW"]) > 0
    assert evaluate(tmp_path / "gt", tmp_path / "results")[name] == pytest.approx(expected)


@pytest.mark.parametrize("class_name", ["car", "pedestrian"])
def test_kitti_rules_match_trackevals_loader(tmp_path, class_name):
    def line(frame, track_id, kind, truncation, occlusion, x, y, w, h):
        return frame - 1, track_id, kind, truncation, occlusion, 0, x, y, x + w, y + h, *[1] * 7

    types = ["Car"] * 5 + ["Pedestrian"] * 5 + ["Van", "Person", "Cyclist", "DontCare"]
    truth, results = crowd(2)
    labels = [line(t, n if n < 14 else -1, types[n - 1], int(t % 7 == n), (t + n) % 9 // 2, *b) for t, n, *b in truth]
    found = [
        (*line(t, n, "Car" if n % 100 in (1, 2, 3, 4, 6, 11, 14) else "Pedestrian", -1, -1, *b), 1)
        for t, n, *b in results
    ]
    write_rows(tmp_path / "label_02/0001.txt", labels, " ")
    write_rows(tmp_path / "results/0001.txt", found, " ")
    (tmp_path / "evaluate_tracking.seqmap.training").write_text("0001 empty 000000 000030\n")
    folders = {"GT_FOLDER": str(tmp_path), "TRACKERS_FOLDER": str(tmp_path), "TRACKERS_TO_EVAL": ["results"]}
    expected = by_trackeval(trackeval.datasets.Kitti2DBox(folders | {"TRACKER_SUB_FOLDER": ""}), "0001", class_name)
    assert evaluate(tmp_path / "label_02", tmp_path / "results", "--class", class_name)["0001"] == pytest.approx(
        expected
    )


def test_detrac_ignored_regions(tmp_path):
    regions = [(100, 0, 30, 100), (100, 0, 30, 100), (130, 0, 30, 100)]  # together, x from 100 to 160
    # A vehicle starts inside, leaves, is inside again and leaves again. Only its start is trimmed.
    truth = [(t, 1, x, 10, 20, 20) for t, x in enumerate([110, 60, 110, 60], 1)]
    clutter = [(1, 2, 85, 50, 70, 20), (1, 3, 86, 50, 20, 20)]  # 79% inside two regions; 30% inside a doubled one
    root = write_detrac(tmp_path / "detrac", truth, regions)
    results = write_rows(tmp_path / "results.txt", truth + clutter)
    assert errors(evaluate(root / "DETRAC-Train-Annotations-XML/MVI_20011.xml", results)) == (1, 1, 0)


@needs_shared
@pytest.mark.parametrize(
    ("gt", "results", "expected"),
    [
        (
            "mot/gt",
            "mot/results",
            {"COMBINED": (55.3, 61.1, 66.1, 3868, 25241, 197), "MOT20-01": (54.7, 65.9, 67.7, 391, 6338, 53)},
        ),
        ("kitti", "kitti/results", {"COMBINED": (67.0, 70.4, 83.6, 69, 34, 3)}),
    ],
)
def test_published_results(gt, results, expected):
    figures = evaluate(SHARED / "scored" / gt, SHARED / "scored" / results)
    for name, row in expected.items():
        assert tuple(round(figures[name][key], 1) for key in ("HOTA", "MOTA", "IDF1", "FP", "FN", "IDSW")) == row


@needs_shared
def test_real_detrac_annotations(tmp_path):
    rows = [(1, 5, 745.6, 357.33, 148.2, 115.14), (1, 6, 400, 80, 50, 50), (2, 7, 10, 10, 50, 50)]
    write_rows(tmp_path / "sample.txt", rows)
    assert errors(evaluate(SHARED / "scored/detrac", tmp_path)) == (1, 3, 0)


@pytest.fixture
def gt(tmp_path):
    for name in ("a", "b"):
        write_rows(tmp_path / "gt" / name / "gt/gt.txt", [(*row, 1, 1, 1) for row in true_rows()])
        (tmp_path / "gt" / name / "seqinfo.ini").write_text("\ufeff[Sequence]\r\n seqLength = 12\r\n", encoding="utf-8")
        write_rows(tmp_path / f"{name}.txt", true_rows())
    return tmp_path / "gt"


def test_table(gt, tmp_path):
    (tmp_path / "b.txt").write_text("")
    header, *rows = (line.split() for line in flowfuse("eval", gt, tmp_path).out.splitlines())
    assert " ".join(header) == "HOTA DetA AssA MOTA MOTP IDF1 IDP IDR MT ML FP FN IDSW Frag"
    assert [(row[0], row[4], row[12]) for row in rows] == [
        ("a", "100.0", "0"),
        ("b", "0.0", "24"),
        ("COMBINED", "50.0", "24"),
    ]


def test_no_sequence_is_skipped(gt, tmp_path):
    (gt / "a/gt/gt.txt").unlink()
    flowfuse("eval", gt, tmp_path).assert_refused("gt.txt")
    (tmp_path / "b.txt").rename(tmp_path / "b.txt.partial")
    finished = flowfuse("eval", gt, tmp_path, "--json")
    finished.assert_refused("no results for b")
    assert finished.out == ""


def test_scores_are_not_read_as_the_consider_flag(gt, tmp_path):
    for path in (gt / "a/gt/gt.txt", tmp_path / "b.txt"):
        write_rows(path, [(*row, (row[0] - 1) / 12, -1, -1, -1) for row in true_rows()])
    assert errors(evaluate(gt, tmp_path)) == (0, 0, 0)


def test_own_classes_are_not_distractors(gt, tmp_path):
    write_rows(gt / "a/gt/gt.txt", [(*row, 1, row[1], 1) for row in true_rows()])
    (gt / "a/gt/labels.txt").write_text("car\ntruck\n")
    write_rows(tmp_path / "a.txt", true_rows()[::2])
    assert errors(evaluate(gt / "a", tmp_path)) == (0, 12, 0)
    assert errors(evaluate(gt / "a", tmp_path, "--class", "car")) == (0, 0, 0)
    labelled = [(*row, ["Car", "truck"][row[1] - 1]) for row in true_rows()]
    write_rows(tmp_path / "a.csv", labelled, header="frame,id,x,y,w,h,label\n")
    assert errors(evaluate(gt / "a", tmp_path / "a.csv", "--class", "truck")) == (0, 0, 0)
    flowfuse("eval", gt / "a", tmp_path, "--class", "bus").assert_refused("'bus'")


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ((3, 1, 5, 5, 5, 5), "in this frame twice"),
        ((13, 1, 5, 5, 5, 5), "only 12 frames"),
        ((3, -1, 5, 5, 5, 5), "detections, not tracks"),
        ((3, 9, "nan", 5, 5, 5), "not finite"),
    ],
)
def test_results_that_cannot_be_scored(gt, tmp_path, row, cause):
    write_rows(tmp_path / "b.txt", [*true_rows(), row])
    flowfuse("eval", gt, tmp_path).assert_refused("b.txt, line 25", cause)


@pytest.mark.parametrize(("header", "skipped"), [("", 0), ("frame_index,id,x,y,w,h\n", 1)])
def test_results_that_count_frames_from_zero(gt, tmp_path, header, skipped):
    write_rows(tmp_path / "b.txt", [(t - 1, *rest) for t, *rest in true_rows()[2 * skipped :]], header=header)
    figures = evaluate(gt, tmp_path)
    assert (errors(figures), figures["b"]["MOTP"]) == ((0, 2 * skipped, 0), 100)


def test_cvat_counts_corners_from_zero(gt, tmp_path):
    write_rows(gt / "a/gt/gt.txt", [(t, n, x - 1, y - 1, w, h, 1, 1, 1.0) for t, n, x, y, w, h in true_rows()])
    (gt / "a/gt/labels.txt").write_text("car")
    assert evaluate(gt, tmp_path)["a"]["MOTP"] == 100
    assert evaluate(gt / "b", gt / "a/gt/gt.txt")["b"]["MOTP"] == 100


def test_normalised_results_need_the_sequences_size(gt, tmp_path):
    rows = [(t, n, (x - 1) / WIDTH, (y - 1) / HEIGHT, w / WIDTH, h / HEIGHT) for t, n, x, y, w, h in true_rows()]
    write_rows(tmp_path / "b.txt", rows, header="frame,id,left,top,width,height\n")
    flowfuse("eval", gt, tmp_path).assert_refused("b.txt", "size is unknown")
    (gt / "b/seqinfo.ini").write_text(f"[Sequence]\nimWidth={WIDTH}\nimHeight={HEIGHT}\n")
    assert evaluate(gt, tmp_path)["b"]["MOTP"] == pytest.approx(100)


def test_memory_grows_with_the_boxes_and_not_with_the_square_of_the_ids(tmp_path):
    # 10,000 objects live for two frames each. Every second one changes its id, so there are 15,000 reported ids.
    truth = [(n // 50 + t, n, n % 100 * 8, 9, 10, 20) for n in range(10_000) for t in (1, 2)]
    write_rows(tmp_path / "seq/gt/gt.txt", truth)
    write_rows(tmp_path / "seq.txt", [(t, 2 * n + n % 2 * t % 2, *box) for t, n, *box in truth])
    tracemalloc.start()
    figures = evaluate(tmp_path / "seq", tmp_path)["seq"]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert [figures[name] for name in ("IDSW", "IDF1", "DetA", "AssA")] == pytest.approx([5000, 75, 100, 75])
    assert peak < 50e6


def test_tracks_in_memory_on_a_range_of_frames(gt):
    def tracks(frame):
        boxes = np.array([(x, y, x + w, y + h) for x, y, w, h in boxes_at(frame - 1)], float)
        return Tracks(np.array([1, 2 if frame < 10 else 3]), boxes, *np.ones((3, 2)), (HEIGHT, WIDTH), 0)

    truth, half = find_sequences(gt)[0].read_ground_truth(), range(7, 13)
    rows = BoxRows.from_tracks([tracks(frame) for frame in half], half)
    figures = combine({"half": score(truth, rows, half), "whole": score(truth, rows)})
    assert [(row["FN"], row["IDSW"]) for row in figures.values()] == [(0, 1), (12, 1), (12, 2)]
    assert figures["half"]["IDF1"] == 75
