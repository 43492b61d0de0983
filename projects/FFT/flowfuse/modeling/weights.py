"""Weight files, read without running any code from them."""

import codecs
import json
import pickle
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.torch
import torch

from ..config import WEIGHTS_FORMAT, resolve_path
from ..errors import InputError
from ..runtime.networks import state_license
from .pruning import fit_widths

_reconstruct, _scalar, _from_buffer = (
    np.zeros(1).__reduce__()[0],
    np.float64().__reduce__()[0],
    np.zeros(1).__reduce_ex__(5)[0],
)
# All that the model zoo's pickles need: NumPy arrays, under NumPy 1's names and NumPy 2's.
_ARRAY_BUILDERS: dict[tuple[str, str], Any] = {
    **{(f"numpy.{core}.multiarray", "_reconstruct"): _reconstruct for core in ("core", "_core")},
    **{(f"numpy.{core}.multiarray", "scalar"): _scalar for core in ("core", "_core")},
    **{(f"numpy.{core}.numeric", "_frombuffer"): _from_buffer for core in ("core", "_core")},
    ("numpy", "ndarray"): np.ndarray,
    ("numpy", "dtype"): np.dtype,
    ("collections", "OrderedDict"): OrderedDict,
    ("_codecs", "encode"): codecs.encode,
}


class _ArrayUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) not in _ARRAY_BUILDERS:
            raise pickle.UnpicklingError(f"it would run {module}.{name}")
        return _ARRAY_BUILDERS[module, name]


def read_checkpoint(location: str | Path) -> dict[str, Any]:
    """A .safetensors, .pth or Detectron2 .pkl file, with its weights under ``model``.

    Ours also have ``config``, the YAML that builds the network, and may have ``license``, an SPDX name.
    """
    path = resolve_path(location)
    if not path.is_file():
        raise InputError(f"{location}: no such weights file")
    if path.suffix not in (".safetensors", ".pkl") and torch.__version__ < "2.6":
        raise InputError(f"{location}: only PyTorch 2.6 and later can load it safely, and this is {torch.__version__}")
    try:
        checkpoint = _read(path)
    except Exception as error:  # each reader has many of its own for a damaged file
        cause = "it holds code, or is damaged" if isinstance(error, pickle.UnpicklingError) else str(error)[:120]
        raise InputError(f"{location}: not a readable weights file: {' '.join(cause.split())}") from None
    if checkpoint.get("format_version", WEIGHTS_FORMAT) != WEIGHTS_FORMAT:
        raise InputError(f"{location}: written by a newer flowfuse; upgrade to read it")
    state_license(str(checkpoint.get("license", "")))
    return checkpoint


def _read(path: Path) -> dict[str, Any]:
    if path.suffix == ".safetensors":
        with safetensors.safe_open(path, "pt") as file:
            return {
                "license": _exported_license(path),
                **(file.metadata() or {}),
                "model": safetensors.torch.load_file(path),
            }
    if path.suffix == ".pkl":
        with path.open("rb") as stream:
            data = _ArrayUnpickler(stream, encoding="latin1").load()
        if "model" not in data or "__author__" not in data:  # ImageNet backbones are in Caffe2's format
            blobs = {name: blob for name, blob in data.get("blobs", data).items() if not name.endswith("_momentum")}
            data = {"model": blobs, "__author__": "Caffe2", "matching_heuristics": True}
        return {**data, "model": {name: torch.tensor(np.array(blob)) for name, blob in data["model"].items()}}
    numpy_scalars = [
        (_scalar, "numpy.core.multiarray.scalar"),
        _scalar,
        np.dtype,
        np.dtypes.Float64DType,
        np.dtypes.Float32DType,
    ]
    with torch.serialization.safe_globals(numpy_scalars):  # type: ignore[arg-type]
        data = torch.load(path, map_location="cpu", weights_only=True)
    return data if "model" in data else {"model": data.get("state_dict", data)}


def _exported_license(path: Path) -> str:
    """The licence in the folder that was exported beside a .safetensors file. The file's own header overrides it."""
    description = path.with_suffix("") / "network.json"
    return json.loads(description.read_bytes()).get("license", "") if description.is_file() else ""


def save_weights(model: torch.nn.Module, config: str, path: Path, license: str = "") -> None:
    """Write safetensors: kernels in fp16, and the small, wide-ranging vectors as they are."""
    tensors = {name: (t.half() if t.ndim > 1 else t).cpu().contiguous() for name, t in model.state_dict().items()}
    safetensors.torch.save_file(tensors, path, {"config": config, "license": license, "format_version": WEIGHTS_FORMAT})


def load_weights(model: torch.nn.Module, weights: dict[str, torch.Tensor], origin: str | Path) -> None:
    """Load strictly: no layer may be left untrained."""
    # Older Detectron2 saved these constants, which now come from the config.
    weights = {name: t for name, t in weights.items() if "cell_anchors" not in name and not name.startswith("pixel_")}
    fit_widths(model, weights)
    try:
        model.load_state_dict(weights, strict=True)
    except RuntimeError as error:
        cause = " ".join(str(error).split()[5:])[:200]
        raise InputError(f"{origin}: these weights don't fit {type(model).__name__}: {cause}") from None
