"""What the predictor asks of a detector."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from ...structures import Detections


class Detector(Protocol):
    @property
    def class_names(self) -> Mapping[int, str]: ...

    def __call__(self, image: np.ndarray) -> Detections:
        """The objects in a BGR uint8 image, in its pixels."""
