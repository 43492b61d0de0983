"""The predictor's own detector: names, classes, tiles, key frames, and the docs' recipes."""

import hashlib
import re
import shlex
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from types import SimpleNamespace

import cv2
import exports
import numpy as np
import pytest
from footage import flowfuse, picture, read_rows, track, write_rows, write_video
from scenes import ROOT, Walker, World, assert_same, config

from flowfuse import Detections, FFTPredictor, InputError
from flowfuse.runtime.detectors import downloads
from flowfuse.runtime.detectors.function import FunctionDetector
from flowfuse.runtime.detectors.tiling import TiledDetector
from flowfuse.runtime.networks import OnnxNetwork

pytestmark = pytest.mark.filterwarnings("ignore")  # the exporter's, about tracing
FRAMES = [exports.red_box((100 + 2 * n, 60, 180 + 2 * n, 110)) for n in range(12)]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return exports.export(tmp_path_factory.mktemp("release") / "yolox_nano.onnx")


@pytest.fixture
def release(model, tmp_path, monkeypatch):
    """A server on loopback in place of the real release, an empty cache, and road.mp4 in the working folder."""
    requests = []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

    with HTTPServer(("127.0.0.1", 0), partial(Handler, directory=model.parent)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        monkeypatch.setattr(downloads, "RELEASE", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setitem(downloads.SHA256, "yolox-nano", hashlib.sha256(model.read_bytes()).hexdigest())
        monkeypatch.setenv("FLOWFUSE_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.chdir(tmp_path)
        write_video(tmp_path / "road.mp4", FRAMES, fps=25)
        yield SimpleNamespace(requests=requests, file=tmp_path / "cache" / model.name, server=server)
        server.shutdown()


def test_classes_alone_download_the_smallest_model_once(release):
    for _ in range(2):
        said = track("road.mp4", "out", "--classes", "car,truck").err
        assert "yolox-nano is used" in said and "(car: 1)" in said
    assert release.requests == ["/yolox_nano.onnx"]
    assert FFTPredictor("flow", classes=["person"]).detects_with_builtin


def test_a_download_with_another_hash_is_not_kept(release, monkeypatch):
    monkeypatch.setitem(downloads.SHA256, "yolox-nano", "0" * 64)
    with pytest.raises(InputError, match="another SHA-256"):
        downloads.fetch("yolox-nano")
    assert not list(release.file.parent.iterdir())


def test_offline_the_error_says_which_file_to_put_where(release, model):
    track("road.mp4", "out", "--detector", "yolox-s").assert_refused("404")
    release.server.shutdown()
    release.server.server_close()
    run = partial(track, "road.mp4", "out", "--detector", "yolox-nano")
    run().assert_refused(f"{downloads.RELEASE}/yolox_nano.onnx", str(release.file))
    release.file.write_bytes(model.read_bytes()[:-1])
    run().assert_refused("another SHA-256")
    release.file.write_bytes(model.read_bytes())
    assert "(car: 1)" in run().err


def test_the_docs_recipes_run(release, model, tmp_path):
    (tmp_path / "model.onnx").write_bytes(model.read_bytes())
    page = (ROOT / "docs" / "detectors.md").read_text()
    commands, examples = re.findall(r"^flowfuse (track .*)", page, re.M), re.findall(r"```python\n(.*?)```", page, re.S)
    assert commands and examples
    for command in commands:
        assert "found 1 object" in flowfuse(*shlex.split(command, comments=True), "FFT.THREADS", 1).err, command
    for code in examples:
        names = {"frames": FRAMES, "my_model": lambda frame: [[100, 60, 180, 110, 0.9]]}
        exec(code, names)
        assert len(names["tracks"]) == 1


def test_a_loaded_predictor_keeps_its_model_and_key_frames(model, tmp_path):
    predictor = FFTPredictor("flow", 25, detector=model, classes="vehicle=bus,car")
    for frame in FRAMES[:7]:
        predictor(frame)
    predictor.save(tmp_path / "state")
    loaded = FFTPredictor.load(tmp_path / "state")
    expected = list(map(predictor, FRAMES[7:]))
    assert_same(list(map(loaded, FRAMES[7:])), expected)
    assert loaded.class_names == {5: "vehicle"} and expected[-1].classes.tolist() == [5]
    with pytest.raises(InputError, match="function"):
        FFTPredictor("flow", detector=lambda frame: []).save(tmp_path / "state")


def key_frames(fps, speed=0, frames=None, **settings):
    world, asked = World([Walker(20, speed=speed)]), []

    def detector(frame):
        asked.append(number)
        return [] if frames else world.detections(number)

    predictor = FFTPredictor(config(**settings), fps, detector=detector)
    for number in range(len(frames) if frames else 16):
        predictor(frames[number] if frames else world.picture(number))
    return asked


def test_key_frames_follow_the_frame_rate_and_the_motion():
    assert key_frames(25) == [0, 5, 10, 15]
    assert key_frames(2, speed=1) == list(range(16))
    assert np.diff(key_frames(25, speed=9))[-2:].tolist() == [3, 3]
    assert key_frames(25, speed=9, DETECTOR__MAX_SHIFT=0.0) == [0, 5, 10, 15]
    assert key_frames(2, speed=9, DETECTOR__EVERY=7) == [0, 7, 14]


def test_the_detector_rests_while_the_picture_is_still_and_wakes_when_it_changes():
    world, rng = World([Walker(20, size=(4, 4), hidden=range(262))]), np.random.default_rng(0)
    frames = [cv2.add(world.picture(number), rng.integers(0, 8, (240, 320, 3), np.uint8)) for number in range(275)]
    runs = key_frames(25, frames=frames)
    assert runs[:4] == [0, 5, 10, 15] and np.diff(runs).max() == 25 and len(runs) < 25
    assert runs[-3:] == [262, 267, 272]
    assert key_frames(25, frames=frames, DETECTOR__INTERVAL=0) == list(range(275))


def test_a_cut_brings_a_key_frame_forward():
    view = cv2.resize(picture(0), (640, 240))
    cut = [view[:, :320]] * 2 + [255 - view[::-1, 320:]] * 14
    assert key_frames(25, frames=cut, DETECTOR__EVERY=10) == [0, 2, 12]


@pytest.mark.parametrize(
    ("refine", "name", "is_run"), [(False, "person", False), (True, "person", True), (True, "car", False)]
)
def test_the_backbone_runs_only_where_it_is_asked_for_and_knows_the_class(refine, name, is_run, monkeypatch):
    runs, encode = [], OnnxNetwork.encode
    monkeypatch.setattr(OnnxNetwork, "encode", lambda *given: runs.append(1) or encode(*given))
    found = Detections(np.array([[100.0, 60, 180, 110]]), np.array([0.9]), np.array([0]), {0: name})
    FFTPredictor(config(DETECTOR__REFINE=refine, FUSE__SHORT_SIDE=96), detector=lambda frame: found)(FRAMES[0])
    assert bool(runs) == is_run


def test_tiles_find_small_objects_and_give_each_once():
    def blobs(image):
        """Like a network, it sees nothing that is small in its input."""
        stats = cv2.connectedComponentsWithStats(image[..., 0])[2][1:]
        return [(x, y, x + w, y + h, 0.9) for x, y, w, h, _ in stats if max(w, h) > max(image.shape) / 25]

    truth = [(5, 5, 17, 17), (140, 20, 152, 32), (194, 100, 206, 112), (100, 130, 420, 260), (488, 288, 500, 300)]
    image = np.zeros((300, 500, 3), np.uint8)
    for x1, y1, x2, y2 in truth:
        image[y1:y2, x1:x2] = 255
    assert len(blobs(image)) == 1
    assert sorted(map(tuple, TiledDetector(FunctionDetector(blobs), 200)(image).boxes)) == sorted(truth)


def test_a_group_is_one_class_with_one_box_to_an_object(tmp_path):
    boxes = [
        (20, 20, 60, 40, 0.9, "car"),
        (25, 22, 60, 40, 0.8, "truck"),
        (150, 20, 60, 40, 0.9, "bus"),
        (20, 90, 20, 40, 0.9, "dog"),
    ]
    rows = [(frame, *box) for frame in range(1, 9) for box in boxes]
    path = write_rows(tmp_path / "boxes.csv", rows, header="frame,x,y,w,h,score,class\n")
    assert "found 2 objects (vehicle: 2)" in track(path, tmp_path / "out", "--classes", "vehicle=car,bus,truck").err
    assert "(big: 2, dog: 1)" in track(path, tmp_path / "out", "--classes", "big=bus,truck", "dog").err
    assert len(read_rows(tmp_path / "out/boxes.txt")) > 8

    corners = np.array([(x, y, x + w, y + h, score) for x, y, w, h, score, _ in boxes])
    found = Detections(corners[:, :4], corners[:, 4], np.arange(4), dict(enumerate(box[5] for box in boxes)))
    predictor = FFTPredictor("flow", detector=lambda frame: found, classes=["Vehicle=car,bus,truck"])
    assert predictor._detector()(FRAMES[0]).boxes[:, 0].tolist() == [20, 150]
    assert predictor.class_names == {0: "Vehicle"}


@pytest.mark.parametrize(
    ("answer", "classes", "cause"),
    [
        (None, None, "returned None"),
        ([[0.1, 0.1, 0.5, 0.5, 0.9]], None, "fractions"),
        ([[10, 10, 50, 50, 0.9]], [0], "no class"),
        ([[10, 10, 50, 50, 0.9, 2]], "car", "as numbers"),
    ],
)
def test_a_functions_mistakes_are_named(answer, classes, cause):
    with pytest.raises(InputError, match=cause):
        FFTPredictor("flow", detector=lambda frame: answer, classes=classes)(FRAMES[0])


def test_classes_are_not_silently_passed_over_for_supplied_detections(model):
    with pytest.raises(InputError, match="own detector"):
        FFTPredictor("flow", detector=model, classes="car")(FRAMES[0], [[10, 10, 50, 50, 0.9]])


def test_a_functions_masks_come_back_on_the_tracks():
    import supervision

    mask = (FRAMES[0][..., 2] > 200)[None]
    found = supervision.Detections(np.array([[100.0, 60, 180, 110]]), mask, np.array([0.95]))
    predictor = FFTPredictor("flow", fps=2, detector=lambda frame: found)
    tracks = [predictor(FRAMES[0]) for _ in range(3)][-1]
    np.testing.assert_array_equal(tracks.to_supervision().mask, mask)
