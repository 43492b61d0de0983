"""``FFTPredictor``: frames and detections in, tracks out."""

import math
import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import yaml
from fvcore.common.config import CfgNode

from .config import checked_settings, get_config, merge_settings
from .errors import InputError
from .io.checks import BoxCounts, Clock, as_bgr, usable_rows
from .io.saved_state import reading_state, write_state
from .io.state import State, restore, state_of
from .runtime.appearance import light
from .runtime.build import build_associator, build_mover, build_refiner, build_reid, fuse_tracker_classes
from .runtime.describer import Describer
from .runtime.detectors.builtin import BuiltinDetector
from .runtime.detectors.choice import BUILTIN, build_detector, default_model
from .runtime.detectors.key_frames import KeyFrames
from .runtime.detectors.protocol import Detector
from .runtime.networks import Network
from .structures import Detections, Tracks
from .tracking.online import OnlineTracker
from .tracking.paper import PaperTracker, backtracking_frames
from .tracking.protocols import Cues, Tracker


@dataclass
class _Stream:
    """Where the video has got to."""

    size: tuple[int, int] | None  # width, height
    clock: Clock = Clock()
    box_counts: BoxCounts = BoxCounts()
    scene: int = 0
    is_supplied: bool = False  # whether the caller has given detections


class FFTPredictor:
    """Tracks one video, a frame at a time.

    ``cfg`` is a preset's name, ``get_config(preset)``, or Detectron2's config after ``add_fft_config``; only its
    ``FFT`` node is read. ``detector`` is a value of ``FFT.DETECTOR.MODEL``, or a function from a frame to its
    detections, and ``classes`` are those of its classes to track, as in ``["person", "vehicle=car,bus"]``.
    ``image_size``, as height and width, helps where no frames will be given.
    ``network``, one in memory, replaces the configured one of its kind.
    """

    def __init__(
        self,
        cfg: CfgNode | str = "fast",
        fps: float = 30,
        *,
        detector: str | os.PathLike | Callable[[np.ndarray], Any] | None = None,
        classes: str | Iterable[str | int] | None = None,
        image_size: tuple[int, int] | None = None,
        network: Network | None = None,
    ) -> None:
        if not 0 < fps < math.inf:
            raise InputError(f"fps must be above 0, not {fps}")
        if image_size is not None and not (len(image_size) == 2 and all(0 < side < math.inf for side in image_size)):
            raise InputError(f"image_size is a height and a width above 0, not {image_size}")
        self.cfg, self.fps = checked_settings(cfg if isinstance(cfg, dict) else get_config(cfg or "fast")), float(fps)
        self._settings, self._network = self.cfg.FFT, network
        self._function = detector if callable(detector) else None
        self._choose_detector(detector, classes)
        self._size = image_size and (int(image_size[1]), int(image_size[0]))
        self._is_paper = self._settings.TRACKER == "paper"
        depth = backtracking_frames(self._settings.BACKTRACK, fps) if self._is_paper else 1
        self.mover = build_mover(self._settings, depth, network)
        options = self._settings.DETECTOR
        self.detects_with_builtin = self._function is None and options.MODEL in ("", BUILTIN)
        if self.detects_with_builtin and options.TILE:
            raise InputError("the built-in detector takes no tiles; for small people, raise FFT.FUSE.SHORT_SIDE")
        is_wanted = self._is_paper or self.detects_with_builtin or options.REFINE
        self._refines = is_wanted and self._settings.FUSE.RULE != "none"
        self._refiner = build_refiner(self._settings, network) if self._refines else None
        self._opened: Detector | None = None
        if options.MODEL or self._function is not None:  # or else the caller may never need one
            self._detector()
        self._associator = None if self._is_paper else build_associator(self._settings, network)
        self._reid = build_reid(self._settings)
        self.reset()

    def _choose_detector(self, detector: object, classes: str | Iterable[str | int] | None) -> None:
        """Write the choice into the config, which a saved state holds."""
        options = self._settings.DETECTOR
        if isinstance(detector, str | os.PathLike):
            options["MODEL"] = os.fspath(detector)
        elif callable(detector):
            options["MODEL"] = ""
        elif detector is not None:
            raise InputError(f"detector is a name, a path or a function of a frame, not {type(detector).__name__}")
        if classes is not None:
            options["CLASSES"] = str(classes) if isinstance(classes, str | int) else ";".join(map(str, classes))
        if options.CLASSES and not options.MODEL and self._function is None:
            options["MODEL"] = default_model(options.CLASSES, fuse_tracker_classes(self._settings, self._network))

    def reset(self) -> None:
        """Forget everything, for another video. Ids start at 1 again."""
        self.mover.reset()
        if self._refiner:
            self._refiner.reset()
        self._stream, self._key_frames = _Stream(self._size), KeyFrames(self._settings.DETECTOR)
        self.describer = Describer(self._settings.MATCH.APPEARANCE, self._reid)
        self.tracker: Tracker = (
            OnlineTracker(self._settings, self.fps, self._associator)
            if self._associator
            else PaperTracker(self._settings, self.fps)
        )

    def __call__(self, frame: np.ndarray | None, detections: Any = None, timestamp: float | None = None) -> Tracks:
        """Track the next BGR uint8 ``frame``, taken at ``timestamp`` seconds; without one, track from the boxes alone.

        No ``detections`` means that no detector ran on this frame or, if none were ever given, to run its own.
        """
        # Bad input is refused here, before any state changes.
        stream, clock = self._stream, self._stream.clock.at(timestamp, self.fps)
        found = None if detections is None else Detections.convert(detections)
        is_supplied = stream.is_supplied or found is not None
        if found is not None and self._settings.DETECTOR.CLASSES:
            raise InputError("classes select from the predictor's own detector; supply only the detections to track")
        if frame is None and (self._is_paper or not is_supplied):
            asks = "the paper's tracker" if self._is_paper else "a detector"
            raise InputError(f"frame: got None, but {asks} needs frames")
        frame = None if frame is None else as_bgr(frame)
        size = stream.size if frame is None else (frame.shape[1], frame.shape[0])
        detector = None if is_supplied else self._detector()
        self._accept(found, size)

        time = clock.time or 0.0
        seconds = 0.0 if stream.clock.time is None else round(time - stream.clock.time, 6)
        stream.clock, stream.is_supplied = clock, is_supplied
        cues = self._look(frame, time, seconds) if frame is not None else self._without_pixels(time, seconds)
        if detector and frame is not None and self._key_frames.is_due(time, self.mover.picture):
            found = detector(frame)
            self._accept(found if self._function else None, size)
        if detector and self.detects_with_builtin and not self._is_paper:
            cues = replace(cues, refiner=None)  # its opinion of its own detections would be nothing new
        rows = usable_rows(found, size, self._settings.DETECTOR.MIN_SCORE) if found else np.arange(0)
        usable = found and found[rows]
        if describe := self.describer.for_frame(frame, usable, time):
            cues = replace(cues, describe=describe, light=None if frame is None else light(frame))
        tracks = self.tracker.update(usable, cues)
        if detector:
            self._key_frames.record(tracks, self.mover.picture, detector_ran=found is not None)
        if self._refiner:
            self._refiner.release_frame()
        is_callers = is_supplied or self._function is not None
        index = np.append(rows, -1)[tracks.detection_index] if is_callers else np.full(len(tracks), -1)
        return tracks.matched_to(found, index)

    def _accept(self, found: Detections | None, size: tuple[int, int] | None) -> None:
        """Check the caller's detections against their earlier ones."""
        if found:
            counts = self._stream.box_counts.after(found.boxes, size)
            self.describer.accept(found)
            self._stream.box_counts = counts

    def _look(self, frame: np.ndarray, time: float, seconds: float) -> Cues:
        """Show the frame to the flow and the refiner, and tell the tracker of a new size or a cut."""
        stream, settings, size = self._stream, self._settings, (frame.shape[1], frame.shape[0])
        flow_holds = stream.size == size
        if stream.size and not flow_holds:
            self.tracker.rescale(np.divide(size, stream.size))
        stream.size = size
        self.mover.advance(frame)
        if settings.FLOW.SCENE_CUTS and self.mover.is_cut():
            self.tracker.end_scene()
            self._key_frames.restart()
            stream.scene, flow_holds = stream.scene + 1, False
        if flow_holds:
            self.describer.follow(self.mover)
        else:
            self.describer.forget()
        if self._refiner:
            only_detects = self.detects_with_builtin and not stream.is_supplied
            is_carried = flow_holds and self.mover.has_pair and not only_detects
            self._refiner.advance(frame, seconds, self.mover if is_carried else None)
        return Cues(
            time,
            seconds,
            size,
            stream.scene,
            mover=None if settings.FLOW.ESTIMATOR == "none" else self.mover,
            refiner=self._refiner if self._refines else None,
        )

    def _without_pixels(self, time: float, seconds: float) -> Cues:
        self.mover.reset()  # flow from an earlier frame would repeat the motion since then
        return Cues(time, seconds, self._stream.size, self._stream.scene)

    @property
    def class_names(self) -> dict[int, str]:
        """The classes that its own detector gives."""
        return dict(self._detector().class_names)

    def _detector(self) -> Detector:
        if self._opened is None:
            function = self._function
            if self.detects_with_builtin:
                self._refiner = self._refiner or build_refiner(self._settings, self._network)
                function = BuiltinDetector(self._refiner)
            self._opened = build_detector(self._settings, function)
        return self._opened

    def save(self, path: str | Path) -> None:
        """Write the config and all that has been learned of this video, for ``load``."""
        write_state(Path(path), self.__getstate__())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """A predictor that goes on exactly as the saved one would have."""
        predictor = cls.__new__(cls)
        with reading_state(Path(path)) as state:
            predictor.__setstate__(state)
        return predictor

    def __getstate__(self) -> State:
        """Also for ``pickle`` and ``copy``. The networks are opened again from the config."""
        if self._network:
            raise InputError("a predictor with a network in memory can't be saved or copied; set its weights' path")
        if self._function is not None:
            raise InputError("a predictor whose detector is a function can't be saved or copied; name a model")
        made_from = {"config": self._settings.dump(), "fps": self.fps, "image_size": self._size and self._size[::-1]}
        parts = {name: state_of(vars(part)) for name, part in self._parts().items()}
        return {"predictor": made_from, "mover": self.mover.state(), **parts}

    def __setstate__(self, state: State) -> None:
        cfg, made_from = get_config(), state["predictor"]
        merge_settings(cfg, {"FFT": yaml.safe_load(made_from["config"])}, "the saved config")
        FFTPredictor.__init__(self, cfg, made_from["fps"], image_size=made_from["image_size"])
        self.mover.restore(state["mover"])
        self.describer.width = 0  # as in a state of 0.3.0, which has no such part
        state = {"describer": state_of(vars(self.describer)), **state}
        for name, part in self._parts().items():
            restore(vars(part), state[name])

    def _parts(self) -> dict[str, object]:
        refiner = {"refiner": self._refiner} if self._refines else {}
        parts = {"stream": self._stream, "key_frames": self._key_frames, "describer": self.describer}
        return {**parts, "tracker": self.tracker, **refiner}
