"""A caller's own detector."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...errors import InputError
from ...structures import Detections


class FunctionDetector:
    """``function`` returns anything that the predictor takes as detections, and may have ``class_names``."""

    def __init__(self, function: Callable[[np.ndarray], Any]) -> None:
        self._function = function
        self.class_names = dict(getattr(function, "class_names", {}))

    def __call__(self, image: np.ndarray) -> Detections:
        if (answer := self._function(image)) is None:
            raise InputError("the detector returned None; where it finds nothing, return an empty array")
        found = Detections.convert(answer)
        self.class_names.update(found.class_names or {})  # some libraries name only the classes in the frame
        return found
