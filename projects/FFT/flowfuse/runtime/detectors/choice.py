"""The detector that ``FFT.DETECTOR`` describes."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

import numpy as np
from fvcore.common.config import CfgNode

from ...class_groups import ClassGroups
from ...config import resolve_path
from ...errors import InputError
from ..threads import thread_count
from . import downloads
from .function import FunctionDetector
from .hub import HubDetector
from .names import COCO
from .onnx_file import OnnxDetector
from .protocol import Detector
from .selection import SelectedDetector
from .tiling import TiledDetector

logger = logging.getLogger(__name__)

BUILTIN = "builtin"


def kind_of(model: str) -> Literal["builtin", "onnx", "hub"]:
    if model in ("", BUILTIN):
        return "builtin"
    return "onnx" if model in downloads.SHA256 or model.lower().endswith(".onnx") else "hub"


def default_model(classes: str, builtin_names: list[str]) -> str:
    """The built-in detector needs no download, so it is taken wherever it knows the ``classes``."""
    if not ClassGroups(classes).missing(dict(enumerate(builtin_names))):
        return BUILTIN
    logger.info("the built-in detector knows only %s, so %s is used", ", ".join(builtin_names), downloads.SMALLEST)
    return downloads.SMALLEST


def build_detector(settings: CfgNode, given: Callable[[np.ndarray], Any] | None = None) -> Detector:
    """``settings`` is the ``FFT`` node. ``given`` replaces its model."""
    options = settings.DETECTOR
    groups = ClassGroups(options.CLASSES)
    detector = FunctionDetector(given) if given is not None else _open_model(settings, groups)
    if detector.class_names:
        groups.check(
            detector.class_names,
            "the built-in detector" if options.MODEL == BUILTIN else options.MODEL or "the detector",
        )
    if options.TILE:
        detector = TiledDetector(detector, options.TILE)
    return SelectedDetector(detector, groups) if groups.labels else detector


def _open_model(settings: CfgNode, groups: ClassGroups) -> Detector:
    options, threads = settings.DETECTOR, thread_count(settings.THREADS)
    model, floor = options.MODEL, options.MIN_SCORE or (None if options.DEFAULT_FLOOR else 0.0)
    path = resolve_path(model)
    if kind_of(model) == "hub":
        _refuse_mistakes(model, path)
        return HubDetector(model, settings.DEVICE, threads, floor)
    if model in downloads.SHA256:
        if not options.NAMES:
            groups.check(COCO, model)  # before the download
        path = downloads.fetch(model)
    return OnnxDetector(path, settings.DEVICE, threads, floor, resolve_path(options.NAMES) if options.NAMES else None)


def _refuse_mistakes(model: str, path: Path) -> None:
    """Without this, they would be met with a request to install PyTorch."""
    if path.is_dir():
        return
    if path.is_file() or path.suffix.lower() in (".pt", ".pth", ".pkl", ".engine"):
        raise InputError(
            f"{model}: a detector's file must be ONNX; `yolo export format=onnx` makes one of Ultralytics'"
        )
    if "/" not in model:
        raise InputError(
            f"no detector named {model!r}: give {BUILTIN}, {', '.join(downloads.SHA256)}, FILE.onnx, "
            "or a Hugging Face model's OWNER/NAME or folder"
        )
