"""The choice of backend, and the launchers with stand-ins for what needs a GPU."""

import subprocess
import sys
from contextlib import nullcontext
from types import SimpleNamespace
from unittest.mock import MagicMock

import numpy as np
import pytest
import torch

from flownet2_ops import backend, backends
from flownet2_ops.kernels import Kernels
from flownet2_ops.launchers import CupyLauncher


@pytest.fixture
def install(monkeypatch):
    """Sets what `import` finds of the extension and CuPy."""

    def set_modules(extension=None, cupy=None):
        monkeypatch.setitem(sys.modules, "flownet2_ops._C", extension)
        monkeypatch.setitem(sys.modules, "cupy", cupy)
        backends._cuda_implementation.cache_clear()

    yield set_modules
    backends._cuda_implementation.cache_clear()


def test_extension_comes_first_then_cupy(install):
    install(extension=MagicMock(), cupy=MagicMock())
    assert (backend("cuda:1"), backend("cpu")) == ("extension", "pytorch")
    install(cupy=MagicMock())
    assert backend("cuda") == "cupy"


def test_cuda_without_kernels_warns(install):
    install()
    with pytest.warns(UserWarning, match="Install CuPy"):
        assert backend("cuda") == "pytorch"


def test_a_cupy_that_cannot_compile_is_passed_over_with_its_reason(install):
    cupy = MagicMock()
    cupy.RawModule.return_value.get_function.side_effect = RuntimeError("Failed to find CUDA headers")
    install(cupy=cupy)
    with pytest.warns(UserWarning, match="cupy: Failed to find CUDA headers"):
        assert backend("cuda") == "pytorch"


@pytest.mark.parametrize("stream_protocol", [False, True])
def test_cupy_launches_on_the_current_stream(stream_protocol, install, monkeypatch, host_launcher):
    stream = SimpleNamespace(cuda_stream=7, **({"__cuda_stream__": None} if stream_protocol else {}))
    monkeypatch.setattr(torch.cuda, "device", nullcontext)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda: stream)
    cupy = MagicMock(int64=np.int64)
    wrap_stream = cupy.cuda.Stream.from_external if stream_protocol else cupy.cuda.ExternalStream

    def get_function(name):
        def kernel(grid, block, arguments):
            assert wrap_stream.return_value.__enter__.call_count > wrap_stream.return_value.__exit__.call_count
            host_launcher.launch(name, 0, *grid, *block, arguments)

        return kernel

    cupy.RawModule.return_value.get_function = get_function
    install(cupy=cupy)
    kernels = Kernels(CupyLauncher())
    for dtype in (torch.float32, torch.float16):
        assert kernels.channelnorm(torch.tensor([3, 4], dtype=dtype).view(1, 2, 1, 1)).item() == 5
    wrap_stream.assert_called_with(stream if stream_protocol else 7)
    cupy.RawModule.assert_called_once()
    assert "channel_norm_backward" in cupy.RawModule.call_args.kwargs["code"]


def test_package_stands_alone():
    script = "import sys, flownet2_ops; print({'detectron2', 'flowfuse', 'cupy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
