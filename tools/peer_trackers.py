"""Other libraries' trackers, at their defaults and without appearance models, behind FFTPredictor's call."""

import inspect
import os
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np

from flowfuse import Detections, Tracks
from flowfuse.errors import InputError
from flowfuse.runtime.threads import thread_count

# From a frame and rows of x1 y1 x2 y2 score class, to rows of x1 y1 x2 y2 id score class.
Step = Callable[[np.ndarray, np.ndarray], np.ndarray]


def _taken_by(kind: type, **offered: Any) -> dict[str, Any]:
    return {key: offered[key] for key in offered.keys() & inspect.signature(kind).parameters}


def _roboflow(name: str, fps: float, has_frames: bool, **settings: Any) -> Step:
    import supervision
    import trackers

    kind = getattr(trackers, f"{name}Tracker")
    camera = _taken_by(kind, enable_cmc=has_frames)
    tracker, wants_frame = kind(frame_rate=fps, **camera, **settings), any(camera.values())

    def step(frame: np.ndarray, rows: np.ndarray) -> np.ndarray:
        given = supervision.Detections(rows[:, :4], confidence=rows[:, 4], class_id=rows[:, 5].astype(int))
        found = tracker.update(given, frame if wants_frame else None)
        return (
            np.column_stack([found.xyxy, found.tracker_id, found.confidence, found.class_id])
            if len(found)
            else rows[:0]
        )

    return step


def _boxmot(name: str, fps: float, has_frames: bool, reid: Callable | None = None, **settings: Any) -> Step:
    """``reid`` gives an embedding for each box of a frame."""
    import boxmot

    def get_features(boxes: np.ndarray, frame: np.ndarray) -> np.ndarray:
        assert reid is not None
        return (vectors := reid(frame, boxes[:, :4])) / np.linalg.norm(vectors, axis=1, keepdims=True)

    if reid:
        settings["reid_model"] = SimpleNamespace(get_features=get_features)
    kind = getattr(boxmot, name)
    tracker = kind(**_taken_by(kind, frame_rate=round(fps), use_embeddings=bool(reid), use_cmc=has_frames), **settings)
    return lambda frame, rows: tracker.update(rows, frame)


def import_ultralytics() -> None:
    """Import it without its calls home, and without the limit of one thread that it sets for the whole process."""
    threads = cv2.getNumThreads()
    os.environ.update(YOLO_OFFLINE="true", YOLO_VERBOSE="false", OMP_NUM_THREADS=str(thread_count(0)))
    import ultralytics  # noqa: F401

    cv2.setNumThreads(threads)


def _ultralytics(name: str, fps: float, has_frames: bool, shared: dict | None = None, **settings: Any) -> Step:
    """Trackers that see the same frames in turn estimate the camera's motion once, if given one ``shared`` dict."""
    import_ultralytics()
    from ultralytics.engine.results import Boxes
    from ultralytics.trackers.track import TRACKER_MAP
    from ultralytics.utils import ROOT, YAML

    kind: Any = TRACKER_MAP[name]
    if not has_frames:
        settings["gmc_method"] = "none"
    tracker = kind(SimpleNamespace(**{**YAML.load(ROOT / "cfg" / "trackers" / f"{name}.yaml"), **settings}))
    if shared is not None:
        estimate = shared.setdefault("estimate", tracker.gmc.apply)

        def camera_motion(frame: np.ndarray, *rest: Any) -> np.ndarray:
            if shared.get("frame") is not frame:
                shared.update(frame=frame, motion=estimate(frame, *rest))
            return shared["motion"]

        tracker.gmc.apply = camera_motion
    return lambda frame, rows: tracker.update(Boxes(rows, frame.shape[:2]), frame)


PEERS: dict[str, Callable[..., Step]] = {
    f"{library} {name}": partial(start, name)
    for library, start, names in [
        ("trackers", _roboflow, "SORT ByteTrack OCSORT BoTSORT CBIoU"),
        ("boxmot", _boxmot, "ByteTrack BotSort OccluBoost"),
        ("ultralytics", _ultralytics, "botsort deepocsort fasttrack tracktrack"),
    ]
    for name in names.split()
}


class Peer:
    """Peers need probabilities, so other scores become their rank among ``all_scores``, the whole sequence's.

    If the detector ran on every ``step``-th frame, a peer sees only those, and its boxes stand still in between.
    """

    def __init__(
        self,
        name: str,
        all_scores: np.ndarray,
        fps: float,
        image_size: tuple[int, int] | None = None,
        step: int = 1,
        **settings: Any,
    ) -> None:
        """``image_size`` is for a sequence without frames, where the camera's motion is not estimated."""
        self._blank = None if image_size is None else np.zeros((*image_size, 3), np.uint8)
        self._step = PEERS[name](fps / step, image_size is None, **settings)
        self._ranked = np.sort(all_scores) if ((all_scores < 0) | (all_scores > 1)).any() else None

    def __call__(self, frame: np.ndarray | None, detections: Detections | None, timestamp: float = 0.0) -> Tracks:
        frame = self._blank if frame is None else frame
        if frame is None:
            raise InputError("the peers need frames, or imWidth and imHeight in seqinfo.ini")
        if detections is not None:
            self._tracks = self._update(frame, detections)
        return self._tracks

    def _update(self, frame: np.ndarray, detections: Detections) -> Tracks:
        scores = detections.scores
        if self._ranked is not None:
            scores = 0.3 + 0.7 * np.searchsorted(self._ranked, scores) / len(self._ranked)
        classes = np.zeros(len(scores)) if detections.classes is None else detections.classes
        rows = np.column_stack([detections.boxes, scores, classes]).astype(np.float32)
        found = np.asarray(self._step(frame, rows), float)
        found = found[found[:, 4] >= 0] if len(found) else np.empty((0, 7))
        ids, classes = found[:, [4, 6]].astype(int).T
        size = frame.shape[0], frame.shape[1]
        return Tracks(ids, found[:, :4], found[:, 5], classes, np.full(len(ids), -1), size, 0.0)
