"""The one config system: an ``FFT`` node, on Detectron2's config or on a bare fvcore one."""

import math
import re
from collections.abc import Iterator, Sequence
from functools import cache
from numbers import Real
from pathlib import Path

import yaml
from fvcore.common.config import CfgNode
from iopath.common.file_io import g_pathmgr

from .errors import InputError

PRESETS_DIR = Path(__file__).parent / "presets"
WEIGHTS_FORMAT = "1"  # the version of checkpoints and exported folders

_CHOICES = {
    "FUSE.RULE": ("weighted", "best", "score", "none"),
    "MATCH.METHOD": ("optimal", "greedy"),
    "BACKTRACK.METHOD": ("carry", "flow"),
}
_FRACTIONS = ("THRESH_SCORE", "THRESH_IOU", "THRESH_NMS", "DETECTOR.MIN_OBJECTNESS")
_POSITIVE = ("FUSE.SHORT_SIDE", "FLOW.BATCH_SIZE", "FILTER.BOX_NOISE", "FILTER.FLOW_NOISE", "FILTER.ACCELERATION")

g_pathmgr.set_logging(False)  # iopath's telemetry, which prints a traceback at the first file read


def add_fft_config(cfg: CfgNode) -> None:
    """Add flowfuse's settings to ``cfg``. The defaults are the ``fast`` preset."""
    cfg.FFT = type(cfg)(_default_settings())
    if "MODEL" in cfg:
        _add_training_config(cfg)


def _add_training_config(cfg: CfgNode) -> None:
    """What only Detectron2 reads: how the networks are built and trained."""
    node = type(cfg)
    cfg.MODEL.TIMM = node()
    cfg.MODEL.TIMM.NAME = "mobilenetv3_large_100.ra_in1k"
    cfg.MODEL.TIMM.PRETRAINED = False  # download ImageNet weights; only the start of a training needs them

    cfg.MODEL.FUSE_TRACKER = node()
    cfg.MODEL.FUSE_TRACKER.FREEZE_RPN = False  # the paper's stage
    cfg.MODEL.FUSE_TRACKER.JITTERED_PROPOSALS = 0  # extra training proposals per true box, as near as tracked ones

    cfg.MODEL.FLOW_TRACKER = node()
    cfg.MODEL.FLOW_TRACKER.GRID = 16  # the flow around a box is sampled on GRID x GRID points
    cfg.MODEL.FLOW_TRACKER.CONV_DIMS = [24, 48, 64, 64]
    cfg.MODEL.FLOW_TRACKER.PHOTOMETRIC = True  # also show the head how well the flow explains the pixels
    cfg.MODEL.FLOW_TRACKER.UNCERTAINTY = True  # flatten the loss for outliers, and predict each output's spread

    cfg.DATASETS.CLASSES = ["person"]  # the categories to learn, by name
    cfg.DATASETS.SHARES = []  # how much of each batch each of DATASETS.TRAIN gives; empty: by its size

    cfg.INPUT.PERSON_CROP = node()  # small crops around people, in place of whole frames
    cfg.INPUT.PERSON_CROP.ENABLED = False
    cfg.INPUT.PERSON_CROP.HEIGHTS = [28, 480]  # of the person in the crop, in pixels
    cfg.INPUT.PERSON_CROP.SIZES = [[256, 320], [480, 288]]  # height and width, for small and for large people
    cfg.INPUT.PERSON_CROP.DISTRACTORS = 0.0  # the share of crops that centre on an object of another class
    cfg.INPUT.PERSON_CROP.CROWDED = 0.0  # the share that get more people pasted in, cut out along COCO's outlines

    cfg.INPUT.PAIRS = node()  # FlowTracker's samples
    cfg.INPUT.PAIRS.INTERVALS = [1, 3, 5, 10, 15, 20, 25, 30]
    cfg.INPUT.PAIRS.TEST_INTERVALS = [1, 5, 15]
    cfg.INPUT.PAIRS.BOXES = 12  # per pair: a few objects repeat, and a crowd is sampled; 0 takes each once
    cfg.INPUT.PAIRS.JITTER = 0.15
    cfg.INPUT.PAIRS.JITTER_MIN_IOU = 0.8
    cfg.INPUT.PAIRS.UNDO_JITTER = False  # aim at the true box, as in the paper, and not at the true motion
    cfg.INPUT.PAIRS.FLIP = True  # mirror half the pairs, and play half backwards

    cfg.TEST.TRACKING = True  # also run the tracker on those of DATASETS.TEST that are sequences

    cfg.SOLVER.OPTIMIZER = "SGD"  # or Adam, AdamW
    cfg.SOLVER.BACKBONE_LR_FACTOR = 1.0
    cfg.SOLVER.EPOCHS = 0  # if set, it replaces MAX_ITER, and STEPS count epochs


def resolve_path(location: str | Path) -> Path:
    """A path from a config, where ``flowfuse://`` names a file that ships in the package."""
    text = str(location)
    return PRESETS_DIR / text.removeprefix("flowfuse://") if text.startswith("flowfuse://") else Path(text).expanduser()


def preset_names() -> list[str]:
    return ["fast", "flow", "paper"]


def get_config(preset: str = "fast") -> CfgNode:
    """The tracker's settings for a preset. Needs neither PyTorch nor Detectron2."""
    if preset not in preset_names():
        raise InputError(f"no preset named {preset!r}: choose from {', '.join(preset_names())}")
    cfg = CfgNode()
    add_fft_config(cfg)
    merge_file(cfg, PRESETS_DIR / f"{preset}.yaml")
    return cfg


def check_settings(cfg: CfgNode) -> None:
    """Refuse values that the tracker can't mean."""
    if "FFT" not in cfg:
        raise InputError("the config has no FFT node: call add_fft_config(cfg), or start from get_config()")
    settings, defaults = dict(_flatten(cfg.FFT)), dict(_flatten(_default_settings()))
    for key, value in settings.items():
        if key not in defaults:  # assigning to a misspelt attribute makes a new key
            raise InputError(f"unknown config key FFT.{key}")
        if key in _CHOICES and value not in _CHOICES[key]:
            raise InputError(f"FFT.{key} is one of {', '.join(_CHOICES[key])}, not {value!r}")
        if key == "FLOW.DIS_STRIDE" and value not in range(1, 8):
            raise InputError(f"FFT.{key} must be from 1 to 7, not {value!r}")
        if key == "DEVICE" and not re.fullmatch(r"auto|cpu|cuda(:\d+)?", str(value)):
            raise InputError(f"FFT.DEVICE is auto, cpu, cuda or cuda:N, not {value!r}")
        if isinstance(defaults[key], int | float):
            top, bottom = 1 if key in _FRACTIONS else math.inf, "above 0" if key in _POSITIVE else "0 or more"
            if (
                not isinstance(value, Real)
                or not 0 <= float(value) <= min(top, 1e9)
                or (key in _POSITIVE and not value)
            ):
                raise InputError(f"FFT.{key} must be {'from 0 to 1' if top == 1 else bottom}, not {value!r}")


def _flatten(node: dict, prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in node.items():
        yield from _flatten(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]


@cache
def _default_settings() -> dict:
    return _load_yaml(PRESETS_DIR / "fast.yaml")["FFT"]


def merge_file(cfg: CfgNode, path: str | Path) -> None:
    """Merge a YAML file, running no code from it. A tracker-only config takes just the file's ``FFT`` node."""
    loaded = _load_yaml(Path(path))
    if "MODEL" not in cfg and "FFT" in loaded:
        loaded = {"FFT": loaded["FFT"]}
    merge_settings(cfg, loaded, str(path))


def merge_options(cfg: CfgNode, options: Sequence[str]) -> None:
    """Merge the ``KEY VALUE`` pairs of a command line."""
    if len(options) % 2:
        raise InputError(f"settings come as KEY VALUE pairs, but got: {' '.join(options)}")
    for key, value in zip(options[::2], options[1::2], strict=True):
        settings: object = value
        for part in reversed(key.split(".")):
            settings = {part: settings}
        merge_settings(cfg, settings, "command line")


def merge_settings(cfg: CfgNode, settings: object, origin: str, prefix: str = "") -> None:
    """Merge nested ``settings`` into ``cfg``; an unknown key or a value of the wrong type names ``origin``."""
    if not isinstance(settings, dict):
        raise InputError(f"{origin}: {prefix.rstrip('.')} is a group of settings, not a value")
    for name, value in settings.items():
        key = f"{prefix}{name}"
        if name not in cfg:
            raise InputError(f"{origin}: unknown config key {key}")
        if isinstance(cfg[name], dict):
            merge_settings(cfg[name], value, origin, f"{key}.")
            continue
        try:
            cfg[name] = _as_type_of(cfg[name], value)
        except (ValueError, SyntaxError, yaml.YAMLError):
            raise InputError(f"{origin}: {key} takes a value like {cfg[name]!r}, not {value!r}") from None


def _as_type_of(default: object, value: object) -> object:
    if isinstance(default, str) and isinstance(value, str):
        return value
    if isinstance(value, str):
        value = yaml.safe_load(value) if isinstance(default, bool) else CfgNode._decode_cfg_value(value)
    if isinstance(default, float) and type(value) is int:
        return float(value)
    if isinstance(default, list | tuple) and isinstance(value, list | tuple):
        return type(default)(value)
    if default is not None and type(value) is not type(default):
        raise ValueError
    return value


def _load_yaml(path: Path) -> dict:
    try:
        return {**CfgNode.load_yaml_with_base(str(path), allow_unsafe=False)}
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror or error}") from None
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not plain YAML: {' '.join(str(error).split())}") from None
    except (TypeError, AttributeError, AssertionError, RecursionError):
        raise InputError(f"{path}: not a config: expected nested KEY: VALUE lines, and no loop of _BASE_") from None
