"""A detector exported to ONNX, on ONNX Runtime alone."""

from pathlib import Path

import cv2
import numpy as np

from ... import boxes as geometry
from ...errors import InputError
from ...structures import Detections
from ..networks import open_session
from . import detr, yolo
from .layout import Export, Outputs
from .names import default_names, read_names

DEFAULT_SIDE = 640  # of an input whose size the file leaves open
MAX_BOXES = 1000
_FAMILIES = (detr.rt_detr, detr.rf_detr, detr.transformers_detr, detr.ultralytics_detr, yolo.ultralytics, yolo.yolox)
_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(int64)": np.int64,
    "tensor(int32)": np.int32,
}


class OnnxDetector:
    """It keeps nothing from one call to the next, so threads may share it."""

    def __init__(
        self, path: Path, device: str = "auto", threads: int = 1, floor: float | None = None, names: Path | None = None
    ) -> None:
        self._path = path
        if not path.is_file():
            raise InputError(f"{path}: no such file")
        try:
            self._session = open_session(path, device, threads)
        except InputError:
            raise
        except Exception as error:  # ONNX Runtime's errors have no narrower base
            raise InputError(f"{path}: not a model that ONNX Runtime can load: {str(error)[:300]}") from None
        export = self._inspect()
        layout = next(filter(None, (recognise(export) for recognise in _FAMILIES)), None)
        if layout is None:
            raise self._unknown()
        self._layout, self._floor = layout, layout.floor if floor is None else floor
        count = layout.class_count
        self.class_names = read_names(names, count) if names else layout.names or default_names(count, path)

    def __call__(self, image: np.ndarray) -> Detections:
        planes, scale, offset = self._layout.prepare(image, self._size)
        boxes, scores, classes = self._layout.decode(self._run(planes))
        (rows,) = ((scores > self._floor) & np.isfinite(boxes).all(axis=1)).nonzero()
        boxes, scores, classes = boxes[rows].astype(float), scores[rows].astype(float), classes[rows].astype(np.int64)
        if self._layout.nms_iou and len(rows):
            # OpenCV's, which needs no matrix of all pairs: a low floor leaves thousands of boxes.
            corners = np.hstack([boxes[:, :2] - boxes.min(), geometry.sizes(boxes)])
            kept = np.array(cv2.dnn.NMSBoxesBatched(corners, scores, classes, 0, self._layout.nms_iou), int)  # type: ignore[arg-type]
        else:
            kept = np.argsort(-scores, kind="stable")
        kept = kept[:MAX_BOXES]
        boxes = geometry.clip((boxes[kept] - offset) / scale, image.shape[1], image.shape[0])
        return Detections(boxes, scores[kept], classes[kept], self.class_names)

    def _inspect(self) -> Export:
        self._types = {each.name: _TYPES.get(each.type) for each in self._session.get_inputs()}
        images = [each for each in self._session.get_inputs() if each.name != detr.SIZE_INPUT]
        if len(images) != 1 or len(images[0].shape) != 4 or None in self._types.values():
            raise self._unknown()
        batch, channels, height, width = (side if isinstance(side, int) and side > 0 else 0 for side in images[0].shape)
        if channels not in (0, 3):
            raise self._unknown()
        metadata = self._session.get_modelmeta().custom_metadata_map
        match yolo.stated(metadata, "imgsz"):
            case [int(stated_height), int(stated_width)]:
                height, width = height or stated_height, width or stated_width
        self._batch, self._size = batch or 1, (width or DEFAULT_SIDE, height or DEFAULT_SIDE)
        try:
            outputs = self._run(np.zeros((3, *self._size[::-1]), np.float32))
        except Exception as error:
            raise InputError(f"{self._path}: it fails on a blank image: {str(error)[:300]}") from None
        if not all(each.ndim for each in outputs.values()):
            raise self._unknown()
        return Export(self._path, self._size, list(self._types), outputs, metadata)

    def _run(self, planes: np.ndarray) -> Outputs:
        feed = {}
        for name, kind in self._types.items():
            one = np.asarray(self._size if name == detr.SIZE_INPUT else planes, kind)
            feed[name] = np.broadcast_to(one, (self._batch, *one.shape))  # an export may have a fixed batch
        outputs = zip(self._session.get_outputs(), self._session.run(None, feed), strict=True)
        return {each.name: np.asarray(value[0] if len(value) else 0, np.float32) for each, value in outputs}

    def _unknown(self) -> InputError:
        takes, gives = (
            ", ".join(f"{each.name} {each.shape}" for each in group)
            for group in (self._session.get_inputs(), self._session.get_outputs())
        )
        task = self._session.get_modelmeta().custom_metadata_map.get("task")
        return InputError(
            f"{self._path}: not a detector that flowfuse knows{f' (its task is {task})' if task else ''}: "
            f"it takes {takes} and gives {gives}. "
            "Known are the exports of Ultralytics, YOLOX, RT-DETR, D-FINE and RF-DETR"
        )
