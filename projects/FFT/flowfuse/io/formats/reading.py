"""One reader for every format that detections and results come in."""

from pathlib import Path

from ..rows import BoxRows
from . import cvat_video, json_boxes, kitti, mot, yolo
from .numbering import UNKNOWN_CLIP, Clip
from .table import read_table

SUFFIXES = (".txt", ".csv", ".json", ".jsonl", ".tsv")


def read_boxes(path: Path, clip: Clip = UNKNOWN_CLIP) -> BoxRows:
    """Read a file of boxes, or a folder of YOLO labels. ``clip`` turns image names into frame numbers."""
    if path.is_dir():
        return yolo.read_labels(path, clip)
    if path.suffix.lower() == ".json":
        return json_boxes.read_coco(path, clip)
    if path.suffix.lower() == ".jsonl":
        return json_boxes.read_json_lines(path)
    if path.suffix.lower() in cvat_video.SUFFIXES:
        return cvat_video.read_boxes(path)
    table = read_table(path)
    if not kitti.is_kitti(table):
        return mot.parse_boxes(table, clip)
    rows = kitti.parse_boxes(table)
    return rows[~rows.of_class("dontcare")]


def find_boxes(folder: Path, name: str) -> Path | None:
    """The file in ``folder`` that holds the boxes of the sequence ``name``."""
    return next((path for suffix in SUFFIXES if (path := folder / f"{name}{suffix}").is_file()), None)
