"""Several trackers on one labelled sequence, side by side: each frame is decoded, and encoded by FuseTracker, once."""

from collections.abc import Callable, Mapping
from itertools import islice
from typing import Any

import numpy as np
from fvcore.common.config import CfgNode

from ..io.rows import BoxRows
from ..io.sources import Footage
from ..predictor import FFTPredictor
from ..runtime.build import open_fuse_tracker
from ..runtime.networks import Network
from ..structures import Detections, Tracks
from ..tracking.offline import link_offline
from .metrics import Figures, combine, score
from .tallies import Tally

TrackFrame = Callable[[np.ndarray | None, Detections | None, float], Tracks]  # the last is the time
MakeTracker = Callable[[float, tuple[int, int] | None], TrackFrame]  # given the frame rate and ``Footage.image_size``


class _SharedNetwork:
    def __init__(self, network: Network) -> None:
        self.info, self.run, self._network = network.info, network.run, network
        self._image, self._maps = np.empty(0), list[Any]()

    def encode(self, image: np.ndarray) -> list[Any]:
        if not np.array_equal(image, self._image):
            self._image, self._maps = image, self._network.encode(image)
        return self._maps


def predictors(configs: Mapping[str, CfgNode], network: Network | None = None) -> dict[str, MakeTracker]:
    """A predictor for each config. Those with the same FuseTracker weights share its work."""
    shared: dict[str, Any] = {}

    def maker(cfg: CfgNode) -> MakeTracker:
        weights = cfg.FFT.FUSE.WEIGHTS
        if network is None and weights not in shared:
            shared[weights] = _SharedNetwork(open_fuse_tracker(cfg.FFT))
        return lambda fps, size: FFTPredictor(cfg, fps, image_size=size, network=network or shared[weights])

    return {name: maker(cfg) for name, cfg in configs.items()}


def run_trials(
    footage: Footage, makers: Mapping[str, MakeTracker], frames: range | None = None, step: int = 1
) -> dict[str, Tally]:
    """Track ``frames`` (from 1) of a sequence, or every ``step``-th of them, and score each tracker on just those."""
    assert footage.source.sequence is not None
    truth = footage.source.sequence.read_ground_truth()
    # Where only its boxes give a sequence's length, the labels may go on after them.
    length = footage.length if footage.has_frames else max(footage.length or 0, truth.rows.frames.max(initial=0))
    frames = (range(1, (length or 0) + 1) if frames is None else frames)[::step]
    trackers = {name: make(footage.fps / step, footage.image_size) for name, make in makers.items()}
    histories: dict[str, list[Tracks]] = {name: [] for name in trackers}
    for index, (image, time, detections) in enumerate(islice(footage, frames.start - 1, frames.stop - 1, step)):
        if footage.detections and detections is None and not index:  # or the built-in detector would run
            detections = Detections(np.empty((0, 4)), np.empty(0))
        for name, tracker in trackers.items():
            histories[name].append(tracker(image, detections, time))
    tallies = {}
    for name, tracker in trackers.items():
        history = histories[name]
        if isinstance(tracker, FFTPredictor) and tracker.cfg.FFT.OFFLINE.ENABLED:
            history = link_offline(history, tracker.cfg.FFT.OFFLINE)
        detector = footage.detections or tracker
        rows = BoxRows.from_tracks(history, frames[: len(history)], getattr(detector, "class_names", None))
        tallies[name] = score(truth, rows, frames)
    return tallies


def combine_trials(tallies: Mapping[str, Mapping[str, Tally]]) -> dict[str, Figures]:
    """Each tracker's figures, from what ``run_trials`` gave for each sequence."""
    names = next(iter(tallies.values()))
    return {name: combine({sequence: each[name] for sequence, each in tallies.items()}) for name in names}
