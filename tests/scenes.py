"""Small worlds whose right tracks are known, with a mover and a refiner that simply know them."""

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np

from flowfuse import Detections, boxes, get_config
from flowfuse.config import merge_file, merge_options
from flowfuse.runtime.appearance import describe
from flowfuse.runtime.build import build_associator
from flowfuse.tracking.online import OnlineTracker
from flowfuse.tracking.paper import PaperTracker
from flowfuse.tracking.protocols import Cues

ROOT = Path(__file__).resolve().parents[1]
CONFIGS = ROOT / "projects" / "FFT" / "configs"
SIZE = (320, 240)
COLOURS = [(40, 40, 220), (220, 120, 30), (40, 200, 40), (20, 220, 230)]
ASSOCIATOR = build_associator(get_config().FFT)


def config(name="fast", **settings):
    """A preset, or `literal`; FLOW__PIXELS=9000 sets FFT.FLOW.PIXELS."""
    cfg = get_config("fast" if name == "literal" else name)
    if name == "literal":
        merge_file(cfg, CONFIGS / "experiments" / "literal.yaml")
    merge_options(cfg, [w for key, value in settings.items() for w in (f"FFT.{key.replace('__', '.')}", str(value))])
    return cfg


@dataclass
class Walker:
    x: float
    y: float = 80
    speed: float = 0  # pixels a frame
    hidden: range = range(0)
    turns_at: int = 10**9
    size: tuple = (30, 80)

    def box(self, frame):
        x = self.x + self.speed * min(frame, 2 * self.turns_at - frame)
        return np.array([x, self.y, x + self.size[0], self.y + self.size[1]], float)


def background(seed=0):
    coarse = np.random.default_rng(seed).integers(60, 200, (SIZE[1] // 16, SIZE[0] // 16, 3), np.uint8)
    return cv2.resize(coarse, SIZE, interpolation=cv2.INTER_CUBIC)


@dataclass
class World:
    walkers: list
    frame: int = 0
    seed: int = 0
    least_score: float = 0.01  # the refiner's, for a box on nobody
    class_names: list = field(default_factory=lambda: ["person"])

    def visible(self, frame):
        shown = [n for n, walker in enumerate(self.walkers) if frame not in walker.hidden]
        return [n for n in shown if boxes.inside_shares(self.walkers[n].box(frame), SIZE) > 0.5]

    def truth(self, frame):
        return np.array([self.walkers[n].box(frame) for n in self.visible(frame)]).reshape(-1, 4)

    def detections(self, frame, score=0.95):
        return np.pad(self.truth(frame), ((0, 0), (0, 1)), constant_values=score)

    def picture(self, frame):
        image = background(self.seed)
        for n in self.visible(frame):
            x1, y1, x2, y2 = self.walkers[n].box(frame).round().astype(int).tolist()
            cv2.rectangle(image, (x1, y1), (x2 - 1, y2 - 1), COLOURS[n % 4], cv2.FILLED)
            cv2.line(image, (x1 + 4, y1 + 4), (x2 - 5, y2 - 5), (250, 250, 250), 4)
        return image

    def move(self, moved, ages):
        result = moved.copy()
        for row, (box, age) in enumerate(zip(moved, ages, strict=True)):
            walker = max(self.walkers, key=lambda walker: boxes.iou(walker.box(self.frame - age), box))
            result[row] += walker.box(self.frame) - walker.box(self.frame - age)
        return result, np.full(moved.shape, 0.02)

    def camera(self, targets):
        return np.eye(2, 3)

    def refine(self, proposals):
        truth = np.vstack([self.truth(self.frame), [-9, -9, -8, -8]])
        overlaps = boxes.pairwise_iou(proposals, truth)
        found = overlaps.max(axis=1) > 0.4
        refined = np.where(found[:, None], truth[overlaps.argmax(axis=1)], proposals)
        scores = np.where(found, 0.9 + 0.09 * overlaps.max(axis=1), self.least_score)
        return refined, scores, np.zeros(len(proposals), int)

    def describe(self, found, rows):
        return describe(self.picture(self.frame), found)

    def track(self, cfg, length, detections=None, fps=10):
        """Each frame's Tracks. `detections` maps a frame to its rows, where they aren't the truth."""
        self.tracker = tracker = (
            PaperTracker(cfg.FFT, fps) if cfg.FFT.TRACKER == "paper" else OnlineTracker(cfg.FFT, fps, ASSOCIATOR)
        )
        refiner, history = None if cfg.FFT.FUSE.RULE == "none" else self, []
        for self.frame in range(length):
            supplied = Detections.convert((detections or {}).get(self.frame, self.detections(self.frame)))
            appearance = self.describe if cfg.FFT.MATCH.APPEARANCE else None
            cues = Cues(self.frame / fps, 1 / fps, SIZE, 0, self, refiner, appearance)
            history.append(tracker.update(supplied, cues))
        return history

    def ids(self, history, walker):
        """The ids that have sat on a walker while it was visible and clear of the others."""
        found = []
        for frame, tracks in enumerate(history):
            box = self.walkers[walker].box(frame)
            if walker in self.visible(frame) and (boxes.iou(self.truth(frame), box) > 0.3).sum() == 1:
                found += tracks.ids[boxes.iou(tracks.boxes, box) > 0.6].tolist()
        return list(dict.fromkeys(found))


def assert_same(history, other):
    assert len(history) == len(other)
    for ours, theirs in zip(history, other, strict=True):
        for name in ("ids", "boxes", "scores", "classes", "detection_index"):
            np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))
