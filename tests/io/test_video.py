"""The videos and image folders that users bring, through the command line."""

import json
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from footage import (
    HEIGHT,
    LENGTH,
    WIDTH,
    assert_tracked,
    boxes_at,
    detection_rows,
    picture,
    pictures,
    read_video,
    track,
    write_images,
    write_rows,
    write_video,
)
from PIL import Image

from flowfuse.io.sources import Footage, find_sources


@pytest.fixture
def run(tmp_path):
    def run(source, *args, length=LENGTH, **options):
        detections = write_rows(tmp_path / "det.txt", detection_rows(length))
        return track(source, tmp_path / "out", "--detections", detections, *args, **options)

    return run


def frames_of(path):
    return list(Footage(*find_sources(path)))


def difference(a, b):
    return np.abs(np.array(a, float) - np.array(b, float)).mean()


def times_in(path):
    return sorted({json.loads(line)["time"] for line in path.read_text().splitlines()})


@pytest.mark.parametrize(
    ("name", "codec", "pixels"),
    [
        ("clip.mp4", "libx264", "yuv420p"),
        ("clip.MOV", "libx265", "yuv420p10le"),
        ("clip.mkv", "libx264", "yuv444p"),
        ("clip.webm", "libvpx-vp9", "yuva420p"),
        ("clip.mov", "png", "rgba"),
        ("clip.mov", "prores_ks", "yuv422p10le"),
        ("clip.avi", "mjpeg", "yuvj420p"),
        ("clip.avi", "libx264", "yuv420p"),
        ("clip.avi", "mpeg4", "yuv420p"),
        ("clip.ts", "libx264", "yuv420p"),
        ("clip.mpg", "mpeg2video", "yuv420p"),
        ("clip.flv", "libx264", "yuv420p"),
        ("clip.wmv", "wmv2", "yuv420p"),
        ("clip.h264", "libx264", "yuv420p"),
    ],
)
def test_containers_and_codecs(tmp_path, run, name, codec, pixels):
    video = write_video(tmp_path / name, codec=codec, pixels=pixels, fps=24)
    finished = run(video, "--format", "jsonl")
    assert finished.status == 0, finished.err
    assert_tracked(tmp_path / "out/clip.txt")
    np.testing.assert_allclose(times_in(tmp_path / "out/clip.jsonl"), np.arange(LENGTH) / 24, atol=2e-3)
    assert difference([frame.image for frame in frames_of(video)], pictures()) < 10


@pytest.mark.parametrize("pixels", ["gray", "gray16le"])
def test_grey(tmp_path, pixels):
    frames = frames_of(write_video(tmp_path / "clip.mkv", codec="ffv1", pixels=pixels))
    grey = cv2.cvtColor(cv2.cvtColor(picture(0), cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)
    assert difference(frames[0].image, grey) < 2


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_frames_are_turned_as_a_player_shows_them(tmp_path, run, turns, mirrored):
    # FFmpeg's display matrix turns counter-clockwise, and then mirrors.
    stored = [np.rot90(image[:, ::-1] if mirrored else image, -turns) for image in pictures()]
    video = write_video(tmp_path / "clip.mp4", stored, setup=lambda _, s: s.set_display_rotation(90 * turns, mirrored))
    assert difference(frames_of(video)[0].image, picture(0)) < 10
    if not mirrored:
        assert difference(read_video(video)[0][0], picture(0)) < 10
    assert run(video).status == 0
    assert_tracked(tmp_path / "out/clip.txt")


def test_variable_frame_rate_keeps_its_times(tmp_path, run):
    times = np.cumsum([0, 0.04, 0.04, 0.2, 0.03, 0.1, 0.1, 0.04, 0.3, 0.04, 0.04, 0.04])
    assert run(write_video(tmp_path / "clip.mp4", times=list(5 + times)), "--video", "--format", "jsonl").status == 0
    np.testing.assert_allclose(times_in(tmp_path / "out/clip.jsonl"), times, atol=1e-3)
    np.testing.assert_allclose(read_video(tmp_path / "out/clip.mp4")[1], times, atol=1e-3)


@pytest.mark.parametrize(("turn", "expected"), [(0, Fraction(4, 3)), (90, Fraction(3, 4))])
def test_output_video_keeps_the_pixel_aspect_ratio(tmp_path, run, turn, expected):
    def setup(_, stream):
        stream.codec_context.sample_aspect_ratio = Fraction(4, 3)
        stream.set_display_rotation(turn)

    stored = [np.rot90(image, -turn // 90) for image in pictures(3)]
    assert run(write_video(tmp_path / "clip.mp4", stored, setup=setup), "--video", length=3).status == 0
    capture = cv2.VideoCapture(str(tmp_path / "out/clip.mp4"))
    assert Fraction(*(int(capture.get(each)) for each in (cv2.CAP_PROP_SAR_NUM, cv2.CAP_PROP_SAR_DEN))) == expected


@pytest.mark.parametrize("kind", ["png", "tif", "mkv"])
def test_a_narrow_range_of_16_bits_is_stretched_without_flicker(tmp_path, kind):
    ramp = np.tile(np.linspace(0, 255, WIDTH), (HEIGHT, 1))
    images = np.stack([7000 + 8 * ramp] * 8).astype(np.uint16)
    images[:, 0, 0] = 65535  # a stuck pixel
    images[4:, :10, :10] = 9600  # something hot comes into view
    if kind == "mkv":
        source = write_video(tmp_path / "clip.mkv", images, "ffv1", "gray16le")
    else:  # radiometric TIFFs hold degrees
        source = write_images(tmp_path, images if kind == "png" else (images / 300).astype(np.float32), "{}." + kind)
    rows = np.array([frame.image[-1, :, 0] for frame in frames_of(source)], int)
    assert np.corrcoef(rows[0], ramp[0])[0, 1] > 0.999
    assert np.ptp(rows, axis=1).min() > 190
    assert abs(np.diff(rows, axis=0)).max() <= 2


def test_fps_overrides_timestamps(tmp_path, run):
    run(write_video(tmp_path / "clip.mp4"), "--fps", "2,5", "--format", "jsonl")
    np.testing.assert_allclose(times_in(tmp_path / "out/clip.jsonl"), np.arange(LENGTH) / 2.5)


def test_an_assumed_frame_rate_is_logged(tmp_path, run):
    finished = run(write_images(tmp_path / "clip", pictures()), "--format", "jsonl")
    assert "assuming 30" in finished.err
    np.testing.assert_allclose(times_in(tmp_path / "out/clip.jsonl"), np.arange(LENGTH) / 30, atol=1e-6)


def test_joined_recordings_of_two_sizes(tmp_path, run):
    larger = [cv2.resize(image, None, fx=2, fy=2) for image in pictures(30)]
    parts = write_video(tmp_path / "a.ts", pictures(30)), write_video(tmp_path / "b.ts", larger)
    (video := tmp_path / "clip.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    assert [frame.image.shape[0] for frame in frames_of(video)] == [HEIGHT] * 30 + [2 * HEIGHT] * 30
    assert run(video, "--video", length=30).status == 0
    images, times = read_video(tmp_path / "out/clip.mp4")
    np.testing.assert_allclose(times, np.arange(60) / 10, atol=1e-3)
    assert difference(images[-1], picture(29)) < 15


@pytest.mark.parametrize("threads", [1, 2], ids=["in step", "beside"])
def test_output_video_is_what_browsers_play(tmp_path, run, threads, monkeypatch):
    monkeypatch.setattr("flowfuse.commands.batch.core_count", lambda: 2)
    odd = [image[:-1, :-1] for image in pictures()]
    video = write_video(tmp_path / "clip.mkv", odd, "ffv1", "bgr0", fps=Fraction(30000, 1001))
    assert run(video, "--video", threads=threads).status == 0
    with av.open(str(tmp_path / "out/clip.mp4")) as container:
        codec = container.streams.video[0].codec_context
        assert (codec.name, codec.pix_fmt, codec.width, codec.height) == ("h264", "yuv420p", WIDTH, HEIGHT)
        assert container.duration / 1e6 == pytest.approx(LENGTH / 29.97, abs=2e-3)
    images, _ = read_video(tmp_path / "out/clip.mp4")
    (x, y, w, h), _ = boxes_at(LENGTH - 1)
    changed = np.abs(images[-1].astype(int) - picture(LENGTH - 1)).max(axis=2) > 50
    assert len(images) == LENGTH
    assert changed[y + h - 3 : y + h + 3, x - 10 : x - 4].any(axis=0).all(), "the trail"
    assert changed[y : y + h, x + w - 3 : x + w + 3].any(axis=1).mean() > 0.8, "the box"
    assert not changed[70:110, :40].any()


def test_one_frame(tmp_path, run):
    assert run(write_video(tmp_path / "clip.mp4", pictures(1)), "--video", length=1).status == 0
    assert_tracked(tmp_path / "out/clip.txt", 1)
    assert len(read_video(tmp_path / "out/clip.mp4")[0]) == 1


def test_odd_paths(tmp_path):
    video = write_video(tmp_path / "vidéos d'été" / "街 12:30 [1] %d.mp4")
    detections = write_rows(tmp_path / "Å b.txt", detection_rows())
    assert track(video, tmp_path / "résultats 1", "--detections", detections, "--video").status == 0
    assert_tracked(tmp_path / "résultats 1" / f"{video.stem}.txt")
    assert len(frames_of(tmp_path / "résultats 1" / video.name)) == LENGTH


def test_image_folder_in_natural_order_among_stray_files(tmp_path, run):
    folder = write_images(tmp_path / "my clip", pictures(), "frame {}.PNG")
    for stray in ("Thumbs.db", "._frame 1.PNG", "notes.txt", "frame 1.xml"):
        (folder / stray).write_text("not an image")
    assert difference([frame.image for frame in frames_of(folder)], pictures()) == 0
    assert run(folder).status == 0
    assert_tracked(tmp_path / "out/my clip.txt")


def test_images_that_are_deep_transparent_or_turned(tmp_path):
    cv2.imwrite(str(tmp_path / "1.png"), picture(0).astype(np.uint16) * 257)
    cv2.imwrite(str(tmp_path / "2.png"), cv2.cvtColor(picture(0), cv2.COLOR_BGR2BGRA))
    exif = Image.Exif()
    exif[0x0112] = 6  # to be turned clockwise
    Image.fromarray(np.rot90(picture(0)[..., ::-1])).save(tmp_path / "3.jpg", exif=exif, quality=95)
    assert [difference(frame.image, picture(0)) < 6 for frame in frames_of(tmp_path)] == [True] * 3


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("clip.mp4", "mpeg4", {"movflags": "faststart"}),
        ("clip.mp4", "libx264", {"movflags": "faststart"}),
        ("clip.mkv", "libx264", {}),
        ("clip.avi", "mpeg4", {}),
        ("clip.ts", "mpeg2video", {}),
    ],
)
def test_truncated_video_keeps_its_tracks_and_fails(tmp_path, run, name, codec, options, threads):
    video = write_video(tmp_path / name, pictures(60), codec, **options)
    video.write_bytes(video.read_bytes()[: int(0.85 * video.stat().st_size)])
    run(video, "--video", length=60, threads=threads).assert_refused(name, "cut short", "clip.txt.partial")
    frames = len(read_video(tmp_path / "out/clip.mp4.partial")[0])
    assert 5 < frames < 60
    assert_tracked(tmp_path / "out/clip.txt.partial", frames)
    assert not (tmp_path / "out/clip.txt").exists()


def test_a_damaged_frame_does_not_shift_the_later_ones(tmp_path, run):
    video = write_video(tmp_path / "clip.mov", codec="png", pixels="rgb24")
    pieces = video.read_bytes().split(b"\x89PNG")
    video.write_bytes(b"\x89PNG".join(pieces[:5]) + b"junk" + b"\x89PNG".join(pieces[5:]))
    run(video).assert_refused("damaged")
    assert_tracked(tmp_path / "out/clip.txt.partial")


def test_sound_that_outlasts_the_picture_is_no_truncation(tmp_path, run):
    def add_sound(container, _):
        sound = container.add_stream("aac", 8000)
        silence = av.AudioFrame.from_ndarray(np.zeros((2, 4 * 8000), np.float32), "fltp", "stereo")
        silence.sample_rate, silence.pts = 8000, 0
        container.mux(sound.encode(silence) + sound.encode(None))

    for name in ("a.mp4", "b.mkv"):
        assert run(write_video(tmp_path / name, setup=add_sound)).status == 0


def test_a_cut_short_image_keeps_the_tracks_before_it(tmp_path, run):
    folder = write_images(tmp_path / "clip", pictures(), "{}.jpg")
    (folder / "9.jpg").write_bytes((folder / "9.jpg").read_bytes()[:2000])
    run(folder).assert_refused("9.jpg")
    assert_tracked(tmp_path / "out/clip.txt.partial", 8)


@pytest.mark.parametrize(("name", "content"), [("a.mp4", b""), ("a.mp4", b"junk" * 999), ("a.nfo", b"1,2,3\n" * 999)])
def test_what_is_no_video(tmp_path, run, name, content):
    (tmp_path / name).write_bytes(content)
    run(tmp_path / name).assert_refused(name, "video")
