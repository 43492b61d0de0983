"""Against the real Ultralytics, with untrained models."""

import itertools
import pickle
import sys
import weakref
from functools import cache, partial

import cv2
import numpy as np
import pytest
import supervision as sv
import torch
from offline_ultralytics import ultralytics_offline, write_video
from scenes import Walker, World, assert_same

from flowfuse import Detections, FFTPredictor, InputError, replace_tracker
from flowfuse.interop import ultralytics_tracker

WORLD = World([Walker(20, speed=5), Walker(250, 140, -5)])
QUICK = {"imgsz": 96, "verbose": False}


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    with ultralytics_offline(tmp_path_factory.mktemp("settings")) as ultralytics:
        yield cache(lambda suffix="": ultralytics.YOLO(f"yolov8n{suffix}.yaml"))


def squares(*lefts):
    frame = np.zeros((240, 320, 3), np.uint8)
    for left in lefts:
        frame[100:140, left : left + 40] = 255
    return frame


@pytest.fixture
def track(build):
    """``model.track`` of a model that finds white squares, with the frame rate and time of each frame tracked."""
    from ultralytics.engine.results import Results
    from ultralytics.models.yolo.detect import DetectionPredictor

    class SquareFinder(DetectionPredictor):
        def inference(self, batch):
            return None

        def postprocess(self, _, batch, frames):
            return [
                Results(frame, path, {2: "box"}, find(frame)) for frame, path in zip(frames, self.batch[0], strict=True)
            ]

    def find(frame):
        stats = cv2.connectedComponentsWithStats(np.uint8(frame[..., 0] > 127))[2][1:]
        return torch.tensor([[x, y, x + w, y + h, 0.95, 2] for x, y, w, h, _ in stats.tolist()]).reshape(-1, 6)

    model = replace_tracker(build(), "flow")
    model.predictor = SquareFinder(overrides=QUICK, _callbacks=model.callbacks)
    model.predictor.model = type(
        "Nothing", (), {"format": "none", "stride": 32, "fp16": False, "warmup": lambda *_, im: 0}
    )()
    model.predictor.device = torch.device("cpu")
    yield lambda *arguments, **options: model.track(*arguments, **QUICK, **options)
    model.predictor = None


@pytest.fixture
def clocks(monkeypatch):
    """The predictor's frame rate and the timestamp, for each frame that is tracked."""
    seen, call = [], FFTPredictor.__call__
    monkeypatch.setattr(FFTPredictor, "__call__", lambda *a: seen.append((a[0].fps, round(a[3], 3))) or call(*a))
    return seen


def ids(results):
    return [each.boxes.id.int().tolist() for each in results]


def test_results_and_boxes_give_the_tracks_of_plain_rows(build):
    from ultralytics.engine.results import Results

    def run(convert):
        predictor, rows = FFTPredictor("flow"), (np.pad(WORLD.detections(n), ((0, 0), (0, 1))) for n in range(3))
        results = [Results(WORLD.picture(n), "", {0: "person"}, torch.tensor(each)) for n, each in enumerate(rows)]
        return [predictor(each.orig_img, convert(each)) for each in results]

    expected = run(lambda each: each.boxes.data.numpy())
    for convert in (lambda each: each, lambda each: [each], lambda each: each.boxes, lambda each: each.numpy()):
        assert_same(run(convert), expected)
    assert run(lambda each: each)[-1].to_supervision()["class_name"].tolist() == ["person", "person"]


@pytest.mark.parametrize("suffix", ["-seg", "-pose", "-obb"])
def test_a_models_masks_keypoints_and_angles_come_back(build, suffix):
    model, frame = build(suffix), WORLD.picture(0)
    for branch in model.model.model[-1].cv2:  # untrained, its boxes would be larger than the frame
        branch[-1].bias.data[1::16] = 20
    if suffix == "-seg":  # and its masks empty
        torch.nn.init.ones_(model.model.model[-1].proto.cv3.bn.bias)
        for branch in model.model.model[-1].cv4:
            torch.nn.init.ones_(branch[-1].bias)
    options = {"conf": 1e-6, "max_det": 4, "retina_masks": False, **QUICK}
    (found,) = model(frame, **options)
    (found.obb or found.boxes).data[:, -2].numpy()[:] = 0.95
    tracks = pickle.loads(pickle.dumps(FFTPredictor("flow")(frame, found)))[::-1]
    assert len(tracks) > 1
    out, expected = tracks.to_ultralytics(frame), found[tracks.detection_index.tolist()]
    ours, theirs = tracks.to_supervision(), sv.Detections.from_ultralytics(expected)
    if suffix == "-seg":
        assert torch.equal(out.masks.data, expected.masks.data) and out.masks.shape[1:] != frame.shape[:2]
        assert ((ours.mask & theirs.mask).sum((1, 2)) / (ours.mask | theirs.mask).sum((1, 2)) > 0.95).all()
    elif suffix == "-pose":
        assert torch.equal(out.keypoints.data, expected.keypoints.data)
        assert torch.equal(tracks.to_instances().pred_keypoints, expected.keypoints.data)
    else:
        np.testing.assert_allclose(out.obb.xywhr, expected.obb.xywhr, atol=1e-3)
        np.testing.assert_allclose(ours["xyxyxyxy"], theirs["xyxyxyxy"], atol=1e-3)
        np.testing.assert_allclose(Detections.convert(found.obb).boxes, found.obb.xyxy, atol=1e-3)
    assert (out.obb or out.boxes).id.tolist() == tracks.ids.tolist() and out.names == found.names
    assert (out.plot() != frame).any()

    def be_sure(runner):
        for each in runner.results:
            (each.obb or each.boxes).data[:, -2] = 0.95

    replace_tracker(model, "flow")
    results = model.track([frame, frame], stream=True, **options)
    model.callbacks["on_predict_postprocess_end"].insert(0, be_sure)
    first, _ = results
    # In a batch of two, the model's last digits may differ.
    alone = tracks[::-1].to_ultralytics(frame)
    np.testing.assert_allclose((first.obb or first.boxes).data, (alone.obb or alone.boxes).data, atol=0.01)
    for part in {"-seg": ["masks"], "-pose": ["keypoints"]}.get(suffix, []):
        np.testing.assert_allclose(getattr(first, part).data, getattr(alone, part).data, atol=0.01)
    model.callbacks["on_predict_postprocess_end"].remove(be_sure)
    (nothing,) = model.track(frame, persist=True, conf=0.99, **QUICK)
    assert len(nothing) == 0 and (nothing.plot() == frame).all()


def test_tracks_keep_neither_the_results_nor_their_frame(build):
    from ultralytics.engine.results import Results

    found = Results(squares(20), "", {0: "box"}, torch.tensor([[20, 100, 60, 140, 0.95, 0]]), torch.ones(1, 48, 64))
    predictor, alive = FFTPredictor("flow"), [weakref.ref(each) for each in (found, found.orig_img, found.masks.data)]
    tracks = predictor(found.orig_img, found)
    del found
    assert [each() for each in alive] == [None] * 3 and tracks.to_supervision().mask.all()


def test_what_cannot_be_tracked_is_refused(build):
    from ultralytics.engine.results import Results

    predictor, labelled = FFTPredictor("flow"), Results(squares(), "", {0: "cat"}, probs=torch.ones(1))
    for cause, attempt in {
        "no boxes": lambda: predictor(squares(), labelled),
        "2 frames": lambda: predictor(squares(), [labelled, labelled]),
        "its size": lambda: predictor(squares(), []).to_ultralytics(squares()[:99]),
        "classify model": lambda: replace_tracker(build("-cls")),
        "got str": lambda: replace_tracker("yolo26n.pt"),
        "fps": lambda: replace_tracker(build(), fps=0),
    }.items():
        with pytest.raises(InputError, match=cause):
            attempt()


def test_persist_carries_the_ids_from_call_to_call(track, monkeypatch):
    monkeypatch.setitem(sys.modules, "ultralytics.trackers", None)  # importing it would install a package
    track(squares(200))
    for step in range(1, 5):
        (result,) = track(squares(20 + step, 200 + step), persist=True)
    assert ids([result]) == [[1, 2]] and result.boxes.xyxy[:, 0].tolist() == pytest.approx([204, 24], abs=2)
    assert ids(track(squares(25))) == [[1]]


def test_plot_shows_the_ids_and_predict_has_none(track, build, monkeypatch):
    labels = []
    monkeypatch.setattr(
        "ultralytics.utils.plotting.Annotator.box_label", lambda _, box, label, **__: labels.append(label)
    )
    track(squares(20, 200))[0].plot(conf=False)
    assert sorted(labels) == ["id:1 box", "id:2 box"]
    assert build().predict(squares(20), **QUICK)[0].boxes.id is None


@pytest.mark.parametrize("batch", [1, 2])
def test_each_video_starts_afresh_at_its_own_rate(track, clocks, tmp_path, batch):
    write_video(tmp_path / "a.mp4", [squares(20 + n, 200 + n) for n in range(6)], fps=10)
    write_video(tmp_path / "b.mp4", [squares(206 + n) for n in range(4)], fps=20)
    assert ids(track(tmp_path, vid_stride=2, batch=batch)) == [[1, 2]] * 3 + [[1]] * 2
    assert clocks == [(5, 0), (5, 0.2), (5, 0.4), (10, 0), (10, 0.1)]
    assert ids(track(tmp_path / "a.mp4", persist=True))[-1] == [1, 2] and clocks[5] == (10, 0.2)


def test_a_given_frame_rate_serves_for_arrays(track, build, clocks):
    replace_tracker(build(), "flow", fps=4)
    assert ids(track([squares(20), squares(24)])) == [[1], [1]] and clocks == [(4, 0), (4, 0.25)]


def test_each_stream_has_its_own_tracks(track, clocks, tmp_path):
    first = write_video(tmp_path / "a.mp4", [squares(20 + n, 200 + n) for n in range(3)], fps=10)
    second = write_video(tmp_path / "b.mp4", [squares(110 + n) for n in range(3)], fps=20)
    (tmp_path / "both.streams").write_text(f"{first}\n{second}\n")
    assert ids(track(str(tmp_path / "both.streams"), stream_buffer=True)) == [[1, 2], [1]] * 3
    assert clocks[-2:] == [(10, 0.2), (20, 0.1)]


def test_the_frames_that_a_live_stream_drops_count_as_time(track, clocks, monkeypatch):
    from ultralytics.data.loaders import LoadStreams, SourceTypes

    class Camera(LoadStreams):
        def __init__(self):
            self.mode, self.buffer, self.vid_stride, self.bs, self.fps = "stream", False, 1, 1, [10]
            self.source_type, self.threads, self.caps = SourceTypes(stream=True), [], []

        def __next__(self):
            return ["camera"], [squares(20)], [""]

    monkeypatch.setattr(ultralytics_tracker, "monotonic", iter([7.0, 7.01, 7.32]).__next__)
    list(itertools.islice(track(Camera(), stream=True), 3))
    assert clocks == [(10, 0), (10, 0.1), (10, 0.4)]


def test_ultralytics_own_tracker_gives_way(track, build):
    def theirs(runner, persist):
        raise AssertionError("two trackers ran")

    theirs.__module__ = "ultralytics.trackers.track"
    build().add_callback("on_predict_start", partial(theirs, persist=True))
    with pytest.warns(UserWarning, match="tracker= is ignored"):
        assert ids(track(squares(20), tracker="bytetrack.yaml")) == [[1]]
