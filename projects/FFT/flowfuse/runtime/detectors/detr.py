"""The layouts of the DETR family's exports. They stretch the image and need no NMS."""

import json
from functools import partial

import numpy as np
from scipy.special import expit

from ... import boxes as geometry
from ...errors import InputError
from ..image_model import IMAGENET_DEVIATION, IMAGENET_MEAN
from .layout import Candidates, Export, Layout, Outputs, best_classes
from .yolo import stated_names

FLOOR = 0.3  # their spare queries score higher than a YOLO's empty cells
SIZE_INPUT = "orig_target_sizes"
_TRANSFORMERS_TYPES = ("rt_detr", "rt_detr_v2", "d_fine")

_layout = partial(Layout, fit="stretch", floor=FLOOR)


def rt_detr(export: Export) -> Layout | None:
    """RT-DETR's and D-FINE's own exports, which scale their boxes to the size that they are given."""
    if SIZE_INPUT not in export.inputs or set(export.outputs) != {"labels", "boxes", "scores"}:
        return None
    return _layout(lambda found: (found["boxes"], found["scores"], found["labels"]), None)


def rf_detr(export: Export) -> Layout | None:
    if not _has_queries(export, "dets", "labels"):
        return None
    decode = partial(_from_logits, export.size, "dets", "labels")
    return _layout(decode, export.outputs["labels"].shape[1], mean=IMAGENET_MEAN, deviation=IMAGENET_DEVIATION)


def transformers_detr(export: Export) -> Layout | None:
    """All of transformers' detectors share these outputs, and only the model's config says what they mean."""
    if not _has_queries(export, "pred_boxes", "logits"):
        return None
    paths = [folder / "config.json" for folder in export.path.absolute().parents[:2]]  # the hub's are in onnx/
    try:
        config = json.loads(next(filter(lambda path: path.exists(), paths), paths[0]).read_text(encoding="utf-8"))
        kind, names = config["model_type"], {int(n): str(name) for n, name in config.get("id2label", {}).items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError):
        raise InputError(f"{export.path}: an export from transformers needs its config.json beside it") from None
    if kind not in _TRANSFORMERS_TYPES:
        raise InputError(f"{export.path}: it is a {kind}; of transformers' exports, only RT-DETR and D-FINE are read")
    decode = partial(_from_logits, export.size, "pred_boxes", "logits")
    return _layout(decode, export.outputs["logits"].shape[1], names=names)


def ultralytics_detr(export: Export) -> Layout | None:
    (key, rows), *_ = export.outputs.items()
    said = (export.metadata.get("head") or export.metadata.get("description", "")).lower().replace("-", "")
    if "rtdetr" not in said or rows.ndim != 2 or not (names := stated_names(export.metadata)):
        return None
    has_labels = rows.shape[1] == 6 and not (rows[:, 5] % 1).any()  # older releases give a score for each class
    if not has_labels and rows.shape[1] != 4 + len(names):
        return None

    def decode(outputs: Outputs) -> Candidates:
        centred, rest = outputs[key][:, :4] * np.tile(export.size, 2), outputs[key][:, 4:]
        if has_labels:
            return geometry.from_centres(centred[:, :2], centred[:, 2:]), rest[:, 0], rest[:, 1]
        return best_classes(centred, rest)

    return _layout(decode, len(names), names=names)


def _has_queries(export: Export, boxes: str, logits: str) -> bool:
    found = export.outputs
    return {boxes, logits} <= set(found) and found[logits].ndim == 2 and found[boxes].shape == (len(found[logits]), 4)


def _from_logits(size: tuple[int, int], boxes: str, logits: str, outputs: Outputs) -> Candidates:
    return best_classes(outputs[boxes] * np.tile(size, 2), expit(outputs[logits]))
