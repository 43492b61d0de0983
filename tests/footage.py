"""Tiny synthetic clips whose right tracks are known, and ways to run the command line on them."""

import contextlib
import io
import subprocess
import sys
import time
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import av
import cv2
import numpy as np
import pytest

from flowfuse.commands.cli import main

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the benchmark samples in ../shared/data")

WIDTH, HEIGHT, LENGTH = 160, 120, 12
BLUE, RED = (220, 60, 40), (40, 60, 220)


def boxes_at(index):
    """Left, top, width and height of two objects that pace to and fro. Corners count from 0."""
    step = 2 * abs((index + 20) % 40 - 20)
    return [(20 + step, 14, 20, 40), (120 - step, 66, 24, 44)]


def picture(index):
    noise = np.random.default_rng(0).integers(60, 180, (HEIGHT // 8, WIDTH // 8, 3), np.uint8)
    image = cv2.resize(noise, (WIDTH, HEIGHT), interpolation=cv2.INTER_CUBIC)
    for (x, y, w, h), colour in zip(boxes_at(index), (BLUE, RED), strict=True):
        image[y : y + h, x : x + w] = colour
        image[y + 4 : y + h : 8, x : x + w] = 240
    return image


def pictures(length=LENGTH):
    return [picture(index) for index in range(length)]


def true_rows(length=LENGTH):
    """Frame, id, left, top, width and height, as MOTChallenge counts them."""
    return [(t + 1, n + 1, x + 1, y + 1, w, h) for t in range(length) for n, (x, y, w, h) in enumerate(boxes_at(t))]


def detection_rows(length=LENGTH):
    return [(t, -1, x + 0.25, y, w, h, 0.95 - n / 100, -1, -1, -1) for t, n, x, y, w, h in true_rows(length)]


def write_rows(path, rows, separator=",", header=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(header + "".join(separator.join(map(str, row)) + "\n" for row in rows), encoding="utf-8")
    return path


def write_images(folder, images, name="{:06d}.png", first=1):
    folder.mkdir(parents=True, exist_ok=True)
    for number, image in enumerate(images, first):
        path = folder / name.format(number)
        path.write_bytes(cv2.imencode(path.suffix, image)[1].tobytes())
    return folder


def write_sequence(folder, length=LENGTH, fps=10):
    write_images(folder / "img1", pictures(length))
    write_rows(folder / "det" / "det.txt", detection_rows(length))
    write_rows(folder / "gt" / "gt.txt", [(*row, 1, 1, 1) for row in true_rows(length)])
    (folder / "seqinfo.ini").write_text(f"[Sequence]\nimDir=img1\nframeRate={fps}\nseqLength={length}\n")
    return folder


def write_video(path, images=None, codec="libx264", pixels="yuv420p", fps=10, times=None, setup=None, **options):
    """``setup`` may change the container and the stream before the first frame; ``options`` are the container's."""
    images = pictures() if images is None else images
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w", container_options=options) as container:
        stream = container.add_stream(codec, fps)
        context = stream.codec_context
        context.height, context.width, context.pix_fmt, context.thread_count = *images[0].shape[:2], pixels, 1
        context.options = {"x265-params": "log-level=none"} if codec == "libx265" else {}
        if times:
            context.time_base = Fraction(1, 1000)
        if setup:
            setup(container, stream)
        for index, image in enumerate(images):
            frame = av.VideoFrame.from_ndarray(
                np.ascontiguousarray(image), format="bgr24" if image.ndim == 3 else pixels
            )
            frame.pts, frame.time_base = (
                (round(1000 * times[index]), Fraction(1, 1000)) if times else (index, 1 / Fraction(fps))
            )
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    return path


def read_video(path):
    """The frames and their times, by OpenCV's decoder, which the product doesn't use for files."""
    capture, images, times = cv2.VideoCapture(str(path)), [], []
    while (frame := capture.read())[0]:
        images.append(frame[1])
        times.append(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
    return images, times


def read_rows(path):
    return np.loadtxt(path, delimiter=",", ndmin=2)


def assert_tracked(path, length=LENGTH):
    """Both objects have one id each, and nearly their true box, in every frame."""
    np.testing.assert_allclose(read_rows(path)[:, :2], np.array(true_rows(length))[:, :2])
    np.testing.assert_allclose(read_rows(path)[:, 2:6], np.array(true_rows(length))[:, 2:], atol=5)


class Finished(NamedTuple):
    status: int
    out: str
    err: str

    def assert_refused(self, *words):
        """It failed with a short message that has these words in it."""
        assert self.status == 1
        assert len(self.err.splitlines()) <= 2, self.err
        assert "Traceback" not in self.err
        for word in words:
            assert str(word) in self.err


def flowfuse(*args):
    """Run the command line in this process."""
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        status = main(list(map(str, args)))
    return Finished(status, out.getvalue(), err.getvalue())


def track(source, out, *args, threads=1):
    return flowfuse("track", source, "--preset", "flow", "--out", out, *args, "FFT.THREADS", threads)


def start(*args, before=""):
    """Run the command line in a process of its own, after the Python statements ``before``."""
    code = f"{before}\nfrom flowfuse.commands.cli import main\nraise SystemExit(main())"
    command = [sys.executable, "-c", code, *map(str, args)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def finish(process):
    try:
        out, err = process.communicate(timeout=120)
    finally:
        process.kill()
    return Finished(process.returncode, out, err)


def wait_until(condition, process=None):
    deadline = time.monotonic() + 120
    while not condition():
        assert process is None or process.poll() is None, finish(process).err
        assert time.monotonic() < deadline
        time.sleep(0.01)


def write_kitti(root):
    """Sequence 0003: a car, a pedestrian and a DontCare region, with the labels as its detections too."""
    write_images(root / "image_02" / "0003", pictures(), first=0)
    rest = (1.5, 1.6, 4, 2, 1, 9, 0.1)
    rows = [
        (t - 1, n - 1, ["Car", "Pedestrian"][n - 1], 0, 0, -1, x - 1, y - 1, x - 1 + w, y - 1 + h, *rest)
        for t, n, x, y, w, h in true_rows()
    ]
    write_rows(root / "label_02" / "0003.txt", [*rows, (0, -1, "DontCare", -1, -1, -10, 0, 70, 30, 110, *rest)], " ")
    write_rows(root / "det_02" / "0003.txt", [(row[0], -1, *row[2:], 0.9) for row in rows], " ")
    return root


def write_detrac(root, rows=None, regions=((1, 60, 159, 60),)):
    """Sequence MVI_20011. By default the second object is in an ignored region, and unlabelled."""

    def box(values):
        return '<box left="{}" top="{}" width="{}" height="{}"/>'.format(*values)

    write_images(root / "Insight-MVT_Annotation_Train" / "MVI_20011", pictures(), "img{:05d}.jpg")
    frames = [
        f'<frame num="{t}"><target_list><target id="{n}">{box(values)}<attribute vehicle_type="van"/>'
        "</target></target_list></frame>"
        for t, n, *values in rows or true_rows()[::2]
    ]
    parts = ['<sequence name="MVI_20011"><ignored_region>', *map(box, regions), "</ignored_region>", *frames]
    write_rows(root / "DETRAC-Train-Annotations-XML" / "MVI_20011.xml", [[*parts, "</sequence>"]], "\n")
    return root
