import numpy as np
import pytest
import torch
from detectron2.layers import ROIAlign
from detectron2.structures import Boxes, Instances
from scenes import Walker, World, config

from flowfuse import FFTPredictor
from flowfuse.modeling.build import load_network
from flowfuse.modeling.pooling import SeparableROIAlign
from flowfuse.runtime.torch_network import TorchNetwork

WORLD = World([Walker(20, speed=5), Walker(200)])


@pytest.fixture
def shipped():
    return load_network("flowfuse://fuse_tracker.safetensors")


def count_calls(module):
    calls = []
    module.register_forward_hook(lambda *_: calls.append(None))
    return calls


@torch.no_grad()
def test_refining_gives_detectron2s_own_prediction_for_every_box_in_order(shipped):
    model, _ = shipped
    features = model.backbone(torch.randn(1, 3, 256, 320, generator=torch.Generator().manual_seed(0)))
    proposals = torch.tensor([[20.0, 80, 50, 160], [0, 0, 320, 240], [20, 80, 50, 160], [300, 5, 310, 9]])
    refined, scores, _ = model.refine(features, proposals)
    heads, as_instances = model.roi_heads, [Instances((240, 320), proposal_boxes=Boxes(proposals))]
    pooled = heads.box_pooler([features[name] for name in heads.box_in_features], [Boxes(proposals)])
    predictions = heads.box_predictor(heads.box_head(pooled))
    torch.testing.assert_close(refined, heads.box_predictor.predict_boxes(predictions, as_instances)[0])
    torch.testing.assert_close(scores, heads.box_predictor.predict_probs(predictions, as_instances)[0][:, 0])
    torch.testing.assert_close(model.refine(features, proposals.flip(0))[0], refined.flip(0), atol=1e-3, rtol=0)


@pytest.mark.parametrize("name", ["fast", "literal"])
def test_the_backbone_runs_once_a_frame_and_the_rpn_only_without_detections(name, shipped, monkeypatch):
    monkeypatch.setattr("flowfuse.tracking.measuring.LEAST_GAIN", 0)  # so that the refiner never rests
    model, cfg = shipped
    backbone, rpn = count_calls(model.backbone), count_calls(model.proposal_generator.rpn_head)
    predictor = FFTPredictor(
        config(name, FUSE__SHORT_SIDE=160, THRESH_SCORE=0.001), 2, network=TorchNetwork(model, cfg)
    )
    for frame in range(4):
        predictor(WORLD.picture(frame), WORLD.detections(frame))
    assert (len(backbone), len(rpn)) == (4, 0)
    predictor.reset()
    predictor(WORLD.picture(4))
    assert (len(backbone), len(rpn)) == (5, 1)


@torch.no_grad()
def test_proposals_are_among_those_of_detectron2s_rpn(shipped):
    model, _ = shipped
    images = model.preprocess_image([{"image": torch.from_numpy(WORLD.picture(0)[:224]).permute(2, 0, 1)}])
    features, rpn = model.backbone(images.tensor), model.proposal_generator
    ours = Boxes(model.propose(features, torch.tensor([0.01]))[:10])
    ours.clip((224, 320))
    rpn.nms_thresh, rpn.post_nms_topk[False] = 1.0, 1200
    theirs = rpn(images, features)[0][0].proposal_boxes.tensor
    assert len(ours) == 10
    torch.testing.assert_close(ours.tensor[0], theirs[0])
    assert (ours.tensor[:, None] - theirs).abs().amax(dim=2).amin(dim=1).max() < 1e-3
    assert len(model.propose(features, torch.tensor([1.0]))) == 0


def test_separable_pooling_matches_roi_align_forward_and_backward():
    torch.manual_seed(0)
    reference, features = ROIAlign((7, 5), 1 / 8, 2), torch.randn(3, 4, 11, 13, requires_grad=True)
    rois = torch.tensor([[0, 3, 4, 50, 70], [0, -30, -20, 40, 30], [2, 60, 50, 140, 120], [2, 10, 10, 12, 13.0]])
    ours, theirs = SeparableROIAlign(reference)(features, rois), reference(features, rois)
    np.testing.assert_allclose(ours.detach(), theirs.detach(), atol=1e-5)
    weights = torch.randn_like(theirs)
    np.testing.assert_allclose(*(torch.autograd.grad(each, features, weights)[0] for each in (ours, theirs)), atol=1e-4)
