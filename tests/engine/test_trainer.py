"""The optimizer and the choice of device, without a training run."""

from argparse import Namespace
from unittest.mock import Mock

import pytest
import torch
from detectron2.structures import Boxes, Instances
from detectron2.utils import comm
from detectron2.utils.events import EventStorage
from scenes import CONFIGS

from flowfuse import InputError
from flowfuse.data.detection_mapper import DetectionMapper
from flowfuse.engine import launch
from flowfuse.engine.muon import orthogonalised
from flowfuse.engine.trainer import Trainer
from flowfuse.modeling.build import default_config, load_network


@pytest.mark.parametrize("name", ["Adam", "AdamW"])
@pytest.mark.parametrize(("gradient", "clipped"), [(0.5, 0.5), (3.0, 1.0)])
def test_mixed_precision_clips_the_true_gradient_and_not_the_scaled_one(name, gradient, clipped):
    cfg, model = default_config(), torch.nn.Linear(1, 1, bias=False)
    cfg.SOLVER.OPTIMIZER, cfg.SOLVER.WEIGHT_DECAY = name, 0.0
    cfg.SOLVER.CLIP_GRADIENTS.ENABLED, cfg.SOLVER.CLIP_GRADIENTS.CLIP_VALUE = True, 1.0
    optimizer, scaler = Trainer.build_optimizer(cfg, model), torch.amp.GradScaler("cpu")
    scaler.scale(gradient * model.weight.sum()).backward()
    scaler.step(optimizer)
    assert optimizer.state[model.weight]["exp_avg"].item() == pytest.approx(0.1 * clipped)  # Adam's 1 - beta1


@pytest.mark.parametrize("name", ["SGD", "Adam", "AdamW", "Muon"])
def test_a_frozen_rpn_stays_bit_identical_under_momentum_and_weight_decay(name):
    _, cfg = load_network("flowfuse://fuse_tracker.safetensors")
    cfg.MODEL.FUSE_TRACKER.FREEZE_RPN, cfg.SOLVER.OPTIMIZER, cfg.SOLVER.WEIGHT_DECAY = True, name, 0.1
    model = Trainer.build_model(cfg).train()
    before = {key: tensor.clone() for key, tensor in model.state_dict().items()}
    truth = Instances((64, 64), gt_boxes=Boxes(torch.tensor([[9.0, 5, 30, 60]])), gt_classes=torch.tensor([0]))
    optimizer = Trainer.build_optimizer(cfg, model)
    with EventStorage():
        for _ in range(2):
            sum(model([{"image": torch.rand(3, 64, 64) * 255, "instances": truth}]).values()).backward()
            optimizer.step()
    changed = {key.split(".")[0] for key, tensor in model.state_dict().items() if not torch.equal(tensor, before[key])}
    assert changed == {"backbone", "roi_heads"}
    assert any(key.startswith("proposal_generator.") for key in before)


def test_pasting_people_is_refused_where_there_are_no_outlines():
    cfg = default_config()
    cfg.INPUT.PERSON_CROP.CROWDED = 0.4
    with pytest.raises(InputError, match=r"CROWDED.*outlines"):
        DetectionMapper(cfg, [])


@pytest.fixture
def start(monkeypatch):
    """Sets up the second of two processes under torchrun, on a pretended machine. Gives the GPUs that it selects."""

    def selected(device, gpus, num_gpus=1):
        set_device = Mock()
        for owner, name, stand_in in [
            (torch.cuda, "is_available", lambda: gpus > 0),
            (torch.cuda, "device_count", lambda: gpus),
            (torch.cuda, "set_device", set_device),
            (torch.distributed, "init_process_group", Mock()),
            (torch.distributed, "new_subgroups", lambda _: (None, None)),
            (comm, "get_world_size", lambda: 2),
            (comm, "get_local_rank", lambda: 1),
            *((launch, name, Mock()) for name in ("default_setup", "setup_logger", "_leave_torchrun")),
        ]:
            monkeypatch.setattr(owner, name, stand_in)
        monkeypatch.setenv("TORCHELASTIC_RUN_ID", "test")
        monkeypatch.setenv("LOCAL_WORLD_SIZE", "2")
        options = ["MODEL.DEVICE", device, "DATASETS.TEST", "[]"]
        flags = {"resume": False, "eval_only": True, "num_gpus": num_gpus, "num_machines": 1}
        launch.run(launch.setup, Namespace(config_file=str(CONFIGS / "flow.yaml"), opts=options, **flags))
        return [call.args[0] for call in set_device.call_args_list]

    return selected


def test_a_process_takes_a_gpu_only_if_the_model_is_to_run_there(start):
    assert start("cpu", gpus=1) == []
    assert start("cuda", gpus=2) == [1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("cuda", 0), "finds no GPU"),
        (("cuda", 1), "cuda:1, but PyTorch finds only 1"),
        (("cuda:1", 2), "can't serve several processes"),
        (("cpu", 2, 2), "start CPU processes with torchrun"),
    ],
)
def test_devices_that_cannot_work_are_refused(arguments, cause, start):
    with pytest.raises(SystemExit, match=cause):
        start(*arguments)


@pytest.mark.parametrize("shape", [(20, 60), (60, 20), (16, 8, 3, 3)])
def test_muons_step_is_near_the_exact_polar_factor(shape):
    gradient = torch.randn(shape, generator=torch.Generator().manual_seed(0)) * torch.linspace(0.2, 5, shape[-1])
    left, _, right = torch.linalg.svd(gradient.flatten(1), full_matrices=False)
    step = orthogonalised(gradient).flatten(1)
    gains = (left.T @ step @ right.T) / max(step.shape) ** 0.5
    torch.testing.assert_close(gains, 0.9 * torch.eye(len(gains)), atol=0.3, rtol=0)
