"""What the default tracker has worked out so far about the current frame."""

from dataclasses import dataclass, field

import numpy as np

from .frame import FrameGeometry
from .protocols import Associator, Cues
from .table import Found


@dataclass
class Step:
    cues: Cues
    network: Associator
    detector_ran: bool
    frame: FrameGeometry  # without a size, the extent of all boxes so far
    stream: np.ndarray  # features of the stream
    found: Found = field(default_factory=Found.none)

    camera: np.ndarray = field(init=False)  # its 2x3 transform since the last frame

    # These have a row for each track.
    tracks: np.ndarray = field(init=False)  # features
    taken: np.ndarray = field(init=False)  # its row of ``found``, or -1
    chances: np.ndarray = field(init=False)  # of that match, of the track's others, and of the detection's others
    measured: np.ndarray = field(init=False)  # a state: of its detection, of its refined box, or else its prediction
    is_measured: np.ndarray = field(default_factory=lambda: np.empty(0, bool))
    scale: np.ndarray = field(init=False)  # puts changes of that state in box sizes
    strides: np.ndarray = field(init=False)  # from its last measurement to this one
    errors: np.ndarray = field(init=False)  # of its guesses, against that measurement
    clear: np.ndarray = field(init=False)  # how likely its box is to show it and nothing else

    neighbours: np.ndarray = field(init=False)  # the rows of ``found`` that each earlier track considers
    distances: np.ndarray | None = None  # and their distances from it in appearance
    claims: np.ndarray = field(init=False)  # on each detection by tracks that didn't get it: any, and confirmed ones

    def ask(self, part: str, *inputs: np.ndarray) -> list[np.ndarray]:
        return self.network.run(part, self.stream, *inputs)
