"""A YOLOX whose feature maps FuseTracker learns to imitate."""

from functools import cached_property
from typing import Any

import numpy as np
import onnx
import torch
from onnx.utils import Extractor

from ..config import resolve_path
from ..errors import InputError
from ..runtime.detectors import downloads
from ..runtime.detectors.layout import PADDING
from ..runtime.networks import start_session

LEVELS = "p3", "p4", "p5"
COARSEST_STRIDE = 32


class Teacher:
    def __init__(self, model: str) -> None:
        """``model`` is a YOLOX's name or its ONNX file."""
        path = downloads.fetch(model) if model in downloads.SHA256 else resolve_path(model)
        try:
            self._trunk = _trunk(onnx.load(path, load_external_data=False)).SerializeToString()
        except Exception as error:  # protobuf's errors have no narrower base
            raise InputError(f"DISTILLATION.TEACHER {model}: not a YOLOX export: {str(error)[:200]}") from None

    @cached_property
    def _session(self) -> Any:
        """Started on first use, so that each of the loader's processes has its own."""
        return start_session(self._trunk, "cpu", 1)

    def __call__(self, image: np.ndarray) -> dict[str, torch.Tensor]:
        """The feature maps of a BGR image, under the names of FuseTracker's levels with the same strides."""
        margins = [(0, -side % COARSEST_STRIDE) for side in image.shape[:2]]
        planes = np.pad(image.transpose(2, 0, 1), [(0, 0), *margins], constant_values=PADDING)
        maps = self._session.run(None, {self._session.get_inputs()[0].name: planes[None].astype(np.float32)})
        return {level: torch.from_numpy(each[0]) for level, each in zip(LEVELS, maps, strict=True)}


def _trunk(model: onnx.ModelProto) -> onnx.ModelProto:
    """YOLOX up to where each level's branches for boxes and classes part, for images of any size."""
    makers = {name: node for node in model.graph.node for name in node.output}

    def lineage(name: str) -> list[str]:
        return [name, *lineage(makers[name].input[0])] if name in makers else []

    forks = []
    for node in model.graph.node:
        if [makers[name].op_type for name in node.input if name in makers] == ["Conv", "Sigmoid", "Sigmoid"]:
            of_boxes, _, of_classes = map(lineage, node.input)
            forks.append(next(name for name in of_boxes if name in of_classes))
    if len(forks) != len(LEVELS):
        raise ValueError(f"{len(forks)} levels give boxes, objectness and classes, not {len(LEVELS)}")
    del model.graph.value_info[:]  # these shapes hold for the exported size only
    model.graph.value_info.extend(onnx.helper.make_tensor_value_info(n, onnx.TensorProto.FLOAT, None) for n in forks)
    image = model.graph.input[0]
    _, _, height, width = image.type.tensor_type.shape.dim
    height.dim_param, width.dim_param = "height", "width"
    return Extractor(model).extract_model([image.name], forks)
