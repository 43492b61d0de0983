"""Each family's export is fed and read as its makers do."""

import os
from concurrent.futures import ThreadPoolExecutor

import cv2
import exports
import numpy as np
import pytest
import torch
from footage import picture

from flowfuse import InputError, boxes
from flowfuse.runtime.detectors.onnx_file import OnnxDetector

pytestmark = pytest.mark.filterwarnings("ignore")  # the exporter's, about tracing


@pytest.mark.parametrize(
    ("family", "options", "name"),
    [
        ("yolox", {}, "car"),
        ("yolox", {"classes": 3, "batch": 2, "dtype": torch.float16}, "2"),
        ("yolox-decoded", {}, "car"),
        ("v5", {}, "car"),
        ("rt-detr", {}, "car"),
        ("rf-detr", {"classes": 91}, "bicycle"),  # COCO's own ids count from 1
    ],
)
def test_a_family_finds_the_box_in_the_frames_pixels(family, options, name, tmp_path):
    detector = OnnxDetector(exports.export(tmp_path / "model.onnx", family, **options))
    for box, size in [((120, 60, 200, 110), (320, 140)), ((30, 100, 90, 180), (120, 200))]:
        found = detector(exports.red_box(box, size))
        np.testing.assert_allclose(found.boxes, [box], atol=3.5)
        assert found.class_names[found.classes[0]] == name
    assert not len(detector(exports.red_box()[..., ::-1].copy()))


def awaken(network, images):
    """An untrained network ignores its input until its batch norms have seen some."""
    for layer in network.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
            layer.weight.data.fill_(0.3)  # or the layers would amplify rounding errors
    with torch.no_grad():
        network.train()(images)
    network.eval()


def assert_same_boxes(found, theirs, scores, classes):
    assert len(found) == len(theirs) > 0
    distances = abs(
        np.column_stack([found.boxes, 1000 * found.scores, 10 * found.classes])[:, None]
        - np.column_stack([theirs, 1000 * scores, 10 * classes])
    )
    assert distances.max(axis=2).min(axis=0).max() < 0.5


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("yolov5n", {}),
        ("yolov8n-seg", {"dynamic": True}),
        ("yolo11n-pose", {}),
        ("yolov10n", {"nms": False}),
        ("yolo26n", {"nms": False}),
    ],
)
def test_ultralytics_exports_give_what_its_own_inference_does(name, options, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for key, value in {"YOLO_OFFLINE": "true", "YOLO_CONFIG_DIR": str(tmp_path), "YOLO_AUTOINSTALL": "false"}.items():
        monkeypatch.setenv(key, value)
    monkeypatch.setenv("OMP_NUM_THREADS", os.environ.get("OMP_NUM_THREADS", "1"))  # its import would set this for good
    threads = cv2.getNumThreads()
    from ultralytics import YOLO

    cv2.setNumThreads(threads)
    torch.manual_seed(0)
    model = YOLO(f"{name}.yaml")
    for layer in model.model.model[-1].modules():
        if isinstance(layer, torch.nn.Conv2d) and layer.bias is not None:
            layer.bias.data.zero_()
    awaken(model.model, torch.rand(4, 3, 64, 64))
    path = tmp_path / model.export(format="onnx", imgsz=64, simplify=False, **options)

    image = cv2.resize(picture(0), (160, 100))
    (theirs,) = YOLO(path)(image, conf=0.1, imgsz=64, rect=False, verbose=False)
    detector = OnnxDetector(path)
    found = detector(image)
    found = found[(boxes.sizes(found.boxes) > 0).all(axis=1)]
    rows = theirs.boxes.data.numpy()
    rows = rows[(boxes.sizes(rows[:, :4]) > 0).all(axis=1)]
    assert_same_boxes(found, rows[:, :4], rows[:, 4], rows[:, 5])
    assert detector.class_names == theirs.names
    assert not np.array_equal(detector(image[..., ::-1].copy()).scores[:5], found.scores[:5])


def test_an_export_from_transformers_gives_what_its_own_inference_does(tmp_path):
    import transformers

    torch.manual_seed(0)
    backbone = transformers.RTDetrResNetConfig(
        embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=[2, 3, 4]
    )
    sizes = {"encoder_in_channels": [8] * 3, "encoder_hidden_dim": 32, "d_model": 32, "decoder_in_channels": [32] * 3}
    config = transformers.RTDetrConfig(
        backbone_config=backbone, decoder_layers=1, num_queries=6, id2label={0: "ant"}, initializer_range=0.2, **sizes
    )
    model = transformers.RTDetrForObjectDetection(config)
    awaken(model, torch.rand(4, 3, 64, 64))

    class Heads(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self, pixels):
            outputs = self.model(pixels)
            return outputs.logits, outputs.pred_boxes

    path = exports.save(
        Heads(), {"pixel_values": torch.rand(1, 3, 64, 64)}, ["logits", "pred_boxes"], tmp_path / "m.onnx"
    )
    with pytest.raises(InputError, match=r"config\.json"):
        OnnxDetector(path)
    config.save_pretrained(tmp_path)

    image, processor = picture(0), transformers.RTDetrImageProcessorPil(size={"height": 64, "width": 64})
    with torch.no_grad():
        outputs = model(**processor(images=image[..., ::-1].copy(), return_tensors="pt"))
    (theirs,) = processor.post_process_object_detection(outputs, 0, [image.shape[:2]])
    found = OnnxDetector(path, floor=0)(image)
    assert_same_boxes(
        found, boxes.clip(theirs["boxes"].numpy(), *image.shape[1::-1]), theirs["scores"], theirs["labels"]
    )
    assert found.class_names == {0: "ant"}


def test_what_is_no_known_detector_is_refused_with_its_shapes(tmp_path):
    path = exports.save(torch.nn.Flatten(), {"x": torch.zeros(1, 3, 8, 8)}, ["y"], tmp_path / "classifier.onnx")
    with pytest.raises(InputError, match=r"takes x \[1, 3, 8, 8\] and gives y \[1, 192\]"):
        OnnxDetector(path)
    path.write_text("<html>")
    with pytest.raises(InputError, match="not a model"):
        OnnxDetector(path)


def test_a_file_names_the_classes(tmp_path):
    path, names = exports.export(tmp_path / "model.onnx", classes=3), tmp_path / "names.txt"
    names.write_text("ant\nbee\nred box\n")
    assert OnnxDetector(path, names=names).class_names == {0: "ant", 1: "bee", 2: "red box"}
    names.write_text("ant\n")
    with pytest.raises(InputError, match="1 names, but the model has 3"):
        OnnxDetector(path, names=names)


def test_threads_share_one_session_until_the_file_changes(tmp_path):
    path = exports.export(tmp_path / "model.onnx")
    lefts = range(20, 180, 20)
    with ThreadPoolExecutor(4) as pool:
        detectors = list(pool.map(lambda _: OnnxDetector(path), lefts))
        found = pool.map(lambda detector, x: detector(exports.red_box((x, 60, x + 80, 110))), detectors, lefts)
        np.testing.assert_allclose([each.boxes[0, 0] for each in found], lefts, atol=3.5)
    assert len({id(each._model._session) for each in detectors}) == 1
    assert len(OnnxDetector(exports.export(path, classes=5)).class_names) == 5
