"""FlowTracker's samples: two frames, and the boxes of the objects that both show."""

from collections import defaultdict, deque
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, lru_cache

import cv2
import numpy as np
from detectron2.config import CfgNode
from detectron2.data import DatasetCatalog, MetadataCatalog

from .. import boxes as geometry
from ..io.media.images import read_image
from ..runtime.flow import DIS_NAMES, FlowFrame
from ..runtime.patches import box_deltas
from .datasets import record_boxes
from .jitter import jitter_boxes
from .synthetic import draw_pair

SYNTHETIC = "synthetic"  # as a dataset's name: drawn scenes, which need no files
SCENE_USES = 6  # drawing a scene costs more than learning from it, so it is used again with other flips and jitter
RECENT_SCENES = 32  # for each interval
CACHED_PIXELS = 50_000_000  # decoding costs far more than a small frame's flow
Pair = tuple[FlowFrame, FlowFrame, np.ndarray, np.ndarray]  # two frames, and the boxes in each

DatasetCatalog.register(SYNTHETIC, lambda: [{"annotations": []}] * 1000)
MetadataCatalog.get(SYNTHETIC).set(thing_classes=["person"])


def make_pairs(records: list[dict], intervals: Sequence[int]) -> list[dict]:
    """Pair each frame of a sequence with those ``intervals`` later. A still image is moved synthetically instead."""
    frames = {(record["sequence"], record["frame"]): record for record in records if "sequence" in record}
    pairs = []
    for record in records:
        for interval in intervals:
            if "sequence" not in record:
                pairs.append({"interval": interval, "still": record.get("file_name")})
            elif (later := frames.get((record["sequence"], record["frame"] + interval))) is not None:
                pair = {"interval": interval, "sequence": record["sequence"], "first": record, "second": later}
                if _track_rows(record).keys() & _track_rows(later).keys():
                    pairs.append(pair)
    return pairs


def _track_rows(record: dict) -> dict[int, int]:
    return {
        each["track_id"]: row
        for row, each in enumerate(record["annotations"])
        if not each["iscrowd"] and min(each["bbox"][2] - each["bbox"][0], each["bbox"][3] - each["bbox"][1]) > 1
    }


class PairMapper:
    def __init__(self, cfg: CfgNode, is_train: bool) -> None:
        self.settings, self.max_pixels, self.is_train = cfg.INPUT.PAIRS, cfg.FFT.FLOW.PIXELS, is_train
        self._sends_colour = cfg.FFT.FLOW.ESTIMATOR not in DIS_NAMES
        self._scenes: dict[int, deque[Pair]] = defaultdict(deque)

    def __call__(self, pair: dict) -> dict:
        rng = np.random.default_rng(np.random.randint(2**31))
        first, second, boxes, targets = self._read(pair) if "sequence" in pair else self._draw(pair, rng)
        if self.is_train and self.settings.BOXES:
            chosen = np.resize(rng.permutation(len(boxes)), self.settings.BOXES)
            boxes, targets = boxes[chosen], targets[chosen]
        if self.is_train and self.settings.FLIP and rng.random() < 0.5:
            first, second, boxes, targets = second, first, targets, boxes
        if self.is_train and self.settings.FLIP and rng.random() < 0.5:
            boxes, targets = (geometry.mirror(b, first.grey.shape[1] / first.scale[0]) for b in (boxes, targets))
            first, second = (FlowFrame(f.colour[:, ::-1], cv2.flip(f.grey, 1), f.scale) for f in (first, second))
        if not self._sends_colour:  # DIS reads only grey, and sending colour from a worker slows each step
            first, second = (replace(frame, colour=np.empty(0, np.uint8)) for frame in (first, second))
        seen = jitter_boxes(boxes, self.settings.JITTER, self.settings.JITTER_MIN_IOU, rng) if self.is_train else boxes
        return {
            "frames": (first, second),
            "interval": pair["interval"],
            "boxes": seen,
            "targets": targets,
            "deltas": box_deltas(seen, targets if self.settings.UNDO_JITTER else targets + seen - boxes),
        }

    def _draw(self, pair: dict, rng: np.random.Generator) -> Pair:
        recent = self._scenes[pair["interval"]]
        if self.is_train and len(recent) == RECENT_SCENES and rng.random() > 1 / SCENE_USES:
            return recent[rng.integers(RECENT_SCENES)]
        first, second, boxes, targets = draw_pair(pair["interval"], rng, pair["still"] and read_image(pair["still"]))
        recent.append((FlowFrame.of(first, self.max_pixels), FlowFrame.of(second, self.max_pixels), boxes, targets))
        if len(recent) > RECENT_SCENES:
            recent.popleft()
        return recent[-1]

    def _read(self, pair: dict) -> Pair:
        records = pair["first"], pair["second"]
        rows = [_track_rows(record) for record in records]
        shared = sorted(rows[0].keys() & rows[1].keys())
        boxes, targets = (record_boxes(r)[0][[row[i] for i in shared]] for r, row in zip(records, rows, strict=True))
        before, after = (_frame_reader(self.max_pixels)(record["file_name"]) for record in records)
        return before, after, boxes, targets


@cache
def _frame_reader(max_pixels: int) -> Callable[[str], FlowFrame]:
    remembered = CACHED_PIXELS // max_pixels if max_pixels else 0
    return lru_cache(remembered)(lambda path: FlowFrame.of(read_image(path), max_pixels))
