"""Whatever a file holds, each parser gives boxes or an ``InputError``."""

import json

import numpy as np
import pytest
from footage import write_rows
from hypothesis import example, given, settings
from hypothesis import strategies as st

from flowfuse.errors import InputError
from flowfuse.io.formats import detrac, kitti, mot
from flowfuse.io.formats.detections import DetectionFile
from flowfuse.io.formats.table import read_table
from flowfuse.io.media import urls
from flowfuse.io.sequences import find_sequences

quick = settings(max_examples=120, derandomize=True, deadline=None, database=None)

PIECES = [
    *',;\t "#\n\r.-e0[]{}<>=\0\ufeff\xa0\u2212',
    "nan",
    "inf",
    "1e999",
    "9" * 30,
    "-1",
    "null",
    "frame",
    "Car",
    "²",
]
CSV = "Title\nframe,id,x,y,w,h,score,class,label\n1,1,50.5,60,20,40,0.9,2,car\n2,1,52,61,20,40,0.8,2,car\n"
KITTI = "0 0 Car 0 0 -1 50 60 70 100 1 1 1 1 1 1 1 0.9\n0 -1 DontCare -1 -1 -1 5 6 7 10 1 1 1 1 1 1 1 0.9\n"
COCO = json.dumps([{"image_id": 1, "category_id": 2, "bbox": [50, 60, 20, 40], "score": 0.9}] * 2)
JSON_LINES = '{"frame": 1, "left": 50, "top": 60, "width": 20, "height": 40, "class": 2, "label": "car"}\n'
MOT = "1,1,50,60,20,40,1,1,0.5\n2,1,52,61,20,40,0,7,1\n"
XML = """<sequence><ignored_region><box left="1" top="2" width="30" height="40"/></ignored_region><frame num="1">
<target id="1"><box left="5" top="60" width="20" height="40"/><attribute vehicle_type="car"/></target>
</frame></sequence>"""


def detections(path):
    return DetectionFile(path).rows


PARSERS = {
    "csv": ("a.csv", CSV, detections),
    "mot": ("a.txt", MOT, detections),
    "kitti": ("a.txt", KITTI, detections),
    "coco": ("a.json", COCO, detections),
    "json lines": ("a.jsonl", JSON_LINES, detections),
    "mot truth": ("gt.txt", MOT, lambda path: mot.read_ground_truth(path, "MOT17-01").rows),
    "kitti truth": ("a.txt", KITTI, lambda path: kitti.read_ground_truth(path).rows),
    "detrac truth": ("a.xml", XML, lambda path: detrac.read_ground_truth(path).rows),
}


@st.composite
def damaged(draw, text):
    for _ in range(draw(st.integers(1, 4))):
        start = draw(st.integers(0, len(text)))
        text = (
            text[:start]
            + draw(st.sampled_from([*PIECES, ""]))
            + text[start + draw(st.sampled_from([0, 1, 2, 9, 99])) :]
        )
    return text.encode()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize(("name", "sample", "parse"), PARSERS.values(), ids=PARSERS)
def test_damaged_files(folder, name, sample, parse):
    @quick
    @given(damaged(sample) | damaged(sample) | st.binary(max_size=60))
    @example(b"\x0b")
    def check(content):
        (folder / name).write_bytes(content)
        try:
            rows = parse(folder / name)
        except InputError as error:
            assert name in str(error)
            assert "\n" not in str(error)
        else:
            assert rows.boxes.shape == (len(rows.frames), 4)
            assert np.isfinite(rows.boxes).all()
            assert (rows.frames >= 1).all()

    (folder / name).write_text(sample)
    assert len(parse(folder / name))
    check()


@quick
@given(damaged("[Sequence]\nimDir=img1\nframeRate=25\nseqLength=10\n"))
def test_damaged_seqinfo(folder, content):
    (folder / "seqinfo.ini").write_bytes(content)
    try:
        (sequence,) = find_sequences(folder)
    except InputError as error:
        assert "seqinfo.ini" in str(error)
    else:
        assert sequence.fps is None or 0 < sequence.fps < np.inf


@quick
@given(
    st.lists(st.lists(st.floats(-1e4, 1e4), min_size=7, max_size=7), min_size=1, max_size=4),
    st.sampled_from([(",", "."), (";", ","), ("\t", ","), ("\t", "."), (" ", "."), (" ", ","), (" ; ", ".")]),
    st.sampled_from(["{:.4f}", "{:.7e}"]),
)
def test_numbers_survive_any_notation(folder, rows, marks, style):
    cells = [[style.format(value).replace(".", marks[1]) for value in row] for row in rows]
    np.testing.assert_allclose(read_table(write_rows(folder / "n.txt", cells, marks[0])).values, rows, atol=1e-3)


@quick
@given(
    st.lists(st.sampled_from(["SECRET", *"@:/?#&=. 1", ".mp4"]), max_size=6).map("".join),
    st.sampled_from(["rtsp://admin:{}@cam:554/live", "http://cam/video?pwd={}", "rtsp://cam/user=admin&password={}"]),
)
def test_no_part_of_a_password_is_public(password, pattern):
    url = pattern.format(password)
    assert "SECRET" not in urls.public_form(url) + urls.url_name(url)
