"""``FFT.DEVICE cuda`` runs on a GPU, or not at all."""

import onnxruntime
import pytest
import torch

from flowfuse import InputError
from flowfuse.runtime.detectors.hub import HubDetector
from flowfuse.runtime.networks import open_network

pytestmark = pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without a GPU")


def test_a_provider_that_is_listed_but_does_not_load_is_refused(monkeypatch):
    listed = ["CUDAExecutionProvider", "CPUExecutionProvider"]
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: listed)
    with pytest.warns(UserWarning, match="CUDAExecutionProvider"):  # ONNX Runtime's own, as it moves to the CPU
        with pytest.raises(InputError, match=r"^FFT.DEVICE is cuda, but ONNX Runtime could not start CUDA"):
            open_network("FuseTracker", "flowfuse://fuse_tracker", "cuda", 1)
        assert open_network("FuseTracker", "flowfuse://fuse_tracker", "auto", 1).info["classes"] == ["person"]


def test_pytorch_refuses_a_gpu_that_is_not_there(tmp_path):
    with pytest.raises(InputError, match="PyTorch finds no GPU"):
        open_network("FuseTracker", "flowfuse://fuse_tracker.safetensors", "cuda", 1)
    with pytest.raises(InputError, match="PyTorch finds no GPU"):
        HubDetector(str(tmp_path), device="cuda")
