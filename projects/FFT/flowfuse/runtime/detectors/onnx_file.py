"""A detector exported to ONNX, on ONNX Runtime alone."""

from pathlib import Path

import cv2
import numpy as np

from ... import boxes as geometry
from ...structures import Detections
from ..image_model import ImageModel
from . import detr, yolo
from .layout import Export
from .names import default_names, read_names

DEFAULT_SIDE = 640  # of an input whose size the file leaves open
MAX_BOXES = 1000
_FAMILIES = (detr.rt_detr, detr.rf_detr, detr.transformers_detr, detr.ultralytics_detr, yolo.ultralytics, yolo.yolox)
_KIND = "a detector that flowfuse knows (an export of Ultralytics, YOLOX, RT-DETR, D-FINE or RF-DETR)"


class OnnxDetector:
    """It keeps nothing from one call to the next, so threads may share it."""

    def __init__(
        self, path: Path, device: str = "auto", threads: int = 1, floor: float | None = None, names: Path | None = None
    ) -> None:
        self._model = model = ImageModel(path, device, threads, _KIND, [detr.SIZE_INPUT])
        self._size = self._input_size()
        export = Export(path, self._size, list(model.inputs), model.on_blank(self._size), model.metadata)
        layout = next(filter(None, (recognise(export) for recognise in _FAMILIES)), None)
        if layout is None:
            raise model.refusal()
        self._layout, self._floor = layout, layout.floor if floor is None else floor
        count = layout.class_count
        self.class_names = read_names(names, count) if names else layout.names or default_names(count, path)

    def __call__(self, image: np.ndarray) -> Detections:
        planes, scale, offset = self._layout.prepare(image, self._size)
        boxes, scores, classes = self._layout.decode(self._model(planes))
        (rows,) = ((scores > self._floor) & np.isfinite(boxes).all(axis=1)).nonzero()
        boxes, scores, classes = boxes[rows].astype(float), scores[rows].astype(float), classes[rows].astype(np.int64)
        if self._layout.nms_iou and len(rows):
            # OpenCV's, which needs no matrix of all pairs: a low floor leaves thousands of boxes.
            corners = np.hstack([boxes[:, :2] - boxes.min(), geometry.sizes(boxes)])
            kept = np.array(cv2.dnn.NMSBoxesBatched(corners, scores, classes, 0, self._layout.nms_iou), np.intp)  # type: ignore[arg-type]
        else:
            kept = np.argsort(-scores, kind="stable")
        kept = kept[:MAX_BOXES]
        boxes = geometry.clip((boxes[kept] - offset) / scale, image.shape[1], image.shape[0])
        return Detections(boxes, scores[kept], classes[kept], self.class_names)

    def _input_size(self) -> tuple[int, int]:
        width, height = self._model.size
        match yolo.stated(self._model.metadata, "imgsz"):
            case [int(stated_height), int(stated_width)]:
                height, width = height or stated_height, width or stated_width
        return width or DEFAULT_SIDE, height or DEFAULT_SIDE
