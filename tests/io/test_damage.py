"""Damaged videos keep their frames' numbers, and say which frames were lost."""

import re

import av
import numpy as np
import pytest
from footage import write_video

from flowfuse import InputError
from flowfuse.io.sources import Footage, find_sources

LENGTH = 60


def numbered(index):
    """A noisy picture with its index in binary along the top."""
    image = np.random.default_rng(0).integers(0, 255, (48, 64, 3), np.uint8)
    image[:16] = np.repeat(255 * np.unpackbits(np.uint8([index])), 8)[:, None]
    return image


def write(path, codec="libx264", sound=False, **options):
    def setup(container, stream):
        stream.codec_context.gop_size = 12
        if sound:
            audio = container.add_stream("aac", 8000)
            silence = av.AudioFrame.from_ndarray(np.zeros((2, 8 * 8000), np.float32), "fltp", "stereo")
            silence.sample_rate, silence.pts = 8000, 0
            container.mux(audio.encode(silence) + audio.encode(None))

    return write_video(path, [numbered(index) for index in range(LENGTH)], codec, fps=25, setup=setup, **options)


def zero(path, first, count, header=0):
    """Zero ``count`` packets, each with the ``header`` bytes before it."""
    with av.open(str(path)) as container:
        packets = [(packet.pos, packet.size) for packet in container.demux(video=0) if packet.size]
    data = bytearray(path.read_bytes())
    for position, size in packets[first : first + count]:
        data[position - header : position + size] = bytes(header + size)
    path.write_bytes(data)


def read(path):
    """The index that each frame shows, each frame's time, and the error that followed."""
    frames, error = [], ""
    try:
        for frame in Footage(*find_sources(path)):
            frames.append((np.packbits(frame.image[4, 4::8, 0] > 127).item(), frame.time))
    except InputError as raised:
        error = str(raised)
    return [index for index, _ in frames], [time for _, time in frames], error


@pytest.mark.parametrize(("first", "count"), [(0, 1), (7, 3), (12, 1), (24, 2)])
@pytest.mark.parametrize(
    ("name", "codec", "header"),
    [
        ("clip.mkv", "libx264", 0),
        ("clip.mp4", "libx264", 0),
        ("clip.mp4", "libx265", 0),
        ("clip.ts", "libx264", 0),
        ("clip.ts", "mpeg2video", 0),
        ("clip.avi", "mpeg4", 0),
        ("clip.avi", "mjpeg", 8),
    ],
)
def test_later_frames_keep_their_numbers_and_times(tmp_path, name, codec, header, first, count):
    options = {"cluster_time_limit": "400"} if name == "clip.mkv" else {}  # damage takes the rest of its cluster
    video = write(tmp_path / name, codec, pixels="yuvj420p" if codec == "mjpeg" else "yuv420p", **options)
    zero(video, first, count, header)
    shown, times, error = read(video)
    if name == "clip.ts" and first == 0:  # nothing says where a transport stream began
        assert re.search("start is damaged|not a readable video", error)
        return
    assert len(shown) == LENGTH
    assert shown[48:] == list(range(48, LENGTH))
    np.testing.assert_allclose(times[48:], np.arange(48, LENGTH) / 25, atol=1e-3)
    runs = [[int(number) for number in run.split("-")] for run in error.rpartition(": ")[2].split(", ")]
    lost = [number for run in runs for number in range(run[0], run[-1] + 1)]
    assert f"{len(lost)} of 60 frames are damaged" in error
    assert len(lost) >= count
    assert all(shown[number - 1] == shown[max(number - 2, 0)] for number in lost)


@pytest.mark.parametrize("name", ["clip.mkv", "clip.ts", "clip.mp4", "clip.flv"])
def test_a_gap_in_an_intact_video_is_no_loss(tmp_path, name):
    times = [5 + index / 25 + index // 6 * 0.2 for index in range(LENGTH)]
    shown, _, error = read(write(tmp_path / name, sound=True, times=times))
    assert (shown, error) == (list(range(LENGTH)), "")


def test_recordings_joined_an_hour_apart_have_lost_nothing(tmp_path):
    parts = [
        write(tmp_path / "a.ts", times=[start + t / 25 for t in range(LENGTH)]).read_bytes() for start in (0, 3600)
    ]
    (tmp_path / "clip.ts").write_bytes(b"".join(parts))
    shown, _, error = read(tmp_path / "clip.ts")
    assert (shown, error) == (2 * list(range(LENGTH)), "")
