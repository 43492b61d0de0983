"""From a command line to running processes."""

import argparse
import gc
import os
import sys
from collections.abc import Callable

import torch
from detectron2.config import CfgNode
from detectron2.engine import default_setup, launch
from detectron2.utils import comm
from detectron2.utils.logger import setup_logger

from ..config import merge_file, merge_options
from ..data.datasets import register_config_datasets
from ..errors import InputError
from ..modeling.build import default_config
from ..runtime.torch_device import check_device
from .checkpoint import starting_weights

_CPU_PROCESSES = "--num-gpus and --num-machines are for CUDA; start CPU processes with torchrun"


def run(main: Callable[[argparse.Namespace], object], args: argparse.Namespace) -> None:
    """Run ``main`` on each GPU through Detectron2's launcher, or in each CPU process that torchrun started."""
    try:
        if "TORCHELASTIC_RUN_ID" in os.environ:
            _join_torchrun()
            main(args)
            _leave_torchrun()
        elif args.num_gpus * args.num_machines > 1 and not torch.cuda.is_available():
            raise InputError(_CPU_PROCESSES)
        else:
            launch(main, args.num_gpus, args.num_machines, args.machine_rank, args.dist_url, args=(args,))
    except InputError as error:
        sys.exit(f"error: {error}")


def _join_torchrun() -> None:
    torch.distributed.init_process_group("gloo")
    comm._LOCAL_PROCESS_GROUP, _ = torch.distributed.new_subgroups(int(os.environ["LOCAL_WORLD_SIZE"]))


def _leave_torchrun() -> None:
    """Gloo's threads end only with the last reference to their group, and abort the process if they outlive Python."""
    comm.synchronize()
    comm._LOCAL_PROCESS_GROUP = None
    comm._get_global_gloo_group.cache_clear()
    gc.collect()  # frees the trainer's DistributedDataParallel, which refers to the group
    torch.distributed.destroy_process_group()


def _select_device(device: str, args: argparse.Namespace) -> None:
    """Give each of several processes its own GPU, unless they train on the CPU."""
    check_device(device, "MODEL.DEVICE")
    if device == "cpu":
        if args.num_gpus * args.num_machines > 1:
            raise InputError(_CPU_PROCESSES)
    elif comm.get_world_size() > 1:
        if device != "cuda":
            raise InputError(f"MODEL.DEVICE {device} can't serve several processes; use cuda, and CUDA_VISIBLE_DEVICES")
        check_device(f"cuda:{comm.get_local_rank()}", "this process's device")
        torch.cuda.set_device(comm.get_local_rank())


def setup(args: argparse.Namespace) -> CfgNode:
    """The frozen config, with its datasets registered and logging started."""
    if not args.config_file:
        raise InputError("--config-file is required; see projects/FFT/configs")
    cfg = default_config()
    cfg.MODEL.DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
    merge_file(cfg, args.config_file)
    merge_options(cfg, args.opts)
    _select_device(cfg.MODEL.DEVICE, args)
    cfg.MODEL.ROI_HEADS.NUM_CLASSES = len(cfg.DATASETS.CLASSES)
    cfg.SOLVER.AMP.ENABLED &= cfg.MODEL.DEVICE != "cpu"  # Detectron2's mixed precision needs CUDA
    cfg.MODEL.WEIGHTS = starting_weights(cfg, args.resume)  # the backbone is built to fit them
    if args.eval_only:
        cfg.DATASETS.TRAIN = ()  # evaluating must not need the training data
    cfg.freeze()
    register_config_datasets(cfg)
    default_setup(cfg, args)
    setup_logger(cfg.OUTPUT_DIR, comm.get_rank(), name="flowfuse")
    return cfg
