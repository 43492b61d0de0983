"""flowfuse in place of the tracker of an Ultralytics model."""

import math
import warnings
from dataclasses import dataclass
from time import monotonic
from typing import Any

from fvcore.common.config import CfgNode

from ..errors import InputError
from ..predictor import FFTPredictor
from .for_ultralytics import boxes_of

DEFAULT_FPS = 30.0
LEAST_SCORE = 0.1
MAX_STEP = 60  # frames; the predictor takes much longer steps for a clock in the wrong unit
TASKS = ("detect", "segment", "pose", "obb")


def replace_tracker[Model: Any](model: Model, cfg: CfgNode | str = "fast", fps: float | None = None) -> Model:
    """Make ``model.track(...)`` track with flowfuse, and return ``model``.

    ``cfg`` is as for ``FFTPredictor``. ``fps`` replaces the source's own frame rate; arrays and images count as 30.
    """
    if not (hasattr(model, "callbacks") and hasattr(model, "track")):
        raise InputError(
            f"replace_tracker: expected an Ultralytics model, such as YOLO(...), got {type(model).__name__}"
        )
    if model.task not in TASKS:
        raise InputError(f"replace_tracker: a {model.task} model has no boxes to track; use one of {', '.join(TASKS)}")
    # The method is replaced, not only its callbacks: it loads Ultralytics' trackers, which pip-install their solver.
    model.track = _Track(model, cfg, fps)
    return model


@dataclass
class _Stream:
    predictor: FFTPredictor
    video: str | None = None  # the file being read
    time: float | None = None  # of the last frame
    arrival: float | None = None  # the same by the wall clock, in this call


class _Track:
    """Stands in for ``model.track``. The ``runner`` of the callbacks is what Ultralytics calls its predictor."""

    def __init__(self, model: Any, cfg: CfgNode | str, fps: float | None) -> None:
        first = FFTPredictor(cfg, DEFAULT_FPS if fps is None else fps)  # a bad setting is refused here and now
        self._model, self._cfg, self._fps, self._persist = model, first.cfg, fps, False
        self._streams = {0: _Stream(first)}

    def __call__(self, source: Any = None, stream: bool = False, persist: bool = False, **options: Any) -> Any:
        if options.pop("tracker", None):
            warnings.warn("tracker= is ignored, because flowfuse has replaced this model's tracker", stacklevel=2)
        self._persist = persist
        for event, ours in (("on_predict_start", self._start), ("on_predict_postprocess_end", self._update)):
            # First, so that the user's own callbacks see the ids.
            others = [each for each in self._model.callbacks[event] if not _is_tracker(each)]
            self._model.callbacks[event] = [ours, *others]
        if options.get("conf") is None:
            options["conf"] = LEAST_SCORE
        return self._model.predict(source, stream, **{**options, "batch": options.get("batch") or 1, "mode": "track"})

    def _start(self, runner: Any) -> None:
        if runner.args.mode == "track":
            for stream in self._streams.values():
                stream.arrival, stream.time = None, stream.time if self._persist else None

    def _update(self, runner: Any) -> None:
        if runner.args.mode != "track":
            return
        for row, found in enumerate(runner.results):
            # A batch holds a frame of each stream, or else consecutive frames.
            stream = self._advance(runner.dataset, row if runner.dataset.mode == "stream" else 0, found.path)
            tracks = stream.predictor(found.orig_img, found, stream.time)
            if runner.args.task != "detect":  # callers expect a mask, a pose or an angle with each box
                tracks = tracks[tracks.detection_index >= 0]
            tracked = tracks.to_ultralytics(found.orig_img).to(boxes_of(found).data.device)
            found.boxes, found.obb, found.masks, found.keypoints = (
                tracked.boxes,
                tracked.obb,
                tracked.masks,
                tracked.keypoints,
            )

    def _advance(self, loader: Any, slot: int, path: str) -> _Stream:
        """The stream in ``slot``, with its clock at this frame, and started afresh if this is a new video."""
        fps, video = self._frame_rate(loader, slot), path if loader.mode == "video" else None
        stream, now = self._streams.get(slot), monotonic()
        if stream and stream.time is not None and (self._persist or video == stream.video):
            steps = 1
            if loader.mode == "stream" and not getattr(loader, "buffer", False) and stream.arrival is not None:
                steps = min(max(round((now - stream.arrival) * fps), 1), MAX_STEP)  # frames were dropped meanwhile
            stream.time += steps / fps
        else:
            predictor = stream.predictor if stream and stream.predictor.fps == fps else FFTPredictor(self._cfg, fps)
            predictor.reset()
            stream = self._streams[slot] = _Stream(predictor, time=0.0)
        stream.video, stream.arrival = video, now
        return stream

    def _frame_rate(self, loader: Any, slot: int) -> float:
        """Of the frames that reach the tracker."""
        if loader.mode == "image":
            return self._fps or DEFAULT_FPS
        stated = loader.fps[slot] if isinstance(loader.fps, list) else loader.fps
        return (self._fps or (stated if 0 < stated < math.inf else DEFAULT_FPS)) / getattr(loader, "vid_stride", 1)


def _is_tracker(callback: Any) -> bool:
    """Whether an earlier ``track``, ours or Ultralytics', left this callback."""
    module = getattr(getattr(callback, "func", callback), "__module__", None) or ""
    return module == __name__ or module.startswith("ultralytics.trackers")
