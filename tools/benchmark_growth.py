"""The benchmark's rows for how time and memory grow with the job."""

from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
from timing import FLOWFUSE, process, repeat_video, seconds, take_turns, to_and_fro, write_video

from flowfuse import Detections, FFTPredictor
from flowfuse.io.sources import Footage, Frame, find_sources
from flowfuse.runtime.threads import thread_count
from flowfuse.structures import MAX_DETECTIONS

STREAMS, STREAM_FPS, STREAM_SECONDS = 8, 15, 20


def crowd(objects: int, length: int) -> tuple[list[Frame], tuple[int, int]]:
    """Frames of boxes that wander at 30 a second, and a frame size that keeps the crowd equally dense."""
    random, side = np.random.default_rng(0), int(90 * objects**0.5)
    homes, phases = random.uniform(0, side, (2, objects, 2))
    corners = (homes + 50 + 50 * np.sin(phases + number / 40) for number in range(length))
    boxes = (np.hstack([each, np.add(each, (25, 60))]) + random.normal(0, 0.7, (objects, 4)) for each in corners)
    found = (Detections(each, random.uniform(0.8, 0.95, objects)) for each in boxes)
    return [Frame(None, number / 30, each) for number, each in enumerate(found)], (side + 160, side + 160)


def _write_crowd(folder: Path, objects: int, length: int) -> Path:
    path = folder / f"crowd-{objects}-{length}.csv"
    with path.open("w", encoding="utf-8") as file:
        file.write("frame,x1,y1,x2,y2,score\n")
        for number, (_, _, found) in enumerate(crowd(objects, length)[0], 1):
            assert found is not None
            np.savetxt(file, np.column_stack([np.full(objects, number), found.boxes, found.scores]), "%.6g", ",")
    return path


def _track(folder: Path, *arguments: object) -> str:
    elapsed, peak = process(*FLOWFUSE, "track", *arguments, "--out", folder / "growth")
    return f"{elapsed:.1f} s, {peak:.0f} MB"


def _per_frame(objects: int) -> str:
    frames, size = crowd(objects, 60)
    return f"{take_turns([(frames, {'ours': FFTPredictor(image_size=size)})])['ours']:.1f} ms"


def growth(frames: list[np.ndarray], folder: Path, longest: int) -> Iterator[tuple[str, str]]:
    loop = write_video(folder / "loop.mp4", to_and_fro(frames, 2 * len(frames) - 2), 30)
    for count in (longest // 10, longest):
        yield f"{count:,} frames of 1080p", _track(folder, repeat_video(loop, folder / f"{count}.mp4", count))
    for count in (longest // 20, longest // 2):
        boxes = _write_crowd(folder, 50, count)
        yield f"{count:,} frames of 50 boxes, `--offline`", _track(folder, boxes, "--offline")
        counting = process(*FLOWFUSE, "count", folder / "growth" / f"{boxes.stem}.txt", "--line", "300,0,300,800")
        yield "`count` on their results", f"{counting[0]:.1f} s, {counting[1]:.0f} MB"
    yield "a frame of 100 and of 1,000 boxes", " and ".join(map(_per_frame, (100, 1000)))
    yield f"20 frames of {MAX_DETECTIONS:,} boxes", _track(folder, _write_crowd(folder, MAX_DETECTIONS, 20))

    small = (cv2.resize(frame, (1280, 720)) for frame in to_and_fro(frames, STREAM_FPS * STREAM_SECONDS))
    clip = write_video(folder / "720p.mp4", small, STREAM_FPS)
    for number in range(STREAMS):
        (folder / f"camera{number}.mp4").hardlink_to(clip)
    what = f"{STREAMS} files of {STREAM_SECONDS} s, 720p at {STREAM_FPS} frames a second"
    yield what, _track(folder, *folder.glob("camera*.mp4"))

    clip = write_video(folder / "4k.mp4", (cv2.resize(f, (3840, 2160)) for f in to_and_fro(frames, 60)), 30)
    predictor, tracking = FFTPredictor(), 0.0
    decoding = seconds(lambda: [None for _ in Footage(find_sources(clip)[0], threads=thread_count(0))])
    for image, _, _ in Footage(find_sources(clip)[0]):
        tracking += seconds(lambda image=image: predictor(image))  # type: ignore[misc]
    yield "4K: decoding, and `fast`", f"{1000 * decoding / 60:.1f} ms and {1000 * tracking / 60:.1f} ms"
    yield "`flowfuse --help`", f"{process(*FLOWFUSE, '--help')[0]:.2f} s"
    one = write_video(folder / "one.mp4", iter(frames[:1]), 30)
    yield "a one-frame video, start to end", _track(folder, one)
