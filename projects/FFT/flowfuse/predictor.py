"""``FFTPredictor``: frames and detections in, tracks out."""

import math
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from fvcore.common.config import CfgNode

from .config import check_settings, get_config, merge_settings
from .errors import InputError
from .io.checks import BoxCounts, Clock, as_bgr, usable_rows
from .io.saved_state import reading_state, write_state
from .runtime.appearance import describe
from .runtime.build import build_mover, build_refiner
from .runtime.networks import Network
from .runtime.refiner import FrameRefiner
from .structures import Detections, Tracks
from .tracking.online import OnlineTracker
from .tracking.paper import PaperTracker, backtracking_frames
from .tracking.protocols import Cues


@dataclass
class _Stream:
    """Where the video has got to."""

    size: tuple[int, int] | None = None  # width, height
    scene: int = 0
    detector_time: float | None = None  # when the built-in detector last ran


class FFTPredictor:
    """Tracks one video, a frame at a time.

    ``cfg`` is ``get_config(preset)``, or Detectron2's config after ``add_fft_config``; only its ``FFT`` node is read.
    ``network``, a FuseTracker or FlowTracker in memory, replaces the configured one of its kind.
    """

    def __init__(self, cfg: CfgNode | None = None, fps: float = 30, *, network: Network | None = None) -> None:
        if not 0 < fps < math.inf:
            raise InputError(f"fps must be above 0, not {fps}")
        self.cfg, self.fps = (get_config() if cfg is None else cfg).clone(), float(fps)
        check_settings(self.cfg)
        self._settings, self._network = self.cfg.FFT, network
        self._is_paper = self._settings.TRACKER == "paper"
        depth = backtracking_frames(self._settings.BACKTRACK, fps) if self._is_paper else 1
        self.mover = build_mover(self._settings, depth, network)
        self._refiner = build_refiner(self._settings, network) if self._settings.FUSE.RULE != "none" else None
        self.reset()

    def reset(self) -> None:
        """Forget everything, for another video. Ids start at 1 again."""
        self.mover.reset()
        if self._refiner:
            self._refiner.reset()
        self._stream, self._clock, self._counts = _Stream(), Clock(), BoxCounts()
        self.tracker: Any = PaperTracker(self._settings, self.fps) if self._is_paper else OnlineTracker(self._settings)

    def __call__(self, frame: np.ndarray, detections: Any = None, timestamp: float | None = None) -> Tracks:
        """Track the next BGR uint8 ``frame``, taken at ``timestamp`` seconds. No ``detections``: find people."""
        # Bad input is refused here, before any state changes.
        frame, clock = as_bgr(frame), self._clock.at(timestamp, self.fps)
        size, time = (frame.shape[1], frame.shape[0]), clock.time or 0.0
        supplied = None if detections is None else Detections.convert(detections)
        detector = self._detector() if supplied is None else None
        self._counts = self._counts.after(supplied.boxes, size) if supplied else self._counts

        stream, tracker = self._stream, self.tracker
        seconds = 0.0 if self._clock.time is None else round(time - self._clock.time, 6)
        flow_holds = tuple(stream.size or ()) == size
        if stream.size and not flow_holds:
            tracker.rescale(np.divide(size, stream.size))
        self._clock, stream.size = clock, size
        self.mover.advance(frame)
        if self._settings.FLOW.SCENE_CUTS and self.mover.is_cut():
            tracker.end_scene()
            stream.scene, stream.detector_time, flow_holds = stream.scene + 1, None, False
        if self._refiner:
            self._refiner.advance(frame, seconds, self.mover.flow if flow_holds else None)
        refiner = None if self._settings.FUSE.RULE == "none" else self._refiner

        detector = detector if detector and self._detector_is_due(time) else None
        stream.detector_time = time if detector else stream.detector_time
        cues = Cues(time, seconds, size, stream.scene, self.mover, refiner, partial(describe, frame), detector)
        rows = usable_rows(supplied, size, self._settings.DETECTOR.MIN_SCORE) if supplied else np.arange(0)
        tracks = tracker.update(supplied and supplied[rows], cues)
        index = np.append(rows, -1)[tracks.detection_index] if supplied else np.full(len(tracks), -1)
        return replace(tracks, detection_index=index)

    @property
    def class_names(self) -> dict[int, str]:
        """The built-in detector's classes."""
        return dict(enumerate(self._detector().class_names))

    def save(self, path: str | Path) -> None:
        """Write the config and all that has been learned of this video, for ``load``."""
        stream = {"config": self._settings.dump(), "fps": self.fps, "time": self._clock.time, **asdict(self._stream)}
        state = {"stream": stream, "tracker": self.tracker.state(), "mover": self.mover.state()}
        write_state(Path(path), {**state, "refiner": self._refiner.state() if self._refiner else {}})

    @classmethod
    def load(cls, path: str | Path) -> "FFTPredictor":
        """A predictor that goes on exactly as the saved one would have."""
        with reading_state(Path(path)) as state:
            cfg, stream = get_config(), state["stream"]
            merge_settings(cfg, {"FFT": yaml.safe_load(stream.pop("config"))}, str(path))
            predictor = cls(cfg, stream.pop("fps"))
            predictor._clock = Clock(stream.pop("time"))
            predictor._stream = _Stream(**stream)
            predictor.tracker.restore(state["tracker"])
            predictor.mover.restore(state["mover"])
            if predictor._refiner:
                predictor._refiner.restore(state["refiner"])
        return predictor

    def _detector(self) -> FrameRefiner:
        self._refiner = self._refiner or build_refiner(self._settings, self._network)
        return self._refiner

    def _detector_is_due(self, time: float) -> bool:
        last = self._stream.detector_time
        return last is None or round(time - last, 6) >= self._settings.DETECTOR.INTERVAL
