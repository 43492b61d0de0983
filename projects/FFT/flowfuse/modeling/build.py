"""A trained network from its checkpoint, which carries the config that builds it."""

from pathlib import Path
from typing import Any

import yaml
from detectron2.config import CfgNode, get_cfg
from detectron2.modeling import build_model
from torch import nn

from ..config import add_fft_config, merge_file, merge_settings, resolve_path
from ..errors import InputError
from .coco import fit_classifier, keep_person_regressor
from .flow_tracker import MotionHead
from .weights import load_weights, read_checkpoint


def default_config() -> CfgNode:
    cfg = get_cfg()
    add_fft_config(cfg)
    return cfg


def network_config(cfg: CfgNode) -> dict[str, Any]:
    """The settings that a checkpoint needs to rebuild its network."""
    defaults, settings = yaml.safe_load(default_config().dump()), yaml.safe_load(cfg.dump())
    model = _changes(settings["MODEL"], defaults["MODEL"])
    # flowfuse's own keys are written out in full, so that a change of default can't alter a stored network.
    model.update({name: settings["MODEL"][name] for name in ("TIMM", "FLOW_TRACKER", "ASSOCIATOR")})
    model["TIMM"]["PRETRAINED"] = False
    return {
        "MODEL": {name: value for name, value in model.items() if name not in ("WEIGHTS", "DEVICE")},
        "INPUT": {name: settings["INPUT"][name] for name in ("FORMAT", "MIN_SIZE_TEST", "MAX_SIZE_TEST")},
        "DATASETS": {"CLASSES": settings["DATASETS"]["CLASSES"]},
    }


def _changes(settings: dict, defaults: dict) -> dict:
    changed = {name: value for name, value in settings.items() if value != defaults.get(name)}
    return {name: _changes(v, defaults.get(name, {})) if isinstance(v, dict) else v for name, v in changed.items()}


def load_network(location: str | Path, architecture: str = "") -> tuple[nn.Module, CfgNode]:
    """A network on the CPU; of a FlowTracker, its head. ``architecture`` is the YAML for a checkpoint with none."""
    checkpoint, cfg = read_checkpoint(location), default_config()
    if "config" in checkpoint:
        merge_settings(cfg, yaml.safe_load(checkpoint["config"]), str(location))
    elif architecture:
        merge_file(cfg, resolve_path(architecture))
    else:
        raise InputError(
            f"{location}: not from train_net.py, so FFT.FUSE.ARCHITECTURE must name the YAML that builds it"
        )
    cfg.MODEL.DEVICE, cfg.MODEL.WEIGHTS, cfg.MODEL.TIMM.PRETRAINED = "cpu", "", False
    if cfg.MODEL.META_ARCHITECTURE == "FlowTracker":
        holder = nn.ModuleDict({"head": MotionHead.from_config(cfg)})
        load_weights(holder, checkpoint["model"], location)
        return holder["head"].eval(), cfg
    if cfg.MODEL.META_ARCHITECTURE != "Associator":
        cfg.MODEL.META_ARCHITECTURE = "FuseTracker"  # any Faster R-CNN serves as one
    model = build_model(cfg)
    fit_classifier(model, checkpoint["model"], cfg.DATASETS.CLASSES)
    load_weights(model, keep_person_regressor(checkpoint["model"], cfg.DATASETS.CLASSES), location)
    return model.eval(), cfg
