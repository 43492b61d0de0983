"""From a dataset record to one of FuseTracker's training samples."""

import numpy as np
import torch
from detectron2.config import CfgNode
from detectron2.data import detection_utils
from detectron2.data import transforms as T
from detectron2.structures import Boxes, Instances

from .. import boxes as geometry
from ..errors import InputError
from ..io.media.images import read_image
from .crops import PersonCrop
from .crowds import find_cutouts, paste_crowd
from .datasets import record_boxes
from .jitter import jitter_boxes
from .photometric import degrade, recolour
from .teacher import Teacher


class DetectionMapper:
    """Like Detectron2's ``DatasetMapper``, but it keeps the regions to ignore and can crop around people."""

    def __init__(self, cfg: CfgNode, records: list[dict]) -> None:
        """``records`` supply the people to paste."""
        crop = cfg.INPUT.PERSON_CROP
        self.crop = PersonCrop(crop.HEIGHTS, crop.SIZES, crop.DISTRACTORS, crop.LEANING) if crop.ENABLED else None
        self.crowded_share, self.cutouts = crop.CROWDED, find_cutouts(records) if crop.CROWDED else []
        if crop.CROWDED and not self.cutouts:
            raise InputError(
                "INPUT.PERSON_CROP.CROWDED pastes in upright objects along their COCO outlines, "
                "but DATASETS.TRAIN has none: add such a data set, or set it to 0"
            )
        self.resize_and_flip = T.AugmentationList(detection_utils.build_augmentation(cfg, is_train=True))
        self.is_rgb = cfg.INPUT.FORMAT == "RGB"
        self.jittered_proposals = cfg.MODEL.FUSE_TRACKER.JITTERED_PROPOSALS
        self.teacher = Teacher(cfg.DISTILLATION.TEACHER) if cfg.DISTILLATION.TEACHER else None

    def __call__(self, record: dict) -> dict:
        rng = np.random.default_rng(np.random.randint(2**31))  # Detectron2 seeds the global one in each worker
        image, (boxes, ignored) = read_image(record["file_name"]), record_boxes(record)
        classes = np.array([each["category_id"] for each in record["annotations"]], np.int64)
        if self.crop:
            others, _ = record_boxes({"annotations": record["others"]})
            if record.get("is_background"):
                others = np.array([[0, 0, *image.shape[1::-1]]], float)
            image, boxes, ignored = self.crop(image, boxes, ignored, others, rng)
            if self.cutouts and rng.random() < self.crowded_share:
                boxes, ignored, pasted = paste_crowd(image, boxes, ignored, self.cutouts, rng)
                classes = np.concatenate([classes, pasted])
            image = degrade(recolour(image, rng), rng)
        else:
            sample = T.AugInput(image, boxes=boxes.astype(np.float32))
            self.resize_and_flip(sample)
            image, boxes = sample.image, geometry.clip(sample.boxes, *sample.image.shape[1::-1])
        present = (geometry.sizes(boxes) > 1).all(axis=1)
        wanted = present & ~ignored
        near = jitter_boxes(boxes[wanted].repeat(self.jittered_proposals, axis=0), 0.3, 0.3, rng)
        height, width = image.shape[:2]
        return {
            "image": torch.from_numpy(np.ascontiguousarray(image[..., ::-1] if self.is_rgb else image)).permute(
                2, 0, 1
            ),
            "height": height,
            "width": width,
            "instances": Instances(
                (height, width), gt_boxes=_boxes(boxes[wanted]), gt_classes=torch.from_numpy(classes[wanted])
            ),
            "ignored_boxes": _boxes(boxes[present & ignored]),
            "jittered_boxes": _boxes(geometry.clip(near, width, height)),
            **({"teacher_features": self.teacher(image)} if self.teacher else {}),
        }


def _boxes(array: np.ndarray) -> Boxes:
    return Boxes(torch.as_tensor(array, dtype=torch.float32))
