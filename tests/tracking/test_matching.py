from itertools import permutations

import numpy as np
import pytest
import torch
import torchvision

from flowfuse import boxes
from flowfuse.tracking.matching import assign


def random_boxes(rng, count):
    corners = rng.uniform(0, 60, (count, 2))
    return np.hstack([corners, corners + rng.uniform(10, 50, (count, 2))])


@pytest.mark.parametrize("seed", range(5))
def test_iou_and_nms_agree_with_torchvision(seed):
    rng = np.random.default_rng(seed)
    some, scores = random_boxes(rng, 60), rng.random(60)
    tensor = torch.from_numpy(some)
    np.testing.assert_allclose(boxes.pairwise_iou(some, some), torchvision.ops.box_iou(tensor, tensor))
    assert boxes.nms(some, scores, 0.4).tolist() == sorted(
        torchvision.ops.nms(tensor, torch.tensor(scores), 0.4).tolist()
    )


@pytest.mark.parametrize("seed", range(10))
def test_optimal_matching_finds_what_brute_force_finds(seed):
    gains = np.random.default_rng(seed).normal(size=(4, 5))
    chosen = assign(*np.indices(gains.shape).reshape(2, -1), gains.ravel())
    best = max(np.maximum(gains[range(4), choice], 0).sum() for choice in permutations(range(5), 4))
    assert gains.ravel()[chosen].sum() == pytest.approx(best)
