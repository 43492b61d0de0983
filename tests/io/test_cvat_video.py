"""CVAT's video XML: what CVAT would show of the file that we write, and what we read of its exports."""

import json
import zipfile
from contextlib import closing
from xml.etree import ElementTree

import numpy as np
import pytest
from footage import flowfuse, pictures, true_rows, write_images, write_rows, write_sequence
from hypothesis import given, settings
from hypothesis import strategies as st

from flowfuse.errors import InputError
from flowfuse.io.formats.reading import read_boxes
from flowfuse.io.formats.results import ResultFiles
from flowfuse.io.sequences import find_sequences
from flowfuse.structures import Tracks

EDGES = ("xtl", "ytl", "xbr", "ybr")


def write(path, frames, size=(480, 640), label=lambda frame, track_id: "car"):
    """``frames`` holds each frame's boxes by id."""
    with closing(ResultFiles({"cvat-video": path})) as files:
        for frame, boxes in enumerate(frames):
            ids, corners = np.array(list(boxes), int), np.array(list(boxes.values()), float).reshape(-1, 4)
            tracks = Tracks(ids, corners, np.ones(len(ids)), 0 * ids, 0 * ids, size, frame / 10)
            files.write(tracks, [label(frame, track_id) for track_id in boxes])
    return path


def key_frames(path):
    boxes = ElementTree.parse(path).iter("box")
    return [(int(box.get("frame")), box.get("outside") == "1") for box in boxes]


def as_cvat_shows(path, length):
    """The box of each frame and id, in a task of ``length`` frames."""
    shown = {}
    for track in ElementTree.parse(path).iter("track"):
        keys = [box for box in track if box.get("keyframe") == "1"]
        numbers = [int(box.get("frame")) for box in keys]
        assert numbers and numbers == sorted(set(numbers)) and set(numbers) <= set(range(length)), "CVAT would fail"
        edges = [[float(box.get(edge)) for box in keys] for edge in EDGES]
        for frame in range(numbers[0], length):
            if keys[np.searchsorted(numbers, frame, "right") - 1].get("outside") == "0":
                shown[frame, int(track.get("id"))] = np.array([np.interp(frame, numbers, edge) for edge in edges])
    return shown


@pytest.mark.parametrize("seed", range(3))
def test_interpolation_gives_back_every_box_and_no_other(tmp_path, seed):
    random, length = np.random.default_rng(seed), 300
    centres = random.uniform(0, 480, (8, 2)) + random.normal(0, 0.15, (length, 8, 2)).cumsum(0).cumsum(0)
    halves = random.uniform(3, 60, (8, 2)) * np.exp(random.normal(0, 0.01, (length, 8, 2)).cumsum(0))
    boxes = np.concatenate([centres - halves, centres + halves], -1) + random.normal(0, 0.3, (length, 8, 4))
    present = random.random((length, 8)) > np.linspace(0, 0.3, 8) ** 2
    path = write(tmp_path / "a.xml", [{n: boxes[t, n] for n in present[t].nonzero()[0]} for t in range(length)])

    inside = boxes.clip(0, (640, 480, 640, 480)).round(2)
    sides = np.tile(inside[..., 2:] - inside[..., :2], 2)
    shown = as_cvat_shows(path, length)
    assert shown.keys() == set(zip(*(present & (sides > 0).all(-1)).nonzero(), strict=True))
    assert len(key_frames(path)) < len(shown) / 2 < present.sum() / 2
    for key, box in shown.items():
        assert (abs(box - inside[key]) <= 0.05 * sides[key] + 1e-6).all()
        assert (box >= 0).all() and (box <= (640, 480, 640, 480)).all()
    rows = read_boxes(path)
    assert len(rows) == len(shown)
    np.testing.assert_allclose(rows.boxes, [shown[key] for key in zip(rows.frames - 1, rows.ids, strict=True)])


@pytest.mark.parametrize(
    ("lefts", "expected"),
    [
        (range(0, 500, 5), [(0, False), (99, False)]),
        ([0, 10, 20, 30, 20, 10, 0], [(0, False), (3, False), (6, False)]),
        ([None, 0, 5, 10, None, None, 20, None], [(1, False), (3, False), (4, True), (6, False), (7, True)]),
        ([None, None, 0], [(2, False)]),
        ([640, 700], []),
        ([None], []),
    ],
    ids=["straight", "a turn", "a gap", "in the last frame", "never inside", "nothing"],
)
def test_key_frames_are_only_where_needed(tmp_path, lefts, expected):
    path = write(tmp_path / "a.xml", [{} if x is None else {1: (x, 10, x + 40, 90)} for x in lefts])
    assert key_frames(path) == expected
    assert len(read_boxes(path)) == len(as_cvat_shows(path, len(lefts)))


def test_labels_are_text_and_each_tracks_last(tmp_path):
    names = {1: '<a b="c">&\'Ø', 2: "bell\x07\udc80", 3: "x" * 70}
    frames = [dict.fromkeys(names, (0, 0, 9, 9))] * 2
    root = ElementTree.parse(write(tmp_path / "a.xml", frames, label=lambda frame, n: names[n] if frame else "bus"))
    labels = [track.get("label") for track in root.iter("track")]
    assert labels == [names[1], "bell??", "x" * 64]
    assert [name.text for name in root.iterfind("meta/task/labels/label/name")] == sorted(labels)


def test_without_the_images_size_only_the_near_edges_are_known(tmp_path):
    path = write(tmp_path / "a.xml", [{1: (-5, 10, 5000, 90)}], size=(0, 0))
    assert as_cvat_shows(path, 1)[0, 1].tolist() == [0, 10, 5000, 90]
    assert read_boxes(path).image_size is None


def export(rows=None, start=0, stop=11, step=1):
    """A job as CVAT exports it: ids from 0, and every frame listed. ``rows`` are MOTChallenge's."""
    tracks = {}
    for t, n, x, y, w, h in true_rows() if rows is None else rows:
        if t - 1 in range(start, stop + 1, step):
            place = f'xtl="{x - 1}" ytl="{y - 1}" xbr="{x - 1 + w}" ybr="{y - 1 + h}"'
            key = int(n not in tracks)
            tracks.setdefault(n, []).append(f'<box frame="{t - 1}" keyframe="{key}" outside="0" {place}>\n</box>\n')
    return (
        f"<annotations><version>1.1</version><meta><job><start_frame>{start}</start_frame>"
        f"<stop_frame>{stop}</stop_frame><frame_filter>{f'step={step}' * (step > 1)}</frame_filter></job>"
        "<original_size><width>160</width><height>120</height></original_size></meta>\n"
        + "".join(
            f'<track id="{n - 1}" label="{["Pedestrian", "car"][n - 1]}">\n{"".join(boxes)}</track>\n'
            for n, boxes in tracks.items()
        )
        + "</annotations>"
    )


def save(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("annotations.xml", text)
    else:
        path.write_text(text, encoding="utf-8")
    return path


def errors(*args):
    finished = flowfuse("eval", *args, "--json")
    assert finished.status == 0, finished.err
    return tuple(json.loads(finished.out)["COMBINED"][name] for name in ("FP", "FN", "IDSW"))


@pytest.mark.parametrize("name", ["seq.xml", "seq.cvat.xml", "seq.zip", "seq/annotations.xml"])
def test_an_export_is_ground_truth_or_results(tmp_path, name):
    file = save(tmp_path / "cvat" / name, export())
    results, sequence = write_rows(tmp_path / "out/seq.txt", true_rows()[:-1]), write_sequence(tmp_path / "seq")
    assert errors(file, results) == errors(tmp_path / "cvat", results.parent) == (0, 1, 0)
    assert errors(sequence, file) == errors(sequence, tmp_path / "cvat") == (0, 0, 0)
    assert errors(file, file, "--class", "person") == (0, 0, 0)
    assert errors(file, results, "--class", "person") == (11, 0, 0)
    assert not find_sequences(tmp_path / "cvat"), (
        "to `track`, a folder of videos with exports among them is no data set"
    )
    flowfuse("eval", tmp_path / "cvat", tmp_path / "cvat").assert_refused("no results for seq")


def test_a_sequences_own_truth_comes_before_an_export_in_it(tmp_path):
    sequence, results = write_sequence(tmp_path / "seq"), write_rows(tmp_path / "seq.txt", true_rows())
    file = save(sequence / "annotations.xml", export(true_rows()[:-2]))
    assert (errors(sequence, results), errors(file, results)) == ((0, 0, 0), (2, 0, 0))


@pytest.mark.parametrize("keys_only", [False, True])
def test_only_a_jobs_own_frames_are_scored(tmp_path, keys_only):
    text = export(start=3, stop=9, step=3).replace('keyframe="0"', f'keyframe="{keys_only:d}"')
    file, results = save(tmp_path / "seq.xml", text), write_rows(tmp_path / "seq.txt", true_rows())
    assert sorted(read_boxes(file).frames) == [4, 4, 7, 7, 10, 10]
    assert errors(file, results) == (0, 0, 0)
    assert "9 frames" in flowfuse("eval", file, results).err


def test_a_last_key_frame_holds_to_the_end_and_deleted_frames_stay_empty(tmp_path):
    assert read_boxes(save(tmp_path / "a.xml", export(true_rows()[:1], stop=3))).frames.tolist() == [1, 2, 3, 4]
    assert read_boxes(save(tmp_path / "a.xml", export(true_rows()[::4], stop=3))).frames.tolist() == [1, 3]


def test_results_are_cut_to_the_image_as_the_labels_are(tmp_path):
    file = save(tmp_path / "seq.xml", export([(1, 1, 151, 11, 10, 40)], stop=0))
    assert errors(file, write_rows(tmp_path / "seq.txt", [(1, 1, 151, 11, 30, 40)])) == (0, 0, 0)


@pytest.mark.parametrize(("start", "has_frames"), [(0, True), (4, False)])
def test_the_report_shows_an_exports_images_if_they_start_with_the_video(tmp_path, start, has_frames):
    file = save(tmp_path / "seq/annotations.xml", export(start=start))
    write_images(file.parent / "images", pictures()[start:], "frame_{:06d}.PNG", start)
    errors(file, write_rows(tmp_path / "seq.txt", true_rows()[::2]), "--report", tmp_path / "a.html")
    assert ("frames were not found" not in (tmp_path / "a.html").read_text()) == has_frames


KEYS = export(true_rows()[:1])


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("<annotations>", '<!DOCTYPE a [<!ENTITY e "text">]><annotations>', "DOCTYPE"),
        ("</annotations>", "", "no element found"),
        ("<track", '<image id="0"/><track', "CVAT for images"),
        ("<job>", "<project/><job>", "whole project"),
        ('xtl="20"', 'xtl="left"', "line 3"),
        ('xtl="20"', 'xtl="nan"', "not finite"),
        ('xtl="20"', "", "'xtl' is missing"),
        ('xtl="20"', 'xtl="20" rotation="30"', "rotated"),
        ('frame="0"', 'frame="-1"', "negative"),
        ("</box>", '</box><box frame="0" xtl="1" ytl="1" xbr="9" ybr="9"/>', "twice"),
        ("<stop_frame>11", "<stop_frame>99999999", "past the limit"),
        ("<stop_frame>11", "<stop_frame>end", "whole number"),
        ("<frame_filter>", "<frame_filter>step=0", "steps of 0"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, old, new, cause):
    file = save(tmp_path / "seq.xml", KEYS.replace(old, new))
    flowfuse("eval", file, write_rows(tmp_path / "seq.txt", true_rows())).assert_refused("seq.xml", cause)


def test_bad_archives_and_twins_are_refused(tmp_path):
    file, results = save(tmp_path / "cvat/seq.zip", KEYS), write_rows(tmp_path / "seq.txt", true_rows())
    save(tmp_path / "cvat/seq.xml", KEYS)
    flowfuse("eval", file.parent, results).assert_refused("seq.xml", "seq.zip", "same sequence")
    file.write_bytes(file.read_bytes()[:100])
    flowfuse("eval", file, results).assert_refused("seq.zip", "not a zip file")
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("gt/gt.txt", "")
    flowfuse("eval", file, results).assert_refused("seq.zip", "no annotations.xml")


def test_other_shapes_are_left_out_with_a_warning(tmp_path, caplog):
    text = KEYS.replace("<track", '<track id="5" label="road"><polygon frame="0" points="1,1;2,2;1,3"/></track><track')
    assert set(read_boxes(save(tmp_path / "a.xml", text)).ids) == {0}
    assert "polygon" in caplog.text


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_damaged_files(tmp_path):
    pieces = st.sampled_from(["", *'<>"&-.0', "nan", "inf", "1e999", "9" * 30, "<box/>", "<track/>"])

    @settings(max_examples=200, deadline=None, derandomize=True, database=None)
    @given(st.integers(0, len(KEYS)), st.integers(0, 3), pieces)
    def check(start, cut, piece):
        try:
            rows = read_boxes(save(tmp_path / "a.xml", KEYS[:start] + piece + KEYS[start + cut :]))
        except InputError as error:
            assert "a.xml" in str(error)
        else:
            assert np.isfinite(rows.boxes).all() and (rows.frames >= 1).all()

    check()
