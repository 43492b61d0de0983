"""A run replaces only what flowfuse wrote, unedited, from the same footage."""

import hashlib
import shutil

import pytest
from footage import (
    assert_tracked,
    detection_rows,
    pictures,
    track,
    write_images,
    write_rows,
    write_sequence,
    write_video,
)

from flowfuse.io.claims import claim
from flowfuse.io.formats import mot


@pytest.fixture
def run(tmp_path):
    video, detections = (
        write_video(tmp_path / "clip.mp4", pictures(3)),
        write_rows(tmp_path / "d.txt", detection_rows(3)),
    )
    return lambda *args, source=video: track(source, tmp_path / "out", "--detections", detections, *args)


def contents(folder):
    files = (path for path in folder.rglob("clip*") if path.parent.name != ".flowfuse")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.mark.parametrize("name", ["clip.txt", "clip.csv", "clip.mp4", "clip.txt.partial", "kitti/clip.txt"])
@pytest.mark.parametrize("after_a_run", [False, True])
def test_a_file_that_the_user_wrote_or_edited_stays(tmp_path, run, name, after_a_run):
    options = "--format", "csv,kitti", "--video"
    if after_a_run:
        run(*options)
    write_rows(tmp_path / "out" / name, [["mine"]])
    before = contents(tmp_path / "out")
    for _ in range(2):
        assert "named clip-2" in run(*options).err
    after = contents(tmp_path / "out")
    assert before.items() <= after.items()
    assert after.keys() - before.keys() == {"clip-2.txt", "clip-2.csv", "clip-2.mp4", "kitti/clip-2.txt"}


def test_results_whose_record_holds_only_their_sources_path_stay(tmp_path, run):
    """Version 0.3.0 wrote such records. They can't show that a file is unedited."""
    record, owner = tmp_path / "out/.flowfuse/clip", hashlib.sha256(bytes(tmp_path / "clip.mp4")).hexdigest()
    record.parent.mkdir(parents=True)
    record.write_text(owner)
    (tmp_path / "out/clip.txt").write_text("earlier")
    assert "named clip-2" in run().err
    assert ((tmp_path / "out/clip.txt").read_text(), record.read_text()) == ("earlier", owner)


def test_an_edit_during_the_run_stays(tmp_path, run, monkeypatch):
    run()
    format_tracks, results = mot.format_tracks, tmp_path / "out/clip.txt"
    monkeypatch.setattr(mot, "format_tracks", lambda *args: results.write_text("mine") and format_tracks(*args))
    run().assert_refused("edited", "clip.txt.partial")
    assert results.read_text() == "mine"
    assert_tracked(tmp_path / "out/clip.txt.partial", 3)


@pytest.mark.parametrize("name", ["clip.avi", "clip"])
def test_other_footage_of_the_same_path_and_size_gets_another_name(tmp_path, run, name):
    source = tmp_path / name
    for images in (pictures(3), pictures(3)[::-1]):
        write_video(source, images, "rawvideo") if source.suffix else write_images(source, images, "{}.bmp")
        run(source=source)
    assert contents(tmp_path / "out").keys() == {"clip.txt", "clip-2.txt"}


def test_moved_footage_is_the_same_footage(tmp_path, run):
    run()
    (tmp_path / "archive").mkdir()
    assert run(source=shutil.move(tmp_path / "clip.mp4", tmp_path / "archive")).status == 0
    assert contents(tmp_path / "out").keys() == {"clip.txt"}


def test_a_rerun_removes_our_stale_files_but_no_edited_one_and_no_input(tmp_path, run):
    run("--format", "csv,jsonl,cvat,kitti", "--video")
    (tmp_path / "out/clip.jsonl").write_text("mine")
    assert run("--detections", tmp_path / "out/clip.csv").status == 0
    assert contents(tmp_path / "out").keys() == {"clip.txt", "clip.csv", "clip.jsonl"}


def test_no_input_is_overwritten(tmp_path):
    video, detections = write_video(tmp_path / "clip.mp4"), write_rows(tmp_path / "clip.txt", detection_rows())
    before = video.read_bytes(), detections.read_bytes()
    (tmp_path / "link").symlink_to(tmp_path)
    track(video, tmp_path / "link", "--video").assert_refused("clip.mp4", "overwrite")
    track(video, tmp_path, "--detections", detections).assert_refused("clip.txt", "overwrite")
    assert track(write_video(tmp_path / "clip.mkv"), tmp_path, "--video").status == 0
    assert (video.read_bytes(), detections.read_bytes()) == before
    other = write_video(tmp_path / "holiday/clip.mp4")
    assert track(video, other.parent, "--video", "--detections", detections).status == 0
    assert other.read_bytes() == before[0]
    assert (tmp_path / "clip-2.mp4").exists()


def test_results_beside_their_video_keep_its_name(tmp_path):
    video, detections = write_video(tmp_path / "clip.mp4"), write_rows(tmp_path / "det.txt", detection_rows())
    for _ in range(2):
        track(video, tmp_path, "--detections", detections)
    assert [path.name for path in tmp_path.glob("clip*.txt")] == ["clip.txt"]


def test_two_videos_with_one_name_keep_their_own_results(tmp_path):
    for day, length in [("monday", 5), ("tuesday", 7)]:
        write_video(tmp_path / day / "clip.mp4", pictures(length))
    for day, length in [("monday", 4), ("tuesday", 6), ("tuesday", 7), ("monday", 5)]:
        detections = write_rows(tmp_path / "det.txt", detection_rows(length))
        track(tmp_path / day / "clip.mp4", tmp_path / "out", "--detections", detections)
    assert_tracked(tmp_path / "out/clip.txt", 5)
    assert_tracked(tmp_path / "out/clip-2.txt", 7)


def test_a_sequence_never_takes_another_name(tmp_path):
    first, second = write_sequence(tmp_path / "a/seq", 3), write_sequence(tmp_path / "b/seq", 4)
    track(first, tmp_path)
    track(second, tmp_path).assert_refused("other footage")
    with claim(tmp_path, "seq", ["mot"], first / "img1", [], renumber=False):
        track(first, tmp_path).assert_refused("another run")
    assert_tracked(tmp_path / "seq.txt", 3)
