"""The accuracy suite's cells, and the conditions that make them from a labelled sequence."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from flowfuse.errors import InputError
from flowfuse.io.media.images import read_image
from flowfuse.io.sequences import Sequence, find_sequences
from flowfuse.io.sources import Footage, Source

CONDITIONS = {
    "native": "det/det.txt, on every frame",
    "low": "the same, at about 2.5 frames a second",
    "weak": "det/weak.txt",
    "yolox": "det/yolox.txt",
    "sparse": "det/det.txt on one frame in five, though all are scored",
    "shake": "a shaking camera",
    "exact": "the true boxes as detections, with the distractors made objects",
    "frames": "no detections, so the built-in detector runs",
}
DOMAINS = {  # each one's folder in DATA, and its conditions beside the native one
    "walk": ("val", "low weak yolox sparse shake"),
    "soccer": ("video/soccer", "low sparse exact"),
    "traffic": ("video/traffic", "low sparse"),
    **{name: (f"boxes/val/{name}", "") for name in ("kitti", "bdd", "sports", "mot17")},
}
LOW_FPS = 2.5
SPARSE_STEP = 5
SHAKE = 0.015  # the standard deviation of the picture's offset, as a share of its width


class Cell(NamedTuple):
    folder: Path  # of sequences
    condition: str


def suite_cells(data: Path) -> dict[str, Cell]:
    """The cells whose sequences are in ``data``, by name."""
    return {
        f"{domain}-{condition}".removesuffix("-native"): Cell(data / folder, condition)
        for domain, (folder, conditions) in DOMAINS.items()
        if find_sequences(data / folder)
        for condition in ("native", *conditions.split())
    }


def with_frames(sequence: Sequence, scratch: Path) -> Sequence:
    """A sequence whose frames are in a video.mp4 gets them as JPEG files in ``scratch``, as benchmarks ship them."""
    video = sequence.folder / "video.mp4"
    if not video.exists() or Source.from_sequence(sequence).has_frames:
        return sequence
    scratch.mkdir()
    capture = cv2.VideoCapture(str(video))
    while capture.grab():
        cv2.imwrite(str(scratch / f"{capture.get(cv2.CAP_PROP_POS_FRAMES):06.0f}.jpg"), capture.retrieve()[1])
    if not any(scratch.iterdir()):
        raise InputError(f"{video}: not a readable video")
    return replace(sequence, image_folder=scratch)


def under_condition(sequence: Sequence, condition: str, scratch: Path) -> tuple[Footage, int]:
    """The footage to track, and the step between the frames to take from it. What changes goes in ``scratch``."""
    if condition in ("sparse", "shake", "exact"):
        sequence = _rewritten(sequence, condition, scratch)
    source = Source.from_sequence(sequence)
    if condition in ("weak", "yolox"):
        source = replace(source, detections=sequence.folder / "det" / f"{condition}.txt")
    elif condition == "frames":
        source = replace(source, detections=None)
    footage = Footage(source)
    return footage, max(round(footage.fps / LOW_FPS), 1) if condition == "low" else 1


def _rewritten(sequence: Sequence, condition: str, scratch: Path) -> Sequence:
    truth = _read_rows(sequence.ground_truth, condition)
    if condition == "exact":
        truth[:, 6:8] = 1  # considered, and of the class that is scored
        found = np.column_stack([truth[:, 0], np.full(len(truth), -1), truth[:, 2:7]])
    else:
        found = _read_rows(sequence.detections, condition)
    if condition == "sparse":
        found = found[found[:, 0] % SPARSE_STEP == 1]
    if condition == "shake":
        offsets = _write_shaken(sequence.list_images(), scratch / "img1")
        sequence = replace(sequence, image_folder=scratch / "img1")
        truth[:, 2:4] += offsets[truth[:, 0].astype(int) - 1]
        found[:, 2:4] += offsets[found[:, 0].astype(int) - 1]
    for name, rows in {"gt.txt": truth, "det.txt": found}.items():
        np.savetxt(scratch / name, rows, fmt="%.8g", delimiter=",")
    if (labels := sequence.ground_truth.with_name("labels.txt")).exists():
        shutil.copyfile(labels, scratch / labels.name)
    return replace(sequence, ground_truth=scratch / "gt.txt", detections=scratch / "det.txt")


def _read_rows(path: Path | None, condition: str) -> np.ndarray:
    try:
        return np.loadtxt(str(path), delimiter=",", ndmin=2)
    except (OSError, ValueError):
        raise InputError(f"{path}: the condition `{condition}` needs it as plain MOTChallenge text") from None


def _write_shaken(images: list[Path], folder: Path) -> np.ndarray:
    """Write each image moved by whole pixels, with its edge drawn out over the gap, and give the offsets."""
    height, width = read_image(images[0]).shape[:2]
    # Neighbouring frames share half their noise, as a hand's tremor lasts longer than a frame.
    halves = np.random.default_rng(0).normal(scale=SHAKE * width / np.sqrt(2), size=(len(images) + 1, 2))
    offsets = np.rint(halves[:-1] + halves[1:]).astype(int)
    folder.mkdir()
    for path, (right, down) in zip(images, offsets, strict=True):
        if right or down:
            moved = read_image(path).take(np.arange(height) - down, axis=0, mode="clip")
            cv2.imwrite(str(folder / path.name), moved.take(np.arange(width) - right, axis=1, mode="clip"))
        else:
            shutil.copyfile(path, folder / path.name)
    return offsets
