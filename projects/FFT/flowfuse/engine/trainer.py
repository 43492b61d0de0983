"""One trainer for all three networks."""

import math
import weakref
from collections import OrderedDict
from collections.abc import Iterable

import torch
from detectron2.config import CfgNode
from detectron2.engine import AMPTrainer, DefaultTrainer, SimpleTrainer, TrainerBase, create_ddp_model
from detectron2.evaluation import print_csv_format
from detectron2.solver.build import maybe_add_gradient_clipping
from detectron2.utils import comm

from ..data.loaders import build_train_loader, training_samples, trains_motion
from ..data.replay import replay_batches
from ..errors import InputError
from ..modeling.associator import Associator
from ..modeling.coco import fit_classifier
from ..modeling.weights import read_checkpoint
from .checkpoint import Checkpointer
from .evaluation import evaluate_detection, evaluate_motion, evaluate_tracking
from .muon import Muon


class Trainer(DefaultTrainer):
    def __init__(self, cfg: CfgNode) -> None:
        # DefaultTrainer's own set-up would unpickle checkpoints, and can't run several CPU processes.
        TrainerBase.__init__(self)
        self.cfg = cfg = _epochs_as_iterations(self.auto_scale_workers(cfg, comm.get_world_size()))
        model = self.build_model(cfg)
        optimizer = self.build_optimizer(cfg, model)
        batches = replay_batches(cfg, model) if isinstance(model, Associator) else self.build_train_loader(cfg)
        devices = None if cfg.MODEL.DEVICE == "cpu" else [comm.get_local_rank()]
        unused = cfg.MODEL.FUSE_TRACKER.FREEZE_RPN  # an FPN level may serve the RPN alone
        model = create_ddp_model(model, device_ids=devices, broadcast_buffers=False, find_unused_parameters=unused)
        loop = AMPTrainer if cfg.SOLVER.AMP.ENABLED else SimpleTrainer
        self._trainer = loop(model, batches, optimizer)
        self.scheduler = self.build_lr_scheduler(cfg, optimizer)
        self.checkpointer = Checkpointer(model, cfg, trainer=weakref.proxy(self))
        self.start_iter, self.max_iter = 0, cfg.SOLVER.MAX_ITER
        self.register_hooks(self.build_hooks())

    def state_dict(self) -> dict:
        return {**super().state_dict(), "_trainer": self._trainer.state_dict()}  # Detectron2 0.6 forgets the optimizer

    def load_state_dict(self, state_dict: dict) -> None:
        super().load_state_dict(state_dict)
        self._trainer.load_state_dict(state_dict["_trainer"])

    @classmethod
    def build_model(cls, cfg: CfgNode) -> torch.nn.Module:
        model = super().build_model(cfg)
        if cfg.MODEL.WEIGHTS:
            fit_classifier(model, read_checkpoint(cfg.MODEL.WEIGHTS)["model"], cfg.DATASETS.CLASSES)
        return model

    @classmethod
    def build_train_loader(cls, cfg: CfgNode) -> Iterable:
        return build_train_loader(cfg)

    @classmethod
    def build_optimizer(cls, cfg: CfgNode, model: torch.nn.Module) -> torch.optim.Optimizer:
        solver = cfg.SOLVER
        groups: dict[tuple[float, float], list[torch.nn.Parameter]] = {}
        for name, parameter in model.named_parameters():
            if parameter.requires_grad:
                rate = solver.BASE_LR * (solver.BACKBONE_LR_FACTOR if name.startswith("backbone.bottom_up.") else 1)
                groups.setdefault((rate, solver.WEIGHT_DECAY if parameter.ndim > 1 else 0), []).append(parameter)
        parameters = [{"params": group, "lr": rate, "weight_decay": decay} for (rate, decay), group in groups.items()]
        optimizer: torch.optim.Optimizer
        if solver.OPTIMIZER == "SGD":
            optimizer = torch.optim.SGD(parameters, momentum=solver.MOMENTUM, nesterov=solver.NESTEROV)
        elif solver.OPTIMIZER == "Muon":
            optimizer = Muon(parameters, solver.MOMENTUM)
        elif solver.OPTIMIZER in ("Adam", "AdamW"):
            # Under AMP a fused optimizer unscales the gradients inside its step, which is after they are clipped.
            fused = None if solver.CLIP_GRADIENTS.ENABLED else True
            optimizer = getattr(torch.optim, solver.OPTIMIZER)(parameters, fused=fused)
        else:
            raise InputError(f"SOLVER.OPTIMIZER is SGD, Adam, AdamW or Muon, not {solver.OPTIMIZER!r}")
        return maybe_add_gradient_clipping(cfg, optimizer)

    @classmethod
    def test(cls, cfg: CfgNode, model: torch.nn.Module, evaluators: None = None) -> OrderedDict:
        """For each of ``DATASETS.TEST``: the network's own metrics, and the tracker's with this network in it."""
        model = getattr(model, "module", model)  # DDP would hang, since the processes' shares differ in size
        if comm.get_world_size() > 1:  # use the main process's batch-norm statistics, which are the ones saved
            for buffer in model.buffers():
                torch.distributed.broadcast(buffer, 0)
        evaluate_network = evaluate_motion if trains_motion(cfg) else evaluate_detection
        results = OrderedDict()
        for name in cfg.DATASETS.TEST:
            own = {} if isinstance(model, Associator) else evaluate_network(cfg, model, name)  # it can only track
            results[name] = OrderedDict({**own, **evaluate_tracking(cfg, model, name)})
            if comm.is_main_process():
                print_csv_format(results[name])
        return next(iter(results.values())) if len(results) == 1 else results


def _epochs_as_iterations(cfg: CfgNode) -> CfgNode:
    if not cfg.SOLVER.EPOCHS:
        return cfg
    cfg = cfg.clone()
    cfg.defrost()
    per_epoch = math.ceil(sum(map(len, training_samples(cfg))) / cfg.SOLVER.IMS_PER_BATCH)
    cfg.SOLVER.MAX_ITER = cfg.SOLVER.EPOCHS * per_epoch
    cfg.SOLVER.STEPS = tuple(epoch * per_epoch for epoch in cfg.SOLVER.STEPS)
    cfg.SOLVER.EPOCHS = 0
    cfg.freeze()
    return cfg
