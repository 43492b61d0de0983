"""Chooses what runs the operators on a device."""

import warnings
from functools import cache
from typing import Any

import torch

from . import vectorised
from .kernels import Kernels
from .launchers import CupyLauncher, ExtensionLauncher


def backend(device: torch.device | str) -> str:
    """What runs the operators on `device`: "extension" or "cupy" (the CUDA kernels), or "pytorch"."""
    chosen = implementation(torch.device(device))
    return chosen.launcher.name if isinstance(chosen, Kernels) else "pytorch"


def implementation(device: torch.device) -> Any:
    """A `Kernels`, or the `vectorised` module, whose functions match its methods."""
    # ROCm calls its devices "cuda" too, but cannot run PTX.
    return _cuda_implementation() if device.type == "cuda" and torch.version.hip is None else vectorised


@cache
def _cuda_implementation() -> Any:
    reasons = []
    for launcher in (ExtensionLauncher, CupyLauncher):
        try:
            return Kernels(launcher())
        except Exception as error:  # CuPy's errors for an incomplete CUDA toolkit share no narrower base
            reasons.append(f"{launcher.name}: {error}")
    warnings.warn(
        f"flownet2_ops runs without its CUDA kernels ({'; '.join(reasons)}). Install CuPy with a CUDA toolkit, "
        "or build the extension with `pip install --no-build-isolation .`",
        stacklevel=2,
    )
    return vectorised
