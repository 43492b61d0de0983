from pathlib import Path

import pytest

from flowfuse.commands import workers
from flowfuse.config import load_config
from flowfuse.io.sources import Source

CHECKPOINT = "FFT.FUSE.WEIGHTS flowfuse://fuse_tracker.safetensors"


@pytest.mark.parametrize(
    ("settings", "gpu_for", "detector", "expected"),
    [
        ("", None, "", 3),
        ("FFT.THREADS 2", None, "", 2),
        ("FFT.FLOW.ESTIMATOR LK", None, "", 3),
        ("FFT.FLOW.ESTIMATOR RAFT FFT.DEVICE cpu", None, "", 1),
        ("FFT.DEVICE cuda:1", None, "", 1),
        ("", "onnx", "", 1),
        ("FFT.DEVICE cpu", "onnx", "", 3),
        ("FFT.FUSE.RULE none", "onnx", "", 3),
        ("FFT.FUSE.RULE none", "onnx", "yolox-s", 1),
        ("", "torch", "yolox-s", 3),
        ("", "torch", "", 3),
        ("", "torch", "a/b", 1),
        (CHECKPOINT, "torch", "", 1),
        (CHECKPOINT, None, "a/b", 3),
    ],
)
def test_a_gpu_or_a_learned_flow_means_one_worker(monkeypatch, settings, gpu_for, detector, expected):
    monkeypatch.setattr(workers, "distributions", lambda name: [name] * (gpu_for == "onnx"))
    monkeypatch.setattr("torch.cuda.is_available", lambda: gpu_for == "torch")
    cfg = load_config(options=["FFT.THREADS", "8", "FFT.DETECTOR.MODEL", detector, *settings.split()])
    sources = [Source(name, Path(name), None if detector else Path("det.txt")) for name in "abc"]
    assert workers.worker_count(cfg.FFT, sources) == expected
