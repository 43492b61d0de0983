"""The HTML report, and the plot of misses."""

import base64
import json
import re
import runpy
from html.parser import HTMLParser
from pathlib import Path

import cv2
import numpy as np
import pytest
from footage import RED, SHARED, flowfuse, needs_shared, true_rows, write_rows, write_sequence

from flowfuse.errors import InputError
from flowfuse.evaluation.clear import clear_matches
from flowfuse.evaluation.identities import follow_identities
from flowfuse.evaluation.metrics import COMBINED, evaluate, format_figures, format_table, load_comparisons
from flowfuse.evaluation.misses import find_outcomes
from flowfuse.evaluation.report import write_report
from flowfuse.evaluation.streaks import longest_false_tracks, longest_misses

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
    assert len(sources) == 3, "the miss, and both sides of the switch"
    for source in sources:
        image = cv2.imdecode(np.frombuffer(base64.b64decode(source), np.uint8), cv2.IMREAD_COLOR)
        np.testing.assert_allclose(np.median(image[60:120, 80:96], axis=(0, 1)), RED, atol=30)
    flowfuse("eval", sequence, results, "--report", results).assert_refused(".html")


def captions(text):
    return [re.sub("<.*?>", "", each) for each in re.findall("<figcaption>(.*?)</figcaption>", text)]


def test_the_longest_false_tracks_and_misses_come_first(tmp_path):
    # Id 1 slips off its object twice, id 7 never has one, and six more ids flash by.
    slipped = (2, 6, 7, 8)
    rows = [(t, n, x + 12 * (n == 1 and t in slipped), *rest) for t, n, x, *rest in true_rows()]
    rows += [(t, 7, 130, 5, 20, 30) for t in (3, 4, 5, 9, 10)] + [(12, n, 90, 5, 20, 30) for n in range(20, 26)]
    sequence, results = write_sequence(tmp_path / "seq"), write_rows(tmp_path / "seq.txt", rows)
    write_report(sequence, results, tmp_path / "a.html")
    _, false, missed, switches = map(captions, (tmp_path / "a.html").read_text().split("<h3>"))
    assert false[:3] == [
        "id 7 in frame 5: 5 false of 5, frames 3 to 10",
        "id 1 in frame 7: 3 false of 12, frames 6 to 8",
        "id 1 in frame 2: 1 false of 12, frames 2 to 2",
    ]
    assert (len(false), len(missed), len(switches)) == (6, 2, 0)
    assert missed[0] == "Identity 1 in frame 7: 3 missed of 12, frames 6 to 8"
    ((_, comparison),) = load_comparisons(sequence, results)
    alone, loose = (each.middle for each in longest_false_tracks(comparison, clear_matches(comparison), 2))
    assert alone.true_box is None
    assert (loose.subject - loose.true_box).tolist() == [12, 0, 12, 0]


def test_two_runs_side_by_side(tmp_path):
    sequence, page = write_sequence(tmp_path / "seq"), tmp_path / "a.html"
    new = write_rows(tmp_path / "<script>/out/seq.txt", true_rows()).parent
    old = write_rows(tmp_path / "old/out/seq.txt", RESULTS).parent
    figures = write_report(sequence, new, page, against=old)
    assert figures == evaluate(sequence, new, against=old)
    row = json.loads(json.dumps(figures))[COMBINED]
    assert row.pop("against") == evaluate(sequence, old)[COMBINED]
    difference = row.pop("difference")
    assert (difference["FN"], difference["IDSW"], difference["MOTA"]) == (-2, -1, pytest.approx(12.5))
    assert row == evaluate(sequence, new)[COMBINED]
    header, *_, last = (line.split() for line in format_table(figures).splitlines())
    cells = dict(zip(["", *header], last, strict=True))
    assert [cells[name] for name in ("", "MOTA", "FP", "FN")] == ["difference", "+12.5", "0", "-2"]

    text, found = page.read_text(), elements(page)
    assert "<h1>Tracking report: &lt;script&gt;/out (A) against old/out (B)</h1>" in text
    assert [attributes["title"] for tag, attributes in found if tag == "span" and "title" in attributes] == [
        *["id 1, frames 1 to 12"] * 2,
        "id 2, frames 1 to 12",
        *("id 2, frames 1 to 4", "missed, frames 5 to 6", "id 9, frames 7 to 12"),
    ]
    assert "Identity switches: 0 against 1" in text
    assert {'<td class="better">+12.5', '<td class="better">-2'} <= set(re.findall("<td[^<\n]*", text))
    assert 'class="worse"' not in text
    write_report(sequence, old, page, against=new)
    assert 'class="better"' not in page.read_text()
    write_report(sequence, old, page, against=old)
    anchors = [attributes["id"] for _, attributes in elements(page) if "id" in attributes]
    assert len(set(anchors)) == len(anchors) == 3


def test_the_command_takes_a_second_run_and_replaces_only_a_report(tmp_path):
    sequence, page = write_sequence(tmp_path / "seq"), tmp_path / "a.html"
    new, old = (write_rows(tmp_path / f"{n}.txt", [(*row, 1) for row in true_rows(n)]) for n in (12, 6))
    for options in ([], ["--report", page], ["--report", page]):
        figures = json.loads(flowfuse("eval", sequence, new, "--against", old, "--json", *options).out)
        assert figures["seq"]["difference"]["FN"] == -12
    page.write_text("mine")
    flowfuse("eval", sequence, new, "--report", page).assert_refused("not an earlier report")
    assert page.read_text() == "mine"


def test_the_other_run_needs_results_too(tmp_path):
    sequence, results = write_sequence(tmp_path / "seq"), write_rows(tmp_path / "new/seq.txt", RESULTS)
    with pytest.raises(InputError, match="old: no such file"):
        evaluate(sequence, results, against=tmp_path / "old")
    (tmp_path / "old").mkdir()
    with pytest.raises(InputError, match="old: no results for seq"):
        write_report(sequence, results, tmp_path / "a.html", against=tmp_path / "old")
    assert not list(tmp_path.glob("a.html*"))


def test_a_difference_too_small_to_show_has_no_sign():
    assert format_figures({"a": -0.04, "b": 0.04, "c": -0.06}, signed=True) == ["0.0", "0.0", "-0.1"]


@needs_shared
def test_the_report_and_the_plot_show_the_switches_and_misses_that_trackeval_counts():
    ((_, comparison),) = load_comparisons(SHARED / "scored/mot/gt/MOT17-10-FRCNN", SHARED / "scored/mot/results")
    matches = clear_matches(comparison)
    assert len(follow_identities(comparison, matches).switches) == 48
    assert sum(each.length for each in longest_false_tracks(comparison, matches)) == 476
    assert sum(each.length for each in longest_misses(comparison, matches)) == 3051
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
