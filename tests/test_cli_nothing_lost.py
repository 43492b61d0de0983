"""Whatever ends a run, its tracks and the earlier results survive."""

import os
import signal
import sys

import pytest
from footage import (
    assert_tracked,
    detection_rows,
    finish,
    read_video,
    start,
    track,
    wait_until,
    write_rows,
    write_sequence,
)

from flowfuse.io.claims import Claim

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def signal_at_frame(frame, number):
    """Statements that make a process send itself a signal as it writes that frame."""
    return f"""
import os
from flowfuse.io.formats import mot
format_tracks = mot.format_tracks
def signalling(frame, tracks):
    if frame == {frame}:
        os.kill(os.getpid(), {int(number)})
    return format_tracks(frame, tracks)
mot.format_tracks = signalling"""


@posix_only
@pytest.mark.parametrize(("name", "threads"), [("SIGINT", 1), ("SIGTERM", 2), ("SIGKILL", 1)])
def test_a_signal_leaves_whole_text_and_a_video_that_plays(tmp_path, name, threads):
    sequence, number = write_sequence(tmp_path / "seq", 60), getattr(signal, name)
    track(sequence, tmp_path, "--detections", write_rows(tmp_path / "few.txt", detection_rows(5)))
    before = (earlier := tmp_path / "seq.txt").read_text()
    args = "track", sequence, "--preset", "flow", "--video", "--out", tmp_path, "FFT.THREADS", threads
    finished = finish(start(*args, before=signal_at_frame(50, number)))
    frames = len(read_video(tmp_path / "seq.mp4.partial")[0])
    if name == "SIGKILL":
        assert_tracked(tmp_path / "seq.txt.partial", 49)
        assert frames >= 20
    else:
        assert (finished.status, frames) == (128 + number, 50)
        assert "seq.txt.partial" in finished.err
        assert_tracked(tmp_path / "seq.txt.partial", 50)
    assert earlier.read_text() == before
    assert track(sequence, tmp_path, "--video").status == 0
    assert_tracked(earlier, 60)
    assert not list(tmp_path.glob("*.partial"))


@posix_only
def test_a_signal_reaches_the_workers(tmp_path):
    for name in "ab":
        sequence = write_sequence(tmp_path / "all" / name, 40)
        (sequence / "seqinfo.ini").write_text("[Sequence]\nframeRate=10\n")
        for number in range(41, 3001):
            os.link(sequence / "img1/000040.png", sequence / f"img1/{number:06d}.png")
    process = start("track", tmp_path / "all", "--preset", "flow", "--out", tmp_path, "FFT.THREADS", 2)
    wait_until(lambda: any(path.stat().st_size for path in tmp_path.glob("*.partial")), process)
    process.terminate()
    finished = finish(process)
    assert finished.status == 143
    assert "stopped; the tracks of" in finished.err
    assert not list(tmp_path.glob("*.txt"))


@posix_only
@pytest.mark.parametrize(("room", "full", "threads"), [(2000, "seq.txt", 1), (9000, "seq.mp4", 2)])
def test_a_disk_that_fills_midway_leaves_whole_lines(tmp_path, room, full, threads):
    before = f"""
import resource, sys, flowfuse.commands.batch
sys.dont_write_bytecode = True
resource.setrlimit(resource.RLIMIT_FSIZE, ({room}, {room}))"""
    args = write_sequence(tmp_path / "seq", 60), "--preset", "flow", "--out", tmp_path
    finished = finish(start("track", *args, *["--video"] * (full == "seq.mp4"), "FFT.THREADS", threads, before=before))
    finished.assert_refused(f"{full}.partial: cannot write")
    assert_tracked(tmp_path / "seq.txt.partial", int(finished.err.split("tracks of ")[1].split()[0]))
    assert not (tmp_path / "seq.txt").exists()


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize(("name", "threads"), [("seq.txt", 1), ("seq.cvat.zip", 1), ("seq.mp4", 1), ("seq.mp4", 2)])
def test_a_full_disk_is_an_error(tmp_path, monkeypatch, name, threads):
    out, begin = tmp_path / "out", Claim.begin
    monkeypatch.setattr(Claim, "begin", lambda self: (begin(self), (out / f"{name}.partial").symlink_to("/dev/full")))
    finished = track(write_sequence(tmp_path / "seq"), out, "--video", "--format", "cvat", threads=threads)
    finished.assert_refused(name, "No space left")
    assert not (out / "seq.txt").exists()
