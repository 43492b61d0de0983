"""The HTML report, and the plot of misses."""

import base64
import json
import runpy
from html.parser import HTMLParser
from pathlib import Path

import cv2
import numpy as np
from footage import RED, SHARED, flowfuse, needs_shared, true_rows, write_rows, write_sequence

from flowfuse.evaluation.identities import follow_identities
from flowfuse.evaluation.metrics import load_comparisons
from flowfuse.evaluation.misses import find_outcomes

# Object 2 is missed in frames 5 and 6, and comes back as id 9.
RESULTS = [(t, 9 if n == 2 and t > 6 else n, *box) for t, n, *box in true_rows() if (t, n) not in ((5, 2), (6, 2))]


def elements(page):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page.read_text(encoding="utf-8"))
    return found


def test_report(tmp_path):
    name = "<script>é&"
    sequence, page = write_sequence(tmp_path / name), tmp_path / "pages/report.html"
    results = write_rows(tmp_path / f"{name}.txt", RESULTS)
    finished = flowfuse("eval", sequence, results, "--json", "--report", page)
    assert json.loads(finished.out) == json.loads(flowfuse("eval", sequence, results, "--json").out)
    found = elements(page)
    assert "script" not in {tag for tag, _ in found}
    assert [attributes["title"] for _, attributes in found if "title" in attributes] == [
        "id 1, frames 1 to 12",
        "id 2, frames 1 to 4",
        "missed, frames 5 to 6",
        "id 9, frames 7 to 12",
        "Identity 2: id 2 in frame 4, id 9 in frame 7",
    ]
    targets = {f"#{attributes['id']}" for _, attributes in found if "id" in attributes}
    assert {attributes["href"] for _, attributes in found if "href" in attributes} == targets
    sources = [
        attributes["src"].removeprefix("data:image/jpeg;base64,") for _, attributes in found if "src" in attributes
    ]
    assert len(sources) == 2
    for source in sources:
        image = cv2.imdecode(np.frombuffer(base64.b64decode(source), np.uint8), cv2.IMREAD_COLOR)
        np.testing.assert_allclose(np.median(image[60:120, 80:96], axis=(0, 1)), RED, atol=30)
    flowfuse("eval", sequence, results, "--report", results).assert_refused(".html")


@needs_shared
def test_the_report_and_the_plot_show_the_switches_and_misses_that_trackeval_counts():
    ((_, comparison),) = load_comparisons(SHARED / "scored/mot/gt/MOT17-10-FRCNN", SHARED / "scored/mot/results")
    assert len(follow_identities(comparison).switches) == 48
    assert (~find_outcomes(comparison).tracked).sum() == 3051


def test_visibility_from_overlap(tmp_path):
    # The second box hides 30x40 pixels of the first, and the third hides 10x80 of the second.
    truth = [(1, 1, 100, 100, 40, 80), (1, 2, 90, 140, 40, 80), (1, 3, 120, 140, 40, 100)]
    write_rows(tmp_path / "seq/gt/gt.txt", [(*row, 1, -1, -1, -1) for row in truth])
    ((_, comparison),) = load_comparisons(tmp_path / "seq", write_rows(tmp_path / "seq.txt", truth[1:]))
    outcomes = sorted(zip(*find_outcomes(comparison), strict=True))
    assert outcomes == [(False, 0.625, 80), (True, 0.75, 80), (True, 1, 100)]


def test_plot_misses(tmp_path, monkeypatch, capsys):
    write_rows(tmp_path / "seq/gt/gt.txt", [(*row, 1, 1, 0.35 if row[1] == 2 else 1) for row in true_rows()])
    write_rows(tmp_path / "seq.txt", RESULTS)
    monkeypatch.setattr("sys.argv", ["", str(tmp_path / "seq"), str(tmp_path), "--out", str(tmp_path / "plot.png")])
    runpy.run_path(str(Path(__file__).parents[2] / "tools/plot_misses.py"), run_name="__main__")
    counted = [line.split() for line in capsys.readouterr().out.splitlines() if line.endswith("%")]
    assert counted == [["0.3-0.4", "10", "2", "83%"], ["0.9-1.0", "12", "0", "100%"], ["25-50", "12", "0", "100%"]]
    assert cv2.imread(str(tmp_path / "plot.png")).std() > 10
