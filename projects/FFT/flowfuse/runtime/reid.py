"""A re-identification model exported to ONNX, such as OSNet."""

from pathlib import Path

import cv2
import numpy as np

from .image_model import IMAGENET_DEVIATION, IMAGENET_MEAN, ImageModel, to_planes

DEFAULT_SIZE = (128, 256)  # width and height, where the file leaves them open
_KIND = "a re-identification model, from a batch of RGB crops to one vector each"


class ReidModel:
    """Crops are fed as Torchreid and BoxMOT feed them: stretched, RGB, with ImageNet's normalisation."""

    def __init__(self, path: Path, device: str = "auto", threads: int = 1) -> None:
        self._model = model = ImageModel(path, device, threads, _KIND)
        self._size = (model.size[0] or DEFAULT_SIZE[0], model.size[1] or DEFAULT_SIZE[1])
        vector, *others = model.on_blank(self._size).values()
        if others or vector.squeeze().ndim != 1:
            raise model.refusal()
        self.width = vector.size

    def __call__(self, frame: np.ndarray, boxes: np.ndarray) -> np.ndarray:
        """An embedding for each box. One at a time, since a batch is no faster on a processor."""
        embeddings = np.empty((len(boxes), self.width), np.float32)
        last = np.tile(frame.shape[1::-1], 2) - 1
        for row, (x1, y1, x2, y2) in enumerate(boxes.round().clip(0, last).astype(int)):
            crop = cv2.resize(frame[y1 : y2 + 1, x1 : x2 + 1], self._size)
            (vector,) = self._model(to_planes(crop[..., ::-1], IMAGENET_MEAN, IMAGENET_DEVIATION)).values()
            embeddings[row] = vector.ravel()
        return embeddings
