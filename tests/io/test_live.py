"""Streams from a real HTTP server on loopback, and a camera behind OpenCV's interface."""

import signal
import socket
import threading
import time
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
import cv2
import numpy as np
import pytest
from footage import (
    HEIGHT,
    WIDTH,
    assert_tracked,
    detection_rows,
    finish,
    flowfuse,
    read_video,
    start,
    track,
    wait_until,
    write_rows,
    write_video,
)

from flowfuse.io.sources import Footage, find_sources

PASSWORD = "hunter2"
AUTHORIZATION = "Basic YWRtaW46aHVudGVyMg=="  # admin:hunter2


class CameraHandler(BaseHTTPRequestHandler):
    """Motion JPEG as IP cameras serve it. A frame's brightness is twice its number."""

    def do_GET(self):
        camera = self.server
        if self.headers["Authorization"] != AUTHORIZATION:
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
        elif camera.file:
            self.send_response(200)
            self.send_header("Content-Length", len(camera.file))
            self.end_headers()
            self.wfile.write(camera.file)
        elif not camera.connections:
            self.send_error(503)
        else:
            self.send_response(200)
            self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=frame")
            self.end_headers()
            with suppress(ConnectionError):
                for _ in range(camera.connections.pop(0)):
                    jpeg = cv2.imencode(".jpg", np.full((HEIGHT, WIDTH, 3), 2 * camera.sent % 256, np.uint8))[
                        1
                    ].tobytes()
                    self.wfile.write(
                        b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%b\r\n" % (len(jpeg), jpeg)
                    )
                    camera.sent += 1
                    time.sleep(0.01)

    def log_message(self, *args):
        pass


@contextmanager
def serving():
    """Set ``connections`` to how many frames each connection gets before it drops."""
    with ThreadingHTTPServer(("127.0.0.1", 0), CameraHandler) as server:
        server.connections, server.sent, server.file = [], 0, None
        server.url = f"http://admin:{PASSWORD}@127.0.0.1:{server.server_port}/video?token={PASSWORD}"
        threading.Thread(target=partial(server.serve_forever, 0.01), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def camera():
    with serving() as server:
        yield server


def assert_no_password(finished, folder):
    assert PASSWORD not in finished.out + finished.err
    for path in folder.rglob("*"):
        assert PASSWORD not in path.name
        assert path.is_dir() or PASSWORD.encode() not in path.read_bytes()


def test_a_slow_consumer_gets_the_newest_frame_and_its_true_time(camera, caplog):
    camera.connections = [100]
    with closing(iter(Footage(*find_sources(camera.url, fps=50), patience=60))) as frames:
        next(frames)
        wait_until(lambda: "dropped" in caplog.text)
        image, seconds, _ = next(frames)
    assert image.mean() == pytest.approx(2 * 99, abs=1)
    assert seconds == pytest.approx(99 / 50)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=lambda each: each.name)
def test_reconnects_and_a_signal_is_success(camera, tmp_path, stop):
    camera.connections = [30, 100_000]
    process = start("track", camera.url, "--preset", "flow", "--video", "--out", tmp_path, "FFT.THREADS", 1)
    wait_until(lambda: camera.sent > 60 and list(tmp_path.glob("*.mp4.partial")), process)
    process.send_signal(stop)
    finished = finish(process)
    assert finished.status == 0, finished.err
    assert "is back" in finished.err
    name = f"127.0.0.1-{camera.server_port}"
    assert sorted(path.name for path in tmp_path.glob("[!.]*")) == [f"{name}.mp4", f"{name}.txt"]
    assert len(read_video(tmp_path / f"{name}.mp4")[0]) == int(finished.err.split("tracked ")[1].split()[0])
    assert_no_password(finished, tmp_path)


def test_streams_run_together_while_one_drops_one_stalls_and_one_is_refused(tmp_path):
    spy = """
import atexit, onnxruntime
opened, Session = [], onnxruntime.InferenceSession
onnxruntime.InferenceSession = lambda path, *rest: opened.append(str(path)) or Session(path, *rest)
atexit.register(lambda: print(*opened, sep="\\n"))"""

    def last_time(camera):
        path = tmp_path / f"127.0.0.1-{camera.server_port}.intervals.csv.partial"
        return (
            float(path.read_text().splitlines()[-1].split(",")[1].replace("end", "0"))
            if path.exists() and path.stat().st_size
            else 0
        )

    with ExitStack() as stack:
        *steady, dropping, refusing = cameras = [stack.enter_context(serving()) for _ in range(5)]
        silent = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        for each in (*steady, dropping):
            each.connections = [100_000 if each in steady else 30]
        urls = [f"http://127.0.0.1:{silent.getsockname()[1]}/", *(each.url for each in cameras)]
        options = "--preset", "flow", "--fps", 5, "--line", "10,10,90,90", "--interval", 1, "--out", tmp_path
        process = start("track", *urls, *options, "FFT.THREADS", 1, before=spy)
        stack.callback(process.kill)
        wait_until(lambda: dropping.sent == 30 and all(map(last_time, steady)), process)
        before = list(map(last_time, steady))
        wait_until(lambda: all(last_time(each) > time for each, time in zip(steady, before, strict=True)), process)
        dropping.connections = [100_000]
        wait_until(lambda: last_time(dropping) > 30 / 5, process)
        silent.close()
        process.send_signal(signal.SIGINT)
        finished = finish(process)
    assert finished.status == 1
    assert f"{dropping.server_port} is back" in finished.err
    assert "2 of 6 sources failed" in finished.err
    assert {path.stem for path in tmp_path.glob("*.txt")} == {
        f"127.0.0.1-{each.server_port}" for each in cameras if each is not refusing
    }
    opened = finished.out.splitlines()
    assert len(opened) == len(set(opened)) > 1
    assert_no_password(finished, tmp_path)


def test_an_end_stops_a_stream_and_one_hosts_channels_are_numbered(camera, tmp_path):
    camera.connections = [100_000] * 2
    finished = track(camera.url, tmp_path, f"{camera.url}&channel=2", "--fps", 100, "--end", 0.3)
    assert finished.status == 0, finished.err
    assert {path.name for path in tmp_path.glob("*.txt")} == {f"127.0.0.1-{camera.server_port}_{n}.txt" for n in (1, 2)}


def test_an_outage_passes_in_the_streams_time(camera):
    camera.connections = [20, 20]
    with closing(iter(Footage(*find_sources(camera.url, fps=100), patience=60))) as frames:
        image, seconds, _ = next(frame for frame in frames if frame.image.mean() > 2 * 19.5)
    assert seconds >= image.mean() / 2 / 100 + 0.45  # half a second passes before each new attempt


def test_a_stream_that_stays_away_fails_and_no_run_replaces_another(camera, tmp_path):
    for _ in range(2):
        camera.connections = [20]
        finished = track(camera.url, tmp_path, "--reconnect", 0, "--fps", 30)
        assert finished.status == 1
        assert "not back within 0 seconds" in finished.err
    assert len(list(tmp_path.glob("*.txt.partial"))) == 2
    assert_no_password(finished, tmp_path)


@pytest.mark.parametrize(
    ("name", "options"), [("clip.mp4", {"movflags": "faststart"}), ("clip.ts", {}), ("clip.mkv", {"live": "1"})]
)
def test_a_file_over_http_is_tracked_whole(camera, tmp_path, monkeypatch, name, options):
    camera.file = write_video(tmp_path / name, **options).read_bytes()
    detections = write_rows(tmp_path / "det.txt", detection_rows())
    monkeypatch.setenv("CAMERA", camera.url.replace("video", name))
    assert track("env:CAMERA", tmp_path / "out", "--detections", detections).status == 0
    assert_tracked(tmp_path / "out/clip.txt")


def test_a_protocol_that_ffmpeg_lacks_is_named(tmp_path, monkeypatch):
    def lack(*_, **__):
        raise av.error.ProtocolNotFoundError(0, "Protocol not found")

    monkeypatch.setattr(av, "open", lack)
    track("srt://127.0.0.1:9000", tmp_path).assert_refused("built without srt")


def test_errors_keep_the_password_too(camera, tmp_path):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        refused = f"rtsp://admin:{PASSWORD}@127.0.0.1:{unused.getsockname()[1]}/{PASSWORD}"
        for cause, *args in [
            ("401", camera.url.replace("admin", "guest")),
            ("refused", refused),
            ("starts with", camera.url.replace("http", "htp")),
            ("no such file", camera.url.removeprefix("http://")),
            ("no such file", "clip.mp4", camera.url),
            ("not a URL", "clip.mp4", "--detections", camera.url),
            ("unrecognised", "clip.mp4", f"--url={camera.url}"),
        ]:
            finished = flowfuse("track", *args, "--out", tmp_path)
            finished.assert_refused(cause)
            assert_no_password(finished, tmp_path)


def test_live_sources_refuse_what_needs_every_frame(camera, tmp_path):
    camera.connections = [30, 30]
    track(camera.url, tmp_path, "--offline").assert_refused("--offline")
    track(camera.url, tmp_path, "--detections", write_rows(tmp_path / "d.txt", detection_rows())).assert_refused("live")


def test_webcam_in_a_window_until_q(tmp_path, monkeypatch):
    video, capture, shown = write_video(tmp_path / "clip.mp4"), cv2.VideoCapture, []
    monkeypatch.setattr(cv2, "VideoCapture", lambda number: capture(str(video)) if number == 3 else capture())
    monkeypatch.setenv("DISPLAY", ":0")
    for name in ("namedWindow", "resizeWindow", "destroyAllWindows", "getWindowProperty"):
        monkeypatch.setattr(cv2, name, lambda *_: 1)
    monkeypatch.setattr(cv2, "imshow", lambda _, image: shown.append(image.shape))
    monkeypatch.setattr(cv2, "waitKey", lambda _: ord("q") if len(shown) == 2 else -1)
    assert track(3, tmp_path / "out", "--show").status == 0
    assert shown == [(HEIGHT, WIDTH, 3)] * 2
    assert (tmp_path / "out/camera3.txt").exists()
    track(4, tmp_path / "out").assert_refused("camera 4")
