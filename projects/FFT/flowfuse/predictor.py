"""``FFTPredictor``: frames and detections in, tracks out."""

import math
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import yaml
from fvcore.common.config import CfgNode

from .config import check_settings, get_config, merge_settings
from .errors import InputError
from .io.media.images import check_frame_size
from .io.saved_state import reading_state, write_state
from .runtime.appearance import describe
from .runtime.build import build_mover, build_refiner
from .runtime.networks import Network
from .runtime.refiner import FrameRefiner
from .structures import Detections, Tracks
from .tracking.tracker import Tracker


@dataclass
class _Stream:
    """Where the video has got to."""

    time: float | None = None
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
        self.mover = build_mover(self._settings, fps, network)
        self._refiner = build_refiner(self._settings, network) if self._settings.FUSE.RULE != "none" else None
        self.reset()

    def reset(self) -> None:
        """Forget everything, for another video. Ids start at 1 again."""
        self.mover.reset()
        if self._refiner:
            self._refiner.reset()
        self._frame, self._stream = np.empty((0, 0, 3), np.uint8), _Stream()
        self.tracker = Tracker(self._settings, self.fps, self.mover, lambda boxes: describe(self._frame, boxes))

    def __call__(self, frame: np.ndarray, detections: Any = None, timestamp: float | None = None) -> Tracks:
        """Track the next BGR uint8 ``frame``, taken at ``timestamp`` seconds. No ``detections``: find people."""
        # Bad input is refused here, before any state changes.
        frame, time = _as_bgr(frame), self._next_time(timestamp)
        supplied = None if detections is None else Detections.convert(detections)
        detector = self._detector() if supplied is None else None

        stream, tracker, size = self._stream, self.tracker, (frame.shape[1], frame.shape[0])
        seconds = 0.0 if stream.time is None else round(time - stream.time, 6)
        flow_holds = tuple(stream.size or ()) == size
        if stream.size and not flow_holds:
            tracker.rescale(np.divide(size, stream.size))
        self._frame, stream.time, stream.size = frame, time, size
        self.mover.advance(frame)
        if self._settings.FLOW.SCENE_CUTS and self.mover.is_cut():
            tracker.end_scene()
            stream.scene, stream.detector_time, flow_holds = stream.scene + 1, None, False
        if self._refiner:
            self._refiner.advance(frame, seconds, self.mover.flow if flow_holds else None)
        refiner = None if self._settings.FUSE.RULE == "none" else self._refiner

        if supplied is not None:
            tracker.step(tracker.refinement.of_detections(supplied, size, refiner), seconds, size, refiner)
        elif detector and self._detector_is_due(time):
            stream.detector_time = time
            tracker.step(tracker.refinement.of_proposals(detector), seconds, size, refiner)
        else:
            tracker.glide(seconds, size)
        return tracker.report(size, time, stream.scene)

    @property
    def class_names(self) -> dict[int, str]:
        """The built-in detector's classes."""
        return dict(enumerate(self._detector().class_names))

    def save(self, path: str | Path) -> None:
        """Write the config and all that has been learned of this video, for ``load``."""
        stream = {"config": self._settings.dump(), "fps": self.fps, **asdict(self._stream)}
        state = {"stream": stream, "tracker": self.tracker.state(), "mover": self.mover.state()}
        write_state(Path(path), {**state, "refiner": self._refiner.state() if self._refiner else {}})

    @classmethod
    def load(cls, path: str | Path) -> "FFTPredictor":
        """A predictor that goes on exactly as the saved one would have."""
        with reading_state(Path(path)) as state:
            cfg, stream = get_config(), state["stream"]
            merge_settings(cfg, {"FFT": yaml.safe_load(stream.pop("config"))}, str(path))
            predictor = cls(cfg, stream.pop("fps"))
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

    def _next_time(self, timestamp: float | None) -> float:
        last = self._stream.time
        if timestamp is None:
            return 0.0 if last is None else last + 1 / self.fps
        if not math.isfinite(timestamp):
            raise InputError(f"timestamp must be a number of seconds, not {timestamp}")
        if last is not None and timestamp < last:
            raise InputError(f"timestamp {timestamp} is before the last frame's, {last}; call reset() for a new video")
        return float(timestamp)


def _as_bgr(frame: np.ndarray) -> np.ndarray:
    is_image = (
        isinstance(frame, np.ndarray) and frame.size and frame.ndim > 1 and frame.shape[2:] in ((), (1,), (3,), (4,))
    )
    if not is_image or frame.dtype != np.uint8:
        got = f"{frame.dtype} of shape {frame.shape}" if isinstance(frame, np.ndarray) else type(frame).__name__
        raise InputError(f"frame: expected a BGR uint8 array of shape (height, width, 3), got {got}")
    check_frame_size(frame.shape[1], frame.shape[0], "frame")
    if frame.shape[2:] == (3,):
        return np.ascontiguousarray(frame)
    return cv2.cvtColor(frame, cv2.COLOR_BGRA2BGR if frame.shape[2:] == (4,) else cv2.COLOR_GRAY2BGR)
