from pathlib import Path

import pytest

from flowfuse.commands import workers
from flowfuse.config import load_config
from flowfuse.io.sources import Source

CHECKPOINT = "FFT.FUSE.WEIGHTS flowfuse://fuse_tracker.safetensors"


@pytest.mark.parametrize(
    ("settings", "gpu_for", "has_hub_detector", "expected"),
    [
        ("", None, False, 3),
        ("FFT.THREADS 2", None, False, 2),
        ("FFT.FLOW.ESTIMATOR LK", None, False, 3),
        ("FFT.FLOW.ESTIMATOR RAFT FFT.DEVICE cpu", None, False, 1),
        ("FFT.DEVICE cuda:1", None, False, 1),
        ("", "onnx", False, 1),
        ("FFT.DEVICE cpu", "onnx", False, 3),
        ("FFT.FUSE.RULE none", "onnx", False, 3),
        ("", "torch", False, 3),
        ("", "torch", True, 1),
        (CHECKPOINT, "torch", False, 1),
        (CHECKPOINT, None, True, 3),
    ],
)
def test_a_gpu_or_a_learned_flow_means_one_worker(monkeypatch, settings, gpu_for, has_hub_detector, expected):
    monkeypatch.setattr(workers, "distributions", lambda name: [name] * (gpu_for == "onnx"))
    monkeypatch.setattr("torch.cuda.is_available", lambda: gpu_for == "torch")
    cfg = load_config(options=["FFT.THREADS", "8", *settings.split()])
    sources = [Source(name, Path(name), Path("det.txt")) for name in "abc"]
    assert workers.worker_count(cfg.FFT, sources, has_hub_detector) == expected
