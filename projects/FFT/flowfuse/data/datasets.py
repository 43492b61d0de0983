"""MOTChallenge, DanceTrack, KITTI and UA-DETRAC folders, and COCO JSON, in Detectron2's ``DatasetCatalog``."""

import os
import re
from collections.abc import Sequence as Names
from pathlib import Path

import numpy as np
from detectron2.config import CfgNode
from detectron2.data import DatasetCatalog, MetadataCatalog
from detectron2.data.datasets import register_coco_instances
from detectron2.structures import BoxMode
from PIL import Image

from ..errors import InputError
from ..io.formats import kitti
from ..io.media.images import list_images
from ..io.rows import GroundTruth
from ..io.sequences import Sequence, find_sequences
from ..structures import group_rows

HALVES = ("first-half", "second-half")
BACKGROUND = "background"
MIN_VISIBILITY = 0.15  # a person more hidden than this is neither a positive nor a negative


def register_mot_sequences(name: str, folder: str | Path, half: str | None = None) -> None:
    """Register a benchmark sequence, or a folder of them: every frame, or one of ``HALVES`` of each."""
    sequences = find_sequences(Path(folder))
    if not sequences:
        raise InputError(f"{folder}: no sequences of MOTChallenge, KITTI or UA-DETRAC here")
    truths = [sequence.read_ground_truth() for sequence in sequences if sequence.ground_truth.exists()]
    classes = sorted({label for truth in truths for label in truth.rows.class_names.values()}) or ["person"]
    DatasetCatalog.register(name, lambda: _load_sequences(sequences, half, classes))
    MetadataCatalog.get(name).set(thing_classes=classes, evaluator_type="mot", sequences=sequences, half=half)


def register_backgrounds(name: str, folder: Path) -> None:
    """Register the images in a folder and its subfolders as showing none of the classes to be learned."""
    images = [image for each in sorted(folder.glob("**/")) for image in list_images(each)]
    records = [{"file_name": str(image), "annotations": [], "is_background": True} for image in images]
    DatasetCatalog.register(name, lambda: records)
    MetadataCatalog.get(name).set(thing_classes=[])


def register_config_datasets(cfg: CfgNode) -> None:
    """Register each dataset that ``cfg`` names by path.

    That is ``FOLDER[@HALF]``, ``FOLDER@background`` or ``FILE.json[@IMAGE_FOLDER]``.
    A relative path that doesn't exist starts at ``$DETECTRON2_DATASETS``.
    """
    for name in {*cfg.DATASETS.TRAIN, *cfg.DATASETS.TEST} - set(DatasetCatalog):
        location, _, option = name.partition("@")
        path = _locate(location)
        if path.suffix.lower() == ".json":
            register_coco_instances(name, {}, str(path), str(_locate(option) if option else path.parent))
        elif option == BACKGROUND:
            register_backgrounds(name, path)
        elif option and option not in HALVES:
            raise InputError(f"dataset {name}: after @ comes {', '.join(HALVES)} or {BACKGROUND}")
        else:
            register_mot_sequences(name, path, option or None)


def _locate(location: str) -> Path:
    root = Path(os.environ.get("DETECTRON2_DATASETS", "datasets"))
    for path in (Path(location), root / location):
        if path.exists():
            return path
    raise InputError(f"dataset {location}: not registered, and no such path here or under {root}")


def frame_range(length: int, half: str | None) -> range:
    """The frame numbers of a split; the halves are CenterTrack's, which MOT17 papers report on."""
    middle = min(length // 2 + 1, length)
    return {None: range(1, length + 1), HALVES[0]: range(1, middle + 1), HALVES[1]: range(middle + 1, length + 1)}[half]


def _load_sequences(sequences: list[Sequence], half: str | None, classes: list[str]) -> list[dict]:
    records: list[dict] = []
    # MOT17 has each video three times, once for each detector.
    for sequence in {re.sub(r"-(DPM|FRCNN|SDP)$", "", each.name): each for each in sequences}.values():
        images, truth = sequence.list_images(), sequence.read_ground_truth()
        with Image.open(images[0]) as image:
            width, height = image.size
        annotations, rows = _annotations(truth, classes), group_rows(truth.rows.frames)
        for frame in frame_range(len(images), half):
            regions = [_annotation(box, n, True, -1) for box in truth.ignored_in(frame) for n in range(len(classes))]
            records.append(
                {
                    "file_name": str(images[frame - 1]),
                    "image_id": len(records) + 1,
                    "width": width,
                    "height": height,
                    "sequence": str(sequence.folder),
                    "frame": frame,
                    "annotations": [each for row in rows.get(frame, ()) for each in annotations[row]] + regions,
                }
            )
    return records


def _annotations(truth: GroundTruth, classes: list[str]) -> list[list[dict]]:
    """What each row teaches: an object, a region to ignore, both (for two classes), or nothing."""
    rows, labels, wanted = truth.rows, truth.rows.class_names, truth.considered
    if truth.visibility is not None:
        wanted = wanted & ((truth.visibility >= MIN_VISIBILITY) | (truth.visibility < 0))
    mistaken_for = {alike: label for label, alike in kitti.NEIGHBOURS.items() if truth.benchmark == "KITTI"}
    annotations = []
    for row, number in enumerate([] if rows.classes is None else rows.classes.tolist()):
        label = labels.get(number, "person" if truth.distractors[row] else "")
        roles = [(label, not wanted[row]), (mistaken_for.get(label, ""), True)]
        annotations.append(
            [
                _annotation(rows.boxes[row], classes.index(c), ignore, rows.ids[row])
                for c, ignore in roles
                if c in classes
            ]
        )
    return annotations


def _annotation(box: np.ndarray, category: int, ignore: bool, track_id: float) -> dict:
    return {
        "bbox": box.tolist(),
        "bbox_mode": BoxMode.XYXY_ABS,
        "category_id": category,
        "iscrowd": int(ignore),
        "track_id": int(track_id),
    }


def load_records(name: str, classes: Names[str]) -> list[dict]:
    """A dataset's records with only the annotations of ``classes``, numbered in that order."""
    try:
        records = DatasetCatalog.get(name)
    except OSError as error:
        raise InputError(f"dataset {name}: {error}") from None
    known = [label.lower() for label in MetadataCatalog.get(name).thing_classes]
    numbers = {known.index(label.lower()): n for n, label in enumerate(classes) if label.lower() in known}
    if known and not numbers:
        raise InputError(f"dataset {name} has none of DATASETS.CLASSES {list(classes)}; it has {known[:20]}")
    return [
        {
            **record,
            "others": [
                each for each in record["annotations"] if each["category_id"] not in numbers and not each.get("iscrowd")
            ],
            "annotations": [
                {**each, "category_id": numbers[each["category_id"]]}
                for each in record["annotations"]
                if each["category_id"] in numbers
            ],
        }
        for record in records
    ]


def record_boxes(record: dict) -> tuple[np.ndarray, np.ndarray]:
    """A record's x1 y1 x2 y2 boxes, and which of them are regions to ignore."""
    annotations = record["annotations"]
    boxes = [BoxMode.convert(each["bbox"], each["bbox_mode"], BoxMode.XYXY_ABS) for each in annotations]
    return np.array(boxes, float).reshape(-1, 4), np.array([each.get("iscrowd", 0) for each in annotations], bool)
