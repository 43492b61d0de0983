"""Files of detections as users have them: the clean file's tracks, or a message that names the cause."""

import json

import numpy as np
import pytest
from footage import (
    LENGTH,
    assert_tracked,
    detection_rows,
    read_rows,
    track,
    true_rows,
    write_rows,
    write_sequence,
    write_video,
)

from flowfuse.structures import MAX_DETECTIONS

ROWS = detection_rows()
MOT_HEADER = "frame,id,bb_left,bb_top,bb_width,bb_height,conf,x,y,z\n"


def text(rows=ROWS, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def coco(category=1, image=lambda frame: frame):
    return [
        {"image_id": image(t), "category_id": category, "bbox": [x - 1, y - 1, w, h], "score": s}
        for t, _, x, y, w, h, s, *_ in ROWS
    ]


@pytest.fixture(scope="module")
def sequence(tmp_path_factory):
    return write_sequence(tmp_path_factory.mktemp("clean") / "seq")


@pytest.fixture(scope="module")
def clean(sequence):
    track(sequence, sequence.parent / "out")
    assert_tracked(sequence.parent / "out/seq.txt")
    return (sequence.parent / "out/seq.txt").read_text()


@pytest.fixture
def run(sequence, tmp_path):
    def run(content, *args, name="det.txt"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return track(sequence, tmp_path / "out", "--detections", tmp_path / name, *args)

    return run


SAME = {
    "bom and crlf": "\ufeff" + text().replace("\n", "\r\n"),
    "cr": text().replace("\n", "\r"),
    "tabs": text(separator="\t"),
    "aligned with spaces": text(separator="   "),
    "comma and space": text(separator=", "),
    "semicolons, decimal commas": text(separator=";").replace(".", ","),
    "quoted decimal commas": text([[f'"{cell}"'.replace(".", ",") for cell in row] for row in ROWS]),
    "header": MOT_HEADER + text(),
    "header as a comment": "# " + MOT_HEADER.replace(",", " ") + text(separator=" "),
    "title": "sep=,\nCamera 3, 12 May 2024,,,,,,,,\n\n" + text(),
    "title in Windows-1252": b"Cam\xe9ra 3\n" + text().encode(),
    "empty rows": text().replace("\n", "\n,,,,,,,,,\n\n"),
    "seven columns": text([row[:7] for row in ROWS]),
    "seven and ten": text([row[: 7 + 3 * (n % 2)] for n, row in enumerate(ROWS)]),
    "out of order": text(ROWS[::-1]),
    "exponents": text([[f"{cell:.6e}" for cell in row] for row in ROWS]),
    "two files joined": MOT_HEADER + text(ROWS[:6]) + MOT_HEADER + text(ROWS[6:]),
    "pandas": ",0,1,2,3,4,5,6\n" + text([(n, *row[:7]) for n, row in enumerate(ROWS)]),
    "corners by name": "Score,X1,Y1,X2,Y2,Frame\n"
    + text([(s, x, y, x + w, y + h, t) for t, _, x, y, w, h, s, *_ in ROWS]),
    "centres by name": "frame,cx,cy,w,h,conf\n"
    + text([(t, x + w / 2, y + h / 2, w, h, s) for t, _, x, y, w, h, s, *_ in ROWS]),
    "images by name": "image,x,y,w,h,conf\n" + text([(f"C:\\seq\\{row[0]:06d}.png", *row[2:7]) for row in ROWS]),
    "unusable boxes": text([*ROWS, (3, -1, "nan", 5, 5, 5, 0.9), (4, -1, 9, 9, 0, 0, 0.9), (5, -1, 900, 9, 9, 9, 0.9)]),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME)
def test_text_variants(run, tmp_path, clean, content):
    finished = run(content)
    assert finished.status == 0, finished.err
    assert (tmp_path / "out/seq.txt").read_text() == clean


def test_frames_from_zero_are_shifted_and_said_to_be(run, tmp_path, clean):
    assert "counts frames from 0" in run(text([(row[0] - 1, *row[1:]) for row in ROWS])).err
    assert (tmp_path / "out/seq.txt").read_text() == clean


DATASET = {
    "images": [{"id": 100 - frame, "file_name": f"img1/{frame:06d}.png"} for frame in range(1, LENGTH + 1)],
    "categories": [{"id": 7, "name": "crate"}],
    "annotations": coco(7, lambda frame: 100 - frame),
}


@pytest.mark.parametrize(
    ("content", "ending"), [(coco(), ",1,object"), (coco(3, "{:06d}.png".format), ",3,3"), (DATASET, ",7,crate")]
)
def test_coco_json(run, tmp_path, clean, content, ending):
    assert run("\ufeff" + json.dumps(content), "--format", "csv", name="det.json").status == 0
    assert (tmp_path / "out/seq.txt").read_text() == clean
    assert (tmp_path / "out/seq.csv").read_text().splitlines()[1].rsplit(",", 2)[0].endswith(ending)


AS_CORNERS = [(t, -1, x, y, x + w, y + h, s) for t, _, x, y, w, h, s, *_ in ROWS]
REFUSED = {
    "word": (text(ROWS[:2]) + "2,-1,abc,5,5,5,0.9\n", "line 3: 'abc' is not a number"),
    "broken first row": ("1,-1,abc\n" + text(), "line 1"),
    "cut-off last row": (text() + "12,-1,5,5,5,5", "line 25"),
    "empty cell": (text() + "12,-1,5,,5,5,0.9", "column 4 is empty"),
    "negative size": (text() + "12,-1,50,50,-5,5,0.9", "negative size"),
    "half a frame": (text() + "1.5,-1,5,5,5,5,0.9", "whole number"),
    "past the end": (text() + "13,-1,5,5,5,5,0.9", "past the end"),
    "corners for sizes": (text(AS_CORNERS), "look like right and bottom corners"),
    "corners of a still box": (text([(t, -1, 100, 60, 130, 110, 0.9) for t in range(1, 9)]), "corners"),
    "normalised": (
        text([(t, -1, x / 160, y / 120, w / 160, h / 120, s) for t, _, x, y, w, h, s, *_ in ROWS]),
        "normalised",
    ),
    "another resolution": (text([(t, -1, 9 * x, 9 * y, w, h, s) for t, _, x, y, w, h, s, *_ in ROWS]), "160x120"),
    "unknown columns": ("Bild,a,b,c,d,e,f,g,h,i\n" + text(), "the header must name"),
    "commas twice": (text().replace(".25", ",25", 3), "decimal marks"),
    "thousands": ('1,-1,"1,200",5,5,5,0.9\n', "decimals or thousands"),
    "mixed marks": ("1;-1;1.200;5;5;5;0,9\n", "mixed"),
    "prose": ("Dear all,\nno detections today.\n", "no rows"),
    "utf-16": (text().encode("utf-16"), "UTF-8"),
    "frame number": ("100000001,-1,5,5,5,5,0.9", "limit of 100,000,000"),
    "boxes in a frame": ("1,-1,9,9,5,5,0.9\n" * (MAX_DETECTIONS + 1), f"limit of {MAX_DETECTIONS:,}"),
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.values(), ids=REFUSED)
def test_refusals_name_the_file_and_the_cause(run, tmp_path, content, cause):
    run(content).assert_refused("det.txt", cause)
    assert not (tmp_path / "out/seq.txt").exists()


def test_sizes_near_the_origin_are_not_taken_for_corners(run):
    assert run(text([(t, -1, 2 * t, t, 60 + t, 90, 0.9) for t in range(1, 13)])).status == 0


def test_detections_past_a_videos_end(tmp_path):
    detections = write_rows(tmp_path / "det.txt", detection_rows(20))
    track(write_video(tmp_path / "clip.mp4"), tmp_path / "out", "--detections", detections).assert_refused("frame 20")
    assert_tracked(tmp_path / "out/clip.txt.partial")


@pytest.mark.parametrize("content", ["", MOT_HEADER, "# nothing found\n"])
def test_no_detections_give_an_empty_file(run, tmp_path, content):
    assert run(content).status == 0
    assert (tmp_path / "out/seq.txt").read_text() == ""


def test_classes_select_rows(run, tmp_path):
    rows = [(t, x, y, w, h, s, "bus" if w == 20 else "Traffic light") for t, _, x, y, w, h, s, *_ in ROWS]
    assert run("frame,x,y,w,h,score,class\n" + text(rows), "--classes", "traffic light,car").status == 0
    np.testing.assert_allclose(read_rows(tmp_path / "out/seq.txt")[:, 2:6], np.array(true_rows())[1::2, 2:], atol=5)
    run(text(), "--classes", "car").assert_refused("class column")
