"""A detector of COCO's 80 classes as a detector of people."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

COCO_LOGITS = 81  # person is the first, and background the last
_PREDICTOR = "roi_heads.box_predictor"


class PersonLogits(nn.Linear):
    """COCO's classifier with two outputs: person, and all else. Their softmax is COCO's own chance of a person.

    Comparing person with background alone would pass a dog as a person, whenever it is more person than background.
    """

    def forward(self, features: Tensor) -> Tensor:
        logits = super().forward(features).float()
        return torch.cat([logits[:, :1], logits[:, 1:].logsumexp(dim=1, keepdim=True)], dim=1)


def _is_coco_for_people(weights: dict[str, Tensor], classes: Sequence[str]) -> bool:
    return list(classes) == ["person"] and len(weights.get(f"{_PREDICTOR}.cls_score.bias", ())) == COCO_LOGITS


def fit_classifier(model: nn.Module, weights: dict[str, Tensor], classes: Sequence[str]) -> None:
    """Give ``model`` a classifier of the size of ``weights``', if they are COCO's and ``classes`` is just people."""
    if _is_coco_for_people(weights, classes):
        old = model.get_parameter(f"{_PREDICTOR}.cls_score.weight")
        model.set_submodule(f"{_PREDICTOR}.cls_score", PersonLogits(old.shape[1], COCO_LOGITS, device=old.device))


def keep_person_regressor(weights: dict[str, Tensor], classes: Sequence[str]) -> dict[str, Tensor]:
    """Under the same condition, drop the other classes' box regressors."""
    if not _is_coco_for_people(weights, classes):
        return weights
    return {name: t[:4] if name.startswith(f"{_PREDICTOR}.bbox_pred.") else t for name, t in weights.items()}
