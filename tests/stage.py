"""Drawn footage for the whole predictor: textured things on any path, before a camera that may move."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache

import cv2
import numpy as np

from flowfuse import FFTPredictor, boxes

WIDTH, HEIGHT, MARGIN = 640, 400, 400
PERSON, CAR, BALL = 0, 2, 32


@cache
def texture(seed, width, height, contrast=60):
    rng = np.random.default_rng(seed)
    layers = [cv2.resize(rng.normal(size=(height // s + 2, width // s + 2)), (width, height)) for s in (5, 14, 40, 150)]
    return (rng.uniform(50, 200, 3) + contrast * sum(layers)[..., None] / 3).clip(0, 255).astype(np.uint8)


@dataclass
class Actor:
    path: Callable  # from a frame's number to the top left corner, or to None where it isn't there
    size: tuple = (80, 60)
    label: int = CAR
    score: float = 0.9
    look: int | None = None  # the seed of its texture; by default its own


@dataclass
class Stage:
    actors: list
    length: int
    fps: float = 25
    camera: Callable = lambda frame: (0, 0)
    noise: float = 0.01  # of the detections, in box sizes
    seed: int = 0
    pictures: list = field(default_factory=list)
    detections: list = field(default_factory=list)
    truths: list = field(default_factory=list)  # for each frame, boxes by actor

    def __post_init__(self):
        rng, ground = np.random.default_rng(self.seed), texture(99, WIDTH + 2 * MARGIN, HEIGHT + 2 * MARGIN, 40)
        for frame in range(self.length):
            canvas, rows, truth = ground.copy(), [], {}
            left, top = np.round(self.camera(frame)).astype(int)
            for number, actor in enumerate(self.actors):
                if (corner := actor.path(frame)) is None:
                    continue
                (x, y), (w, h) = np.round(corner).astype(int), actor.size
                whole = np.array([x - left, y - top, x - left + w, y - top + h], float)
                if (share := boxes.inside_shares(whole, (WIDTH, HEIGHT))) > 0:
                    canvas[MARGIN + y :, MARGIN + x :][:h, :w] = texture(actor.look or number + 1, w, h)
                if share > 0.25:
                    truth[number] = boxes.clip(whole, WIDTH, HEIGHT)
                    score = min(actor.score + rng.uniform(-0.01, 0.01), 1)
                    rows.append([*truth[number] + rng.normal(0, self.noise, 4) * (w, h, w, h), score, actor.label])
            self.pictures.append(canvas[MARGIN + top :, MARGIN + left :][:HEIGHT, :WIDTH].copy())
            self.detections.append(np.array(rows).reshape(-1, 6))
            self.truths.append(truth)

    def track(self, cfg, every=1, pixels=True):
        predictor = FFTPredictor(cfg, self.fps, image_size=(HEIGHT, WIDTH))
        return [
            predictor(picture if pixels else None, None if frame % every else rows)
            for frame, (picture, rows) in enumerate(zip(self.pictures, self.detections, strict=True))
        ]

    def follow(self, history):
        """For each actor and each frame that it is in: the id that overlaps it most, or 0, and their IoU."""
        seen = defaultdict(list)
        for truth, tracks in zip(self.truths, history, strict=True):
            for number, box in truth.items():
                overlaps = np.append(boxes.iou(tracks.boxes, box), 0.3)
                seen[number].append((np.append(tracks.ids, 0)[overlaps.argmax()], overlaps[:-1].max(initial=0)))
        return [np.array(seen[number]).T for number in range(len(self.actors))]

    def ids(self, history):
        """For each actor, the ids that it has had, in order."""
        return [list(dict.fromkeys(ids[ids > 0].astype(int).tolist())) for ids, _ in self.follow(history)]

    def keeps_ids(self, history, share=0.8):
        """Whether each actor has one id of its own, in this ``share`` of its frames."""
        ids = self.ids(history)
        is_own = all(len(each) == 1 for each in ids) and len({each[0] for each in ids}) == len(ids)
        return is_own and all((each > 0).mean() >= share for each, _ in self.follow(history))

    def mean_iou(self, history):
        return np.concatenate([overlaps for _, overlaps in self.follow(history)]).mean()
