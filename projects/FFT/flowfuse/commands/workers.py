"""How many processes may track at once."""

from collections.abc import Sequence
from importlib.metadata import distributions

from fvcore.common.config import CfgNode

from ..config import resolve_path
from ..io.sources import Source
from ..runtime.detectors.choice import kind_of
from ..runtime.flow import DIS_NAMES
from ..runtime.threads import thread_count


def worker_count(settings: CfgNode, sources: Sequence[Source]) -> int:
    """One for each thread and source; but just one with a GPU or a learned flow, which each would load for itself."""
    count = min(thread_count(settings.THREADS), len(sources))
    if count < 2 or settings.FLOW.ESTIMATOR not in (*DIS_NAMES, "LK", "none") or settings.DEVICE.startswith("cuda"):
        return 1
    if settings.DEVICE == "cpu":
        return count
    kind = None if all(source.detections for source in sources) else kind_of(settings.DETECTOR.MODEL)
    refines, is_exported = (
        kind == "builtin" or settings.FUSE.RULE != "none",
        resolve_path(settings.FUSE.WEIGHTS).is_dir(),
    )
    on_onnx_gpu = (kind == "onnx" or (refines and is_exported)) and any(distributions(name="onnxruntime-gpu"))
    on_torch_gpu = (kind == "hub" or (refines and not is_exported)) and _torch_has_gpu()
    return 1 if on_onnx_gpu or on_torch_gpu else count


def _torch_has_gpu() -> bool:
    try:
        import torch
    except ImportError:  # the run itself says what to install
        return False
    return torch.cuda.is_available()
