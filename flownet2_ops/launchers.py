"""Two ways to start a kernel of csrc/ on PyTorch's current stream. Either raises at once if it can't work."""

import re
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

import torch

SOURCES = Path(__file__).parent / "csrc"
NVRTC_OPTIONS = ("--std=c++17",)


class Launcher(Protocol):
    name: str

    def launch(self, kernel: str, device: int, blocks: int, threads: int, arguments: list[int]) -> None:
        """`arguments` are addresses and sizes alike, each passed as 64 bits."""


class ExtensionLauncher:
    """Runs what setup.py had nvcc compile."""

    name = "extension"

    def __init__(self) -> None:
        self.launch = import_module("flownet2_ops._C").launch


class CupyLauncher:
    """Has CuPy compile each .cu file with NVRTC when it is first needed. CuPy caches the result on disk."""

    name = "cupy"

    def __init__(self) -> None:
        self._cupy = import_module("cupy")
        self._modules: dict[str, Any] = {}
        self._kernels: dict[str, Any] = {}
        self._compiled("channelnorm_forward_float32")  # CuPy imports without NVRTC or CUDA's headers, and fails here

    def launch(self, kernel: str, device: int, blocks: int, threads: int, arguments: list[int]) -> None:
        cupy = self._cupy
        with torch.cuda.device(device):
            # Autograd's threads may have no current context yet, and CuPy launches through the driver.
            cupy.cuda.runtime.setDevice(device)
            with self._current_stream():
                self._compiled(kernel)((blocks,), (threads,), tuple(map(cupy.int64, arguments)))

    def _current_stream(self) -> Any:
        cuda, stream = self._cupy.cuda, torch.cuda.current_stream()
        # CuPy 14 deprecates ExternalStream for the stream protocol, which older versions of either library lack.
        if hasattr(cuda.Stream, "from_external") and hasattr(stream, "__cuda_stream__"):
            return cuda.Stream.from_external(stream)
        return cuda.ExternalStream(stream.cuda_stream)

    def _compiled(self, kernel: str) -> Any:
        if kernel not in self._kernels:
            operator = kernel.partition("_")[0]
            if operator not in self._modules:
                source = standalone_source(f"{operator}.cu")
                self._modules[operator] = self._cupy.RawModule(code=source, options=NVRTC_OPTIONS)
            self._kernels[kernel] = self._modules[operator].get_function(kernel)
        return self._kernels[kernel]


def standalone_source(file_name: str) -> str:
    """A file of csrc/ with its device headers pasted in, so that CuPy's cache notices a change to any of them."""
    source = (SOURCES / file_name).read_text()
    return re.sub(r'^#include "(\w+\.cuh)"$', lambda line: standalone_source(line[1]), source, flags=re.MULTILINE)
