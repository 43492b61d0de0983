"""Training checkpoints: Detectron2's, made safe to load, hard to lose, and able to rebuild their network."""

from typing import Any

import yaml
from detectron2.checkpoint import DetectionCheckpointer
from detectron2.config import CfgNode
from detectron2.utils.file_io import PathManager
from torch import nn

from ..config import WEIGHTS_FORMAT, resolve_path
from ..errors import InputError
from ..modeling.build import network_config
from ..modeling.coco import keep_person_regressor
from ..modeling.weights import load_weights, read_checkpoint


class Checkpointer(DetectionCheckpointer):
    def __init__(self, model: nn.Module, cfg: CfgNode, **checkpointables: Any) -> None:
        super().__init__(model, cfg.OUTPUT_DIR, **checkpointables)
        self.cfg = cfg
        self.license = ""  # training inherits that of the weights it starts from

    def save(self, name: str, **kwargs: Any) -> None:
        config = yaml.safe_dump(network_config(self.cfg))
        super().save(name, config=config, license=self.license, format_version=WEIGHTS_FORMAT, **kwargs)

    def load(self, path: str, *args: Any, **kwargs: Any) -> dict:
        return super().load(path and _local_path(path), *args, **kwargs)

    def _load_file(self, filename: str) -> dict:
        checkpoint = read_checkpoint(filename)
        self.license = checkpoint.get("license", "")
        return {**checkpoint, "model": keep_person_regressor(checkpoint["model"], self.cfg.DATASETS.CLASSES)}


def starting_weights(cfg: CfgNode, resume: bool) -> str:
    """The local file that a run starts from, if any: with ``resume`` the last checkpoint, or else ``MODEL.WEIGHTS``."""
    earlier = Checkpointer(nn.Module(), cfg)
    path = earlier.get_checkpoint_file() if resume and earlier.has_checkpoint() else cfg.MODEL.WEIGHTS
    return path and _local_path(path)


def load_for_evaluation(model: nn.Module, cfg: CfgNode) -> None:
    """Load ``MODEL.WEIGHTS``, and refuse to leave any layer untrained."""
    if not (path := cfg.MODEL.WEIGHTS):
        raise InputError("--eval-only needs trained weights: set MODEL.WEIGHTS, or add --resume")
    load_weights(model, Checkpointer(model, cfg)._load_file(_local_path(path))["model"], path)


def _local_path(location: str) -> str:
    if location.startswith(("detectron2://", "https://")):
        try:
            return PathManager.get_local_path(location)
        except OSError as error:
            url = location.replace("detectron2://", "https://dl.fbaipublicfiles.com/detectron2/")
            raise InputError(f"{url}: {error}. Download it, and set MODEL.WEIGHTS to the file") from None
    if not resolve_path(location).is_file():
        raise InputError(f"MODEL.WEIGHTS {location}: no such weights file")
    return str(resolve_path(location))
