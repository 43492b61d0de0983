"""Many sources in one command, here and on a cluster, and a batch that is run again."""

import os
import signal
import socket
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
from footage import (
    assert_tracked,
    detection_rows,
    flowfuse,
    pictures,
    track,
    wait_until,
    write_images,
    write_rows,
    write_video,
)

from flowfuse.commands import cluster, pipeline
from flowfuse.commands.jobs import Options
from flowfuse.config import get_config, resolve_path
from flowfuse.io.formats import mot
from flowfuse.io.sources import find_sources

LENGTHS = {"a": 6, "b": 12, "c": 9}
OPTIONS = "--detections", "boxes", "--line", "gate=35,60,35,0", "--format", "csv"


@pytest.fixture
def videos(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, length in LENGTHS.items():
        write_video(Path(f"videos/{name}.mp4"), pictures(length))
        write_rows(Path(f"boxes/{name}.txt"), detection_rows(length))
    return Path("videos")


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}


@pytest.fixture
def one_by_one(videos):
    for name, length in LENGTHS.items():
        track(videos / f"{name}.mp4", "single", *OPTIONS)
        assert_tracked(f"single/{name}.txt", length)
    return contents("single")


def tracked(finished):
    assert finished.status == 0, finished.err
    return "".join(name for name in LENGTHS if f"wrote {Path('out', name)}." in finished.err)


def test_one_command_gives_the_results_of_many(videos, one_by_one):
    write_images(videos, pictures(1), "a.jpg")
    assert track(videos, "folder", *OPTIONS, threads=2).status == 0
    assert track("videos/a.mp4", "files", "videos/b.mp4", *OPTIONS, "videos/c.mp4", "videos/a.mp4").status == 0
    assert contents("folder") == contents("files") == one_by_one


def test_a_bad_video_leaves_the_others_and_is_tried_again(videos):
    (videos / "b.mp4").write_bytes(b"not a video")
    for _ in range(2):
        finished = track(videos, "out", *OPTIONS)
        assert finished.status == 1
        assert "b.mp4: not a readable video" in finished.err
        assert "1 of 3 sources failed: b" in finished.err
    assert_tracked("out/c.txt", LENGTHS["c"])


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_an_interrupted_batch_goes_on_where_it_stopped(videos, one_by_one, monkeypatch):
    format_tracks = mot.format_tracks
    with monkeypatch.context() as patch:
        patch.setattr(
            mot, "format_tracks", lambda n, tracks: (n == 8 and signal.raise_signal(2)) or format_tracks(n, tracks)
        )
        assert track(videos, "out", *OPTIONS).status == 130
    finished = track(videos, "out", *OPTIONS)
    assert tracked(finished) == "bc"
    assert finished.err.count("gate: 1 in, 0 out") == 3
    assert contents("out") == one_by_one
    assert tracked(track(videos, "out", *OPTIONS, threads=2)) == ""


@pytest.mark.parametrize(
    "words",
    [
        "--redo",
        "--offline",
        "--fps 5",
        "--end 9",
        "--region 0,0,99,99",
        "--interval 5",
        "--format jsonl",
        "--line 9,9,9,90",
        "FFT.START_SCORE 0.6",
    ],
)
def test_other_settings_are_not_skipped(videos, words):
    (videos / "b.mp4").unlink()
    track(videos, "out", *OPTIONS)
    assert tracked(track(videos, "out", *OPTIONS, *words.split())) == "ac"


def test_other_footage_boxes_or_weights_and_lost_results_are_not_skipped(videos):
    for file in resolve_path("flowfuse://associator").iterdir():
        Path("weights").mkdir(exist_ok=True)
        Path("weights", file.name).write_bytes(file.read_bytes())

    def again():
        return tracked(track(videos, "out", *OPTIONS, "FFT.MATCH.WEIGHTS", "weights"))

    assert (again(), again()) == ("abc", "")
    os.utime(videos / "a.mp4", (1, 1))
    write_rows(Path("boxes/c.txt"), detection_rows(5))
    assert again() == "ac"
    Path("out/b.csv").unlink()
    assert again() == "b"
    Path("weights/network.json").write_text(Path("weights/network.json").read_text() + " ")
    assert again() == "abc"
    Path("out/a.txt").write_text("mine")
    assert (again(), again(), Path("out/a.txt").read_text()) == ("", "", "mine")
    assert sorted(path.stem for path in Path("out").glob("*.txt")) == ["a", "a-2", "b", "c"]


def test_a_job_that_another_run_has_in_hand_is_not_done_twice(videos, monkeypatch):
    run_track, inner = pipeline._Run.track, []

    def track_again_meanwhile(self, files):
        monkeypatch.setattr(pipeline._Run, "track", run_track)
        inner.append(track(videos, "out", *OPTIONS))
        run_track(self, files)

    monkeypatch.setattr(pipeline._Run, "track", track_again_meanwhile)
    assert tracked(track(videos, "out", *OPTIONS)) == "a"
    assert "a: another run is tracking it" in inner[0].err
    assert sorted(path.stem for path in Path("out").glob("*.txt")) == list(LENGTHS)


def test_videos_that_share_a_name_and_results_among_them(tmp_path):
    paths = [write_video(tmp_path / name, pictures(1)) for name in ("in/a.mkv", "in/a.avi", "in/b.avi", "x/b.avi")]
    for _ in range(2):
        assert track(tmp_path / "in", tmp_path / "in", paths[-1], "--video").status == 0
        assert {path.stem for path in tmp_path.glob("in/*.txt")} == {"a_avi", "a_mkv", "in_b", "x_b"}


def test_a_video_among_frames_is_passed_over(tmp_path):
    write_video(write_images(tmp_path / "frames", pictures(2)) / "clip.mp4")
    assert "is read as 2 frames" in track(tmp_path / "frames", tmp_path).err


@pytest.fixture(scope="module")
def client():
    distributed = pytest.importorskip("distributed")
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(**settings) as local, distributed.Client(local) as client:
        yield client


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(client, videos, one_by_one, tmp_path):
    def die_once_at_frame_11(mark):
        format_tracks = mot.format_tracks

        def formatting(frame, tracks):
            if frame == 11 and not mark.exists():
                mark.touch()
                os.kill(os.getpid(), signal.SIGKILL)
            return format_tracks(frame, tracks)

        mot.format_tracks = formatting

    client.run(die_once_at_frame_11, tmp_path / "killed")
    finished = track(videos, "out", *OPTIONS, "--cluster", client.scheduler.address)
    assert finished.status == 0, finished.err
    assert (tmp_path / "killed").exists()
    assert contents("out") == one_by_one
    assert tracked(track(videos, "out", *OPTIONS)) == ""


def test_the_cluster_lets_go_of_a_finished_job(client, videos):
    """Or it would run the job again when that worker dies."""
    options = Options(get_config("flow"), Path("out"))
    sources = find_sources(videos, Path("boxes"))
    with closing(cluster.on_cluster(client.scheduler.address, sources, options, threading.Event())) as outcomes:
        assert [next(outcomes).state for _ in sources] == ["done"] * 3
        wait_until(lambda: not client.cluster.scheduler.tasks)


def test_a_workers_warnings_and_errors_reach_the_user(client, videos):
    write_rows(Path("boxes/a.txt"), [(row[0] - 1, *row[1:]) for row in detection_rows(6)])
    (videos / "b.mp4").write_bytes(b"not a video")
    finished = track(videos, "out", *OPTIONS, "--cluster", client.scheduler.address)
    assert finished.status == 1
    assert "a.txt counts frames from 0" in finished.err
    assert "1 of 3 sources failed: b" in finished.err


def test_what_a_cluster_cannot_do_is_refused(client, videos, monkeypatch):
    address = "--cluster", client.scheduler.address
    track(0, "out", *address).assert_refused("cameras")
    track(videos, "out", "--show", *address).assert_refused("--show")
    monkeypatch.setattr(Path, "touch", lambda _: None)  # as where the workers have a folder of their own at that path
    track(videos, "out", *address).assert_refused("all the machines share")
    with socket.socket() as unused, pytest.importorskip("dask").config.set({"distributed.comm.timeouts.connect": 0.2}):
        unused.bind(("127.0.0.1", 0))
        flowfuse("track", videos, "--cluster", f"127.0.0.1:{unused.getsockname()[1]}").assert_refused("cannot reach")


def test_a_clusters_job_stops_when_its_command_is_gone(tmp_path, monkeypatch):
    (marker := tmp_path / "marker").touch()
    now, watch = [0], cluster._Watch(marker)
    monkeypatch.setattr(cluster, "monotonic", lambda: now[0])
    stops = []
    for now[0], touched in [(0, 1), (100, 1), (200, 2), (300, 2), (400, 2)]:
        os.utime(marker, (touched, touched))
        stops.append(watch.is_set())
    assert stops == [False, False, False, False, True]
