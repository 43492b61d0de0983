"""Learning from a teacher's feature maps, which say more about a picture than its boxes do."""

import torch
from torch import Tensor

SHARES = {"p3": 0.4, "p4": 0.4, "p5": 0.2}  # of the loss; the box head doesn't read p5
RIDGE = 1e-3


def distillation_loss(features: dict[str, Tensor], taught: list[dict[str, Tensor]]) -> Tensor:
    """From 0 to 1. ``taught`` has each image's maps from the teacher, without the padding of the batch."""
    losses = []
    for level, share in SHARES.items():
        targets = [maps[level] for maps in taught]
        own = [each[:, : to.shape[1], : to.shape[2]] for each, to in zip(features[level], targets, strict=True)]
        student, teacher = (torch.cat([each.flatten(1) for each in maps], dim=1) for maps in (own, targets))
        losses.append(share * unexplained_variance(student.float(), teacher.to(student.device)))
    return torch.stack(losses).sum()


def unexplained_variance(student: Tensor, teacher: Tensor) -> Tensor:
    """The share of the teacher's variance that the best linear map of the student misses. Rows are channels.

    The map is solved for in each batch, so the two networks need no common width, and checkpoints no extra layer.
    """
    with torch.autocast(student.device.type, enabled=False):
        student, teacher = (each - each.mean(dim=1, keepdim=True) for each in (student, teacher))
        with torch.no_grad():
            covariance = student @ student.T
            covariance.diagonal().add_(RIDGE * covariance.diagonal().mean())
            best = torch.linalg.solve(covariance, student @ teacher.T)
        return (best.T @ student - teacher).square().sum() / teacher.square().sum()
