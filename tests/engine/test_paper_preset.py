"""The full-size networks, from random weights in the published files' formats."""

import pickle
import shutil

import numpy as np
import pytest
import torch
from detectron2.modeling import build_model
from footage import flowfuse, read_rows, write_sequence
from scenes import CONFIGS
from training import curves, train_net

from flowfuse.config import merge_file
from flowfuse.modeling.build import default_config
from flowfuse.modeling.flow import FlowNet2
from flowfuse.modeling.weights import read_checkpoint


def write_published_files(folder):
    torch.manual_seed(0)
    torch.save({"epoch": 0, "state_dict": FlowNet2().half().state_dict()}, folder / "FlowNet2_checkpoint.pth.tar")
    cfg = default_config()
    merge_file(cfg, CONFIGS / "paper" / "Base-FuseTracker.yaml")
    cfg.MODEL.DEVICE = "cpu"
    blobs = {}
    for name, tensor in build_model(cfg).backbone.bottom_up.state_dict().items():
        for ours, theirs in [
            ("stem.conv1.norm", "res_conv1_bn"),
            ("stem.conv1", "conv1"),
            ("shortcut", "branch1"),
            (".conv1", ".branch2a"),
            (".conv2", ".branch2b"),
            (".conv3", ".branch2c"),
            ("norm", "bn"),
            ("bn.weight", "bn.s"),
            ("weight", "w"),
            ("bias", "b"),
        ]:
            name = name.replace(ours, theirs)
        if "running" not in name:
            damped = name.endswith(("branch2c.bn.s", "conv1_bn.s"))  # or a hundred random layers overflow
            blobs[name.replace(".", "_")] = tensor.numpy() * np.float32(0.05 if damped else 1)
    (folder / "R-101.pkl").write_bytes(pickle.dumps({"blobs": blobs}, 2))
    return blobs


@pytest.fixture
def folder(tmp_path):
    yield tmp_path
    shutil.rmtree(tmp_path)  # over a gigabyte


def test_both_networks_train_and_then_track(folder):
    blobs, clip = write_published_files(folder), write_sequence(folder / "clip", length=4)
    flownet = {"FFT.FLOW.ESTIMATOR_WEIGHTS": folder / "FlowNet2_checkpoint.pth.tar"}
    brief = {"DATASETS.TRAIN": [str(clip)], "SOLVER.EPOCHS": 1, "SOLVER.IMS_PER_BATCH": 2, "SOLVER.WARMUP_ITERS": 0}
    small = {"INPUT.MIN_SIZE_TRAIN": [120], "MODEL.ROI_HEADS.BATCH_SIZE_PER_IMAGE": 16}
    train_net("paper/mot17_flow.yaml", folder / "flow", **brief, **flownet)
    train_net("paper/mot17_fuse_stage1.yaml", folder / "fuse", MODEL__WEIGHTS=folder / "R-101.pkl", **brief, **small)
    assert [curves(folder / name)[-1]["iteration"] for name in ("flow", "fuse")] == [1, 1]  # four samples in twos
    trained = read_checkpoint(folder / "fuse" / "model_final.pth")["model"]
    for ours, theirs in [("stem.conv1", "conv1_w"), ("res4.22.conv3", "res4_22_branch2c_w")]:  # loaded, then trained
        assert 0 < abs(trained[f"backbone.bottom_up.{ours}.weight"].numpy() - blobs[theirs]).max() < 1e-3

    settings = {
        **flownet,
        "FFT.FLOW.WEIGHTS": folder / "flow" / "model_final.pth",
        "FFT.FUSE.WEIGHTS": folder / "fuse" / "model_final.pth",
        "FFT.FUSE.SHORT_SIDE": 120,
        "FFT.THRESH_SCORE": 0.01,
    }
    words = [word for pair in settings.items() for word in pair]
    assert flowfuse("track", clip, "--preset", "paper", "--out", folder / "out", *words).status == 0
    assert set(read_rows(folder / "out" / "clip.txt")[:, 0]) == {1, 2, 3, 4}
