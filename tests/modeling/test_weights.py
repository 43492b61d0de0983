import os
import pickle

import numpy as np
import pytest
import torch
from detectron2 import model_zoo
from detectron2.modeling import build_model
from detectron2.structures import Boxes
from scenes import World, config

from flowfuse import FFTPredictor, InputError
from flowfuse.config import PRESETS_DIR
from flowfuse.engine.checkpoint import Checkpointer
from flowfuse.engine.trainer import Trainer
from flowfuse.modeling.build import load_network
from flowfuse.modeling.export import export
from flowfuse.modeling.weights import read_checkpoint
from flowfuse.runtime.networks import open_network
from flowfuse.runtime.patches import CHANNELS


class Evil:
    def __init__(self, path):
        self.path = str(path)

    def __reduce__(self):
        return os.mkdir, (self.path,)


@pytest.mark.parametrize("name", ["evil.pkl", "evil.pth", "evil.safetensors"])
def test_loading_weights_runs_no_code(name, tmp_path):
    payload = {"model": Evil(tmp_path / "ran")}
    torch.save(payload, tmp_path / name) if name == "evil.pth" else (tmp_path / name).write_bytes(pickle.dumps(payload))
    with pytest.raises(InputError, match=f"{name}: not a readable weights file"):
        read_checkpoint(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_weights_that_leave_a_layer_untrained_are_refused(tmp_path):
    checkpoint = read_checkpoint("flowfuse://fuse_tracker.safetensors")
    del checkpoint["model"]["roi_heads.box_predictor.cls_score.weight"]
    torch.save(checkpoint, tmp_path / "partial.pth")
    with pytest.raises(InputError, match=r"partial\.pth: .*Missing.*cls_score"):
        FFTPredictor(config(FUSE__WEIGHTS=tmp_path / "partial.pth"))


def test_one_network_is_not_taken_for_the_other():
    with pytest.raises(InputError, match="holds a FlowTracker"):
        FFTPredictor(config(FUSE__WEIGHTS="flowfuse://flow_tracker"))


@torch.no_grad()
def test_a_zoo_checkpoint_loads_and_keeps_its_person_class(tmp_path):
    cfg = model_zoo.get_config("COCO-Detection/faster_rcnn_R_101_FPN_3x.yaml")
    cfg.MODEL.DEVICE = "cpu"
    torch.manual_seed(0)
    zoo = build_model(cfg).eval()
    arrays = {name: tensor.numpy() for name, tensor in zoo.state_dict().items()}
    arrays["proposal_generator.anchor_generator.cell_anchors.0"] = np.zeros((3, 4), np.float32)
    (tmp_path / "zoo.pkl").write_bytes(pickle.dumps({"model": arrays, "__author__": "Detectron2 Model Zoo"}, 2))
    ours, _ = load_network(tmp_path / "zoo.pkl", "flowfuse://R_101_FPN.yaml")

    features = {f"p{level}": torch.randn(1, 256, 2 ** (7 - level), 2 ** (7 - level)) for level in range(2, 7)}
    proposals, heads = torch.tensor([[10.0, 10, 50, 100], [0, 0, 120, 128]]), zoo.roi_heads
    logits, deltas = heads.box_predictor(
        heads.box_head(heads.box_pooler(list(features.values())[:4], [Boxes(proposals)]))
    )
    refined, scores, _ = ours.refine(features, proposals)
    torch.testing.assert_close(scores, logits.softmax(dim=1)[:, 0])
    torch.testing.assert_close(refined, heads.box_predictor.box2box_transform.apply_deltas(deltas[:, :4], proposals))


def test_a_coco_models_dog_is_no_person_in_training_or_once_exported(tmp_path):
    checkpoint, predictor = read_checkpoint("flowfuse://fuse_tracker.safetensors"), "roi_heads.box_predictor.cls_score"
    chances = torch.full((81,), 1e-9)
    chances[[0, 16, 80]] = torch.tensor([0.09, 0.9, 0.01])  # person, dog, background
    checkpoint["model"] |= {f"{predictor}.weight": torch.zeros(81, 256), f"{predictor}.bias": chances.log()}
    torch.save(checkpoint, tmp_path / "coco.pth")
    _, cfg = load_network(tmp_path / "coco.pth")
    cfg.MODEL.WEIGHTS, cfg.OUTPUT_DIR = str(tmp_path / "coco.pth"), str(tmp_path)
    checkpointer = Checkpointer(Trainer.build_model(cfg), cfg)
    checkpointer.load(cfg.MODEL.WEIGHTS)
    checkpointer.save("tuned")
    export(tmp_path / "tuned.pth", tmp_path / "people")
    for network in both_runtimes("FuseTracker", tmp_path / "people"):
        maps = network.encode(np.zeros((64, 64, 3), np.uint8))
        np.testing.assert_allclose(network.run("refine", np.float32([[5, 5, 30, 60]]), *maps)[1], [0.09], atol=1e-5)


def test_a_pth_is_refused_where_weights_only_can_be_bypassed(tmp_path, monkeypatch):
    torch.save({"model": {}}, tmp_path / "model.pth")
    monkeypatch.setattr(torch, "__version__", type(torch.__version__)("2.5.1"))
    with pytest.raises(InputError, match=r"PyTorch 2\.6 and later.*2\.5\.1"):
        read_checkpoint(tmp_path / "model.pth")


def both_runtimes(kind, stem):
    return [open_network(kind, f"{stem}{suffix}", "cpu", 1) for suffix in ("", ".safetensors")]


@pytest.mark.parametrize("exported_now", [False, True])
def test_fusetrackers_graphs_compute_what_its_checkpoint_does(exported_now, tmp_path):
    if exported_now:
        export("flowfuse://fuse_tracker.safetensors", tmp_path / "fuse_tracker")
    onnx, pytorch = both_runtimes("FuseTracker", (tmp_path if exported_now else PRESETS_DIR) / "fuse_tracker")
    image = np.tile(World([]).picture(0), (3, 2, 1))[:672, :608].copy()  # not the size at export
    maps = [network.encode(image) for network in (onnx, pytorch)]
    for ours, theirs in zip(*maps, strict=True):
        np.testing.assert_allclose(ours, theirs, atol=2e-3)
    threshold = np.float32([0.01])
    (ours,), (theirs,) = onnx.run("propose", threshold, *maps[0]), pytorch.run("propose", threshold, *maps[1])
    assert len(ours) > 10
    np.testing.assert_allclose(ours[:10], theirs[:10], atol=0.02)
    for proposals in ([[5, 5, 40, 90]], [[0, 0, 600, 650], [100, 50, 130, 120], [200, 100, 420, 560]]):
        proposals = np.float32(proposals)
        for ours, theirs in zip(
            onnx.run("refine", proposals, *maps[0]), pytorch.run("refine", proposals, *maps[1]), strict=True
        ):
            np.testing.assert_allclose(ours, theirs, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("exported_now", [False, True])
def test_flowtrackers_graph_computes_what_its_checkpoint_does(exported_now, tmp_path):
    if exported_now:
        export("flowfuse://flow_tracker.safetensors", tmp_path / "flow_tracker")
    onnx, pytorch = both_runtimes("FlowTracker", (tmp_path if exported_now else PRESETS_DIR) / "flow_tracker")
    rng, grid = np.random.default_rng(0), onnx.info["grid"]
    inputs = rng.standard_normal((5, CHANNELS, grid, grid), np.float32), rng.standard_normal((5, 2), np.float32)
    np.testing.assert_allclose(onnx.run("move", *inputs), pytorch.run("move", *inputs), atol=1e-4, rtol=1e-4)


def test_shipped_weights_are_small_and_name_no_path():
    files = [path for path in PRESETS_DIR.rglob("*") if path.suffix in (".onnx", ".safetensors")]
    assert files and sum(path.stat().st_size for path in files) <= 30e6
    assert not any(b"site-packages" in path.read_bytes() for path in files)
