import copy

import pytest
import torch
from detectron2.checkpoint import DetectionCheckpointer
from detectron2.modeling import build_model
from scenes import CONFIGS

from flowfuse.config import merge_file
from flowfuse.modeling.backbone import MobileNet
from flowfuse.modeling.build import default_config, load_network
from flowfuse.modeling.pruning import prune
from flowfuse.modeling.weights import load_weights


@torch.no_grad()
def test_channels_that_repeat_others_go_and_the_output_stays():
    torch.manual_seed(0)
    whole = MobileNet("mobilenetv3_large_100.ra_in1k", False, 0).stages[2][1:2]  # 40 to 120 channels, with a gate
    (block,) = whole
    for tensor in (block.conv_pw.conv.weight, block.conv_dw.conv.weight, block.se.conv_expand.weight):
        tensor[64:] = tensor[:56]
    narrow, images = copy.deepcopy(whole), torch.randn(8, 40, 32, 32)
    assert [widths for _, *widths in prune(narrow, images, error=1e-3)] == [[120, 64]]
    unseen = torch.randn(2, 40, 32, 32)
    assert (narrow(unseen) - whole(unseen)).std() < 0.02 * (whole(unseen) - unseen).std()


@pytest.mark.parametrize("way", ["flowfuse", "detectron2"])
def test_a_config_builds_whichever_widths_its_weights_have(way, tmp_path):
    cfg = default_config()
    merge_file(cfg, CONFIGS / "Base-FFT.yaml")
    cfg.MODEL.DEVICE = "cpu"
    full, pruned = build_model(cfg).state_dict(), load_network("flowfuse://fuse_tracker.safetensors")[0].state_dict()
    assert sum(t.numel() for t in pruned.values()) < 0.7 * sum(t.numel() for t in full.values())
    for weights in (full, pruned):
        torch.save({"model": weights}, tmp_path / "model.pth")
        cfg.MODEL.WEIGHTS = str(tmp_path / "model.pth") if way == "detectron2" else ""
        model = build_model(cfg)
        DetectionCheckpointer(model).load(cfg.MODEL.WEIGHTS) if cfg.MODEL.WEIGHTS else load_weights(model, weights, "")
        torch.testing.assert_close(model.state_dict(), weights)
