"""FuseTracker (paper, 3.2): a Faster R-CNN that takes its proposals from outside."""

import torch
import torchvision
from detectron2.config import CfgNode, configurable
from detectron2.modeling import META_ARCH_REGISTRY, GeneralizedRCNN
from detectron2.structures import Boxes, Instances, pairwise_ioa, pairwise_iou

from .distillation import distillation_loss
from .pooling import SeparableROIAlign

MAX_PROPOSALS = 1000
Features = dict[str, torch.Tensor]


@META_ARCH_REGISTRY.register()
class FuseTracker(GeneralizedRCNN):
    """Called as a module, it is a detector. A tracker runs the backbone once a frame, and then its two methods."""

    @configurable
    def __init__(self, *, freeze_rpn: bool, distillation_weight: float, **kwargs: object) -> None:
        super().__init__(**kwargs)
        self.freeze_rpn, self.distillation_weight = freeze_rpn, distillation_weight
        self.proposal_generator.requires_grad_(not freeze_rpn)
        poolers = self.roi_heads.box_pooler.level_poolers
        for level, pooler in enumerate(poolers):
            if getattr(pooler, "aligned", False) and pooler.sampling_ratio > 0:
                poolers[level] = SeparableROIAlign(pooler)

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict:
        return {
            **super().from_config(cfg),
            "freeze_rpn": cfg.MODEL.FUSE_TRACKER.FREEZE_RPN,
            "distillation_weight": cfg.DISTILLATION.LOSS_WEIGHT,
        }

    def forward(self, batched_inputs: list[dict]) -> dict[str, torch.Tensor] | list[dict]:
        if not self.training:
            return self.inference(batched_inputs)
        images = self.preprocess_image(batched_inputs)
        features = self.backbone(images.tensor)
        truths = [sample["instances"].to(self.device) for sample in batched_inputs]
        with torch.set_grad_enabled(not self.freeze_rpn):
            proposals, rpn_losses = self.proposal_generator(images, features, truths)
        proposals = list(map(self._training_proposals, proposals, truths, batched_inputs))
        _, losses = self.roi_heads(images, features, proposals, truths)
        if taught := [sample["teacher_features"] for sample in batched_inputs if "teacher_features" in sample]:
            losses["loss_distillation"] = self.distillation_weight * distillation_loss(features, taught)
        return losses if self.freeze_rpn else {**losses, **rpn_losses}

    def _training_proposals(self, proposals: Instances, truth: Instances, sample: dict) -> Instances:
        """Add the jittered true boxes, and leave out what would be a negative inside a region to ignore."""
        none = Boxes(torch.zeros(0, 4))
        boxes = Boxes.cat([proposals.proposal_boxes, sample.get("jittered_boxes", none).to(self.device)])
        ignored = (pairwise_ioa(sample.get("ignored_boxes", none).to(self.device), boxes) > 0.6).any(dim=0)
        positive = (pairwise_iou(truth.gt_boxes, boxes) >= 0.5).any(dim=0)
        boxes = boxes[(positive | ~ignored) & boxes.nonempty()]
        return Instances(
            proposals.image_size, proposal_boxes=boxes, objectness_logits=boxes.tensor.new_zeros(len(boxes))
        )

    def propose(self, features: Features, min_objectness: torch.Tensor) -> torch.Tensor:
        """The RPN's boxes for a single image, the likeliest first: refined, they are the built-in detector's."""
        rpn = self.proposal_generator
        maps = [features[name] for name in rpn.in_features]
        # Unlike the RPN's own inference, this places, decodes and sorts only the few anchors that hold something.
        first_cells = rpn.anchor_generator([each[..., :1, :1] for each in maps])
        levels = zip(*rpn.rpn_head(maps), first_cells, rpn.anchor_generator.strides, strict=True)
        likely = [_likely_anchors(torch.logit(min_objectness), *level) for level in levels]
        logits, deltas, anchors = map(torch.cat, zip(*likely, strict=True))
        best = logits.argsort(descending=True)[: 6 * MAX_PROPOSALS]
        boxes = rpn.box2box_transform.apply_deltas(deltas[best], anchors[best])
        return boxes[torchvision.ops.nms(boxes, logits[best].float(), rpn.nms_thresh)[:MAX_PROPOSALS]]

    def refine(self, features: Features, boxes: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        """One box, score and class for each of a single image's ``boxes``, in order. The RPN doesn't run."""
        heads = self.roi_heads
        pooled = heads.box_pooler([features[name] for name in heads.box_in_features], [Boxes(boxes)])
        logits, deltas = heads.box_predictor(heads.box_head(pooled))
        chances = logits.float().softmax(dim=1)[:, :-1]
        # The score is the chance of any class, so that an object between two classes keeps a high one.
        scores, classes = chances.sum(dim=1), chances.argmax(dim=1)
        if deltas.shape[1] > 4:
            deltas = deltas.gather(1, 4 * classes[:, None] + torch.arange(4, device=classes.device))
        return heads.box_predictor.box2box_transform.apply_deltas(deltas, boxes), scores, classes


def _likely_anchors(
    floor: torch.Tensor, logits: torch.Tensor, deltas: torch.Tensor, first_cell: Boxes, stride: int
) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """The logits, deltas and boxes of one feature level's anchors whose logit passes ``floor``."""
    shape, y, x = torch.nonzero(logits[0] > floor, as_tuple=True)
    cell, channels = y * logits.shape[3] + x, 4 * shape[:, None] + torch.arange(4, device=shape.device)
    area = logits.shape[2] * logits.shape[3]
    anchors = first_cell.tensor[shape] + stride * torch.stack([x, y, x, y], dim=1)
    return logits.flatten()[shape * area + cell], deltas.flatten()[channels * area + cell[:, None]], anchors
