"""A trained network behind one interface: an exported folder runs on ONNX Runtime, a checkpoint on PyTorch."""

import json
import logging
import os
import threading
from functools import cache
from pathlib import Path
from typing import Any, Protocol
from weakref import WeakValueDictionary

import numpy as np

from ..config import PRESETS_DIR, WEIGHTS_FORMAT, resolve_path
from ..errors import DETECTRON2, InputError, needs

logger = logging.getLogger("flowfuse")

_CUDA = "CUDAExecutionProvider"
_SOURCES = {
    "FuseTracker": "FFT.FUSE.WEIGHTS to a checkpoint from train_net.py (configs/paper/), or to a Faster R-CNN R101-FPN "
    "from https://github.com/facebookresearch/detectron2/blob/main/MODEL_ZOO.md",
    "FlowTracker": "FFT.FLOW.WEIGHTS to a checkpoint from train_net.py (configs/paper/), or to flowfuse://flow_tracker",
    "Associator": "FFT.MATCH.WEIGHTS to a checkpoint from train_net.py, or to flowfuse://associator",
}
_GRAPHS = {
    "FuseTracker": ("encode", "propose", "refine"),
    "FlowTracker": ("move",),
    "Associator": ("weigh", "predict", "match", "correct"),
}
_sessions: WeakValueDictionary[tuple, Any] = WeakValueDictionary()
_opening = threading.Lock()


class Network(Protocol):
    info: dict[str, Any]

    def run(self, graph: str, *inputs: Any) -> list[np.ndarray]: ...

    def encode(self, image: np.ndarray) -> list[Any]:
        """FuseTracker's feature maps, kept on the network's device for ``run``."""


@cache
def state_license(name: str) -> None:
    """Say, once in a process, that weights under this SPDX licence are in use. Only a restriction is a warning."""
    if "-NC" in name:
        logger.warning("The trained weights are under %s: for non-commercial use only", name)
    elif name:
        logger.info("The trained weights are under %s", name)


def open_session(path: Path, device: str, threads: int) -> Any:
    """An ONNX Runtime session on ``device``, a value of ``FFT.DEVICE``.

    All who hold one for the same file and settings share it, and may run it from several threads at once.
    """
    status = path.stat()
    key = path.resolve(), status.st_mtime_ns, status.st_size, device, threads
    with _opening:
        session = _sessions[key] = _sessions.get(key) or start_session(path, device, threads)
    return session


def start_session(model: Path | bytes, device: str, threads: int) -> Any:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # recent releases report to Microsoft from their import on
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, threads
    options.add_session_config_entry("session.force_spinning_stop", "1")  # leave the cores to OpenCV between runs
    options.add_session_config_entry("session.intra_op.spin_duration_us", "30")  # and to the decoder within one
    has_cuda = _CUDA in onnxruntime.get_available_providers()
    if device.startswith("cuda") and not has_cuda:
        raise InputError(f"FFT.DEVICE {device} needs onnxruntime-gpu in place of onnxruntime")
    cuda = [(_CUDA, {"device_id": int(device.partition(":")[2] or 0)})] if has_cuda and device != "cpu" else []
    session = onnxruntime.InferenceSession(model, options, [*cuda, "CPUExecutionProvider"])
    if device.startswith("cuda"):
        # ONNX Runtime lists the providers that it was built with, and moves to the CPU if one fails, now or in a run.
        if _CUDA not in session.get_providers():
            raise InputError(
                f"FFT.DEVICE is {device}, but ONNX Runtime could not start CUDA: that GPU is missing, "
                "or the CUDA and cuDNN libraries that this onnxruntime-gpu was built for"
            )
        session.disable_fallback()
    return session


def read_info(folder: Path) -> dict[str, Any]:
    """What an exported folder says of its network."""
    return json.loads((folder / "network.json").read_text(encoding="utf-8"))


class OnnxNetwork:
    def __init__(self, folder: Path, device: str, threads: int) -> None:
        try:
            self.info = read_info(folder)
            if self.info["format_version"] != WEIGHTS_FORMAT:
                raise ValueError("it was written by a newer flowfuse; upgrade to read it")
            graphs = _GRAPHS[self.info["kind"]]
            threads = threads if self.info["kind"] == "FuseTracker" else 1  # the others are too small to gain from more
            self._sessions = {graph: open_session(folder / f"{graph}.onnx", device, threads) for graph in graphs}
            if folder.parent != PRESETS_DIR:  # the package's own licence needs no mention
                state_license(self.info.get("license", ""))
        except InputError:
            raise
        except Exception as error:  # ONNX Runtime's errors have no narrower base
            raise InputError(f"{folder}: not a network from tools/export.py: {str(error)[:200]}") from None
        self._inputs = {name: [each.name for each in session.get_inputs()] for name, session in self._sessions.items()}

    def run(self, graph: str, *inputs: Any) -> list[np.ndarray]:
        # Export drops the coarsest maps from a graph that doesn't read them.
        return self._sessions[graph].run(None, dict(zip(self._inputs[graph], inputs, strict=False)))

    def encode(self, image: np.ndarray) -> list[Any]:
        return self.run("encode", image)


def open_network(kind: str, weights: str, device: str, threads: int, architecture: str = "") -> Network:
    if not weights:
        raise InputError(f"{kind} has no weights: set {_SOURCES[kind]}")
    path = resolve_path(weights)
    if not path.exists():
        raise InputError(f"{weights}: no such weights file or exported folder")
    network: Network
    if path.is_dir():
        network = OnnxNetwork(path, device, threads)
    else:
        with needs(f"Running {weights}", f"{DETECTRON2}, or use the folder that tools/export.py makes of it"):
            from .torch_network import TorchNetwork

        network = TorchNetwork.load(weights, architecture, device, threads)
    if network.info["kind"] != kind:
        raise InputError(f"{weights}: holds a {network.info['kind']}, where a {kind} belongs")
    return network
