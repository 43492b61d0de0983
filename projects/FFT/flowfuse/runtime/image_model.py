"""A user's ONNX file that takes colour images: a detector, or a re-identification model."""

from collections.abc import Collection
from pathlib import Path

import numpy as np

from ..errors import InputError
from .networks import open_session

IMAGENET_MEAN, IMAGENET_DEVIATION = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)  # RGB, from 0 to 255
_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(int64)": np.int64,
    "tensor(int32)": np.int32,
}


def to_planes(image: np.ndarray, mean: tuple[float, ...], deviation: tuple[float, ...]) -> np.ndarray:
    """The (3, height, width) input for an image whose channels are in the model's order."""
    planes = image.transpose(2, 0, 1).astype(np.float32, order="C")
    planes -= np.array(mean, np.float32)[:, None, None]
    planes /= np.array(deviation, np.float32)[:, None, None]
    return planes


class ImageModel:
    """It keeps nothing from one call to the next, so threads may share it."""

    def __init__(self, path: Path, device: str, threads: int, kind: str, size_inputs: Collection[str] = ()) -> None:
        """``kind`` says what the file should be. The ``size_inputs``, where it has them, get the image's size."""
        self.path, self._kind, self._size_inputs = path, kind, size_inputs
        if not path.is_file():
            raise InputError(f"{path}: no such file")
        try:
            self._session = open_session(path, device, threads)
        except InputError:
            raise
        except Exception as error:  # ONNX Runtime's errors have no narrower base
            raise InputError(f"{path}: not a model that ONNX Runtime can load: {str(error)[:300]}") from None
        self.metadata: dict[str, str] = self._session.get_modelmeta().custom_metadata_map
        self.inputs = {each.name: _TYPES.get(each.type) for each in self._session.get_inputs()}
        images = [each for each in self._session.get_inputs() if each.name not in size_inputs]
        if len(images) != 1 or len(images[0].shape) != 4 or None in self.inputs.values():
            raise self.refusal()
        batch, channels, height, width = (side if isinstance(side, int) and side > 0 else 0 for side in images[0].shape)
        if channels not in (0, 3):
            raise self.refusal()
        self._batch, self.size = batch or 1, (width, height)  # 0 for a side that the file leaves open

    def __call__(self, planes: np.ndarray) -> dict[str, np.ndarray]:
        """The outputs for one image, without the batch's axis."""
        feed = {}
        for name, kind in self.inputs.items():
            one = np.asarray(planes.shape[:0:-1] if name in self._size_inputs else planes, kind)
            feed[name] = np.broadcast_to(one, (self._batch, *one.shape))  # an export may have a fixed batch
        outputs = zip(self._session.get_outputs(), self._session.run(None, feed), strict=True)
        return {each.name: np.asarray(value[0] if len(value) else 0, np.float32) for each, value in outputs}

    def on_blank(self, size: tuple[int, int]) -> dict[str, np.ndarray]:
        """The outputs for a blank image, as a file need not state their shapes."""
        try:
            outputs = self(np.zeros((3, *size[::-1]), np.float32))
        except Exception as error:
            raise InputError(f"{self.path}: it fails on a blank image: {str(error)[:300]}") from None
        if not all(each.ndim for each in outputs.values()):
            raise self.refusal()
        return outputs

    def refusal(self) -> InputError:
        takes, gives = (
            ", ".join(f"{each.name} {each.shape}" for each in group)
            for group in (self._session.get_inputs(), self._session.get_outputs())
        )
        task = f"; its task is {self.metadata['task']}" if "task" in self.metadata else ""
        return InputError(f"{self.path}: not {self._kind}: it takes {takes} and gives {gives}{task}")
