"""What the benchmark's parts share: clocks, and videos to time."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from fractions import Fraction
from itertools import batched
from pathlib import Path

import av
import numpy as np

from flowfuse.io.media.video_writer import VideoWriter
from flowfuse.io.sources import Frame
from flowfuse.runtime.threads import thread_count

FLOWFUSE = [sys.executable, "-m", "flowfuse"]
TURNS = 3  # two close times are taken in turns and averaged, as a machine's speed drifts
Row = tuple[str, str, float, float]  # what, against what, and the milliseconds of each
Runs = Mapping[str, Callable]  # by name, each a function of an image and its detections


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def process(*command: object) -> tuple[float, float]:
    """A whole process's seconds and peak megabytes."""
    start = time.perf_counter()
    # A child's peak counts its parent's memory at the fork, so a small process starts it.
    launcher = "import resource,subprocess,sys; subprocess.run(sys.argv[1:], check=True, capture_output=True);"
    launcher += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    peak = subprocess.run([sys.executable, "-Sc", launcher, *map(str, command)], check=True, capture_output=True).stdout
    return time.perf_counter() - start, int(peak) / 1024


def take_turns(clips: Iterable[tuple[Iterable[Frame], Runs]]) -> dict[str, float]:
    """Each run's milliseconds a frame. They take turns, 50 decoded frames at a time."""
    totals, count = dict[str, float](), 0
    for clip, runs in clips:
        for batch in batched(clip, 50, strict=False):
            count += len(batch)
            for name, run in runs.items():
                start = time.perf_counter()
                for frame in batch:
                    run(frame.image, frame.detections)
                totals[name] = totals.get(name, 0) + time.perf_counter() - start
    return {name: 1000 * total / count for name, total in totals.items()}


def write_video(path: Path, frames: Iterator[np.ndarray], fps: float) -> Path:
    with closing(VideoWriter(path, fps, thread_count(0))) as video:
        for number, frame in enumerate(frames):
            video.write(frame, number / fps)
    return path


def to_and_fro(frames: list[np.ndarray], count: int) -> Iterator[np.ndarray]:
    turn = len(frames) - 1
    return (frames[turn - abs(number % (2 * turn) - turn)] for number in range(count))


def repeat_video(clip: Path, out: Path, count: int) -> Path:
    """A long video, without encoding one."""
    with av.open(str(clip)) as source, av.open(str(out), "w") as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        packets = [(bytes(packet), packet.is_keyframe) for packet in source.demux(video=0) if packet.size]
        for number in range(count):
            data, is_keyframe = packets[number % len(packets)]
            packet = av.Packet(data)
            packet.stream, packet.is_keyframe, packet.time_base = stream, is_keyframe, Fraction(1, 30)
            packet.pts = packet.dts = number
            target.mux(packet)
    return out
