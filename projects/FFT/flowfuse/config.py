"""The tracker's settings: an ``FFT`` node, on Detectron2's config or on a bare fvcore one."""

import io
import logging
import math
import re
from collections.abc import Iterator, Sequence
from functools import cache
from numbers import Integral, Real
from pathlib import Path
from typing import IO, Any

import yaml
from fvcore.common.config import CfgNode

from .errors import InputError
from .training_config import add_training_config

logger = logging.getLogger(__name__)

PRESETS_DIR = Path(__file__).parent / "presets"
WEIGHTS_FORMAT = "1"  # the version of checkpoints and exported folders
MIN_TILE = 64

_CHOICES = {
    "FUSE.RULE": ("weighted", "best", "score", "none"),
    "TRACKER": ("online", "paper"),
}
_FRACTIONS = (
    "THRESH_SCORE",
    "THRESH_IOU",
    "THRESH_NMS",
    "START_SCORE",
    "DETECTOR.MIN_OBJECTNESS",
    "MATCH.MIN_PROBABILITY",
    "OFFLINE.MIN_SCORE",
)
_POSITIVE = ("FUSE.SHORT_SIDE", "FLOW.BATCH_SIZE")
# Keys that configs stored with 0.3.0 hold, for what the Associator now learns.
_RETIRED = {
    *(f"FFT.FILTER.{name}" for name in ("ENABLED", "ACCELERATION", "FLOW_NOISE", "BOX_NOISE")),
    *("FFT.MATCH.METHOD", "FFT.MATCH.GATE", "FFT.BACKTRACK.METHOD", "FFT.START_EVIDENCE", "FFT.OFFLINE.LINK_SECONDS"),
}


def add_fft_config(cfg: CfgNode) -> None:
    """Add flowfuse's settings to ``cfg``. The defaults are the ``fast`` preset."""
    cfg.FFT = type(cfg)(_default_settings())
    if "MODEL" in cfg:
        add_training_config(cfg)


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


def load_config(preset: str = "fast", config_file: str | Path | None = None, options: Sequence[str] = ()) -> CfgNode:
    """A preset, with a YAML file and then ``KEY VALUE`` pairs applied over it."""
    cfg = get_config(preset)
    if config_file:
        merge_file(cfg, config_file)
    merge_options(cfg, options)
    return cfg


def checked_settings(cfg: CfgNode) -> CfgNode:
    """A copy of ``cfg``. Values that the tracker can't mean are refused."""
    if "FFT" not in cfg:
        raise InputError("the config has no FFT node: call add_fft_config(cfg), or start from get_config()")
    cfg, defaults = cfg.clone(), dict(_flatten(_default_settings()))
    given = _without_retired(dict(_flatten(cfg.FFT, "FFT.")), "the config")
    settings = {key.removeprefix("FFT."): value for key, value in given.items()}
    if settings["TRACKER"] == "paper" and settings["FUSE.RULE"] == "none":
        raise InputError("FFT.TRACKER paper needs FuseTracker, so FFT.FUSE.RULE can't be none")
    if settings["TRACKER"] == "paper" and settings["MATCH.REID"]:
        raise InputError("FFT.TRACKER paper compares no appearance, so it can't use FFT.MATCH.REID")
    cfg.FFT["TRACKER"] = settings["TRACKER"]
    for key, value in settings.items():
        if key not in defaults:  # assigning to a misspelt attribute makes a new key
            raise InputError(f"unknown config key FFT.{key}")
        if key in _CHOICES and value not in _CHOICES[key]:
            raise InputError(f"FFT.{key} is one of {', '.join(_CHOICES[key])}, not {value!r}")
        if key == "FLOW.DIS_STRIDE" and value not in range(1, 8):
            raise InputError(f"FFT.{key} must be from 1 to 7, not {value!r}")
        if key == "DETECTOR.EVERY" and not isinstance(value, Integral):
            raise InputError(f"FFT.{key} must be a whole number of frames, not {value!r}")
        if key == "DETECTOR.TILE" and not (isinstance(value, Integral) and int(value) not in range(1, MIN_TILE)):
            raise InputError(f"FFT.{key} is a tile's side in pixels, {MIN_TILE} or more, or 0 for none; not {value!r}")
        if key in ("DETECTOR.MODEL", "DETECTOR.CLASSES", "DETECTOR.NAMES", "MATCH.REID") and not isinstance(value, str):
            raise InputError(f"FFT.{key} must be a string, not {value!r}")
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
    return cfg


def selects_paper(match_method: object, backtrack_method: object, fuse_rule: object) -> bool:
    """How 0.3.0 chose the paper's algorithm."""
    return (match_method, backtrack_method) == ("greedy", "flow") and fuse_rule != "none"


def _without_retired(settings: dict[str, Any], origin: str) -> dict[str, Any]:
    kept = {key: value for key, value in settings.items() if key not in _RETIRED}
    if selects_paper(*(settings.get(f"FFT.{key}") for key in ("MATCH.METHOD", "BACKTRACK.METHOD", "FUSE.RULE"))):
        kept["FFT.TRACKER"] = "paper"
    if retired := sorted(_RETIRED & set(settings)):
        logger.warning("%s: ignoring settings that no longer exist: %s", origin, ", ".join(retired))
    return kept


def _flatten(node: dict, prefix: str = "") -> Iterator[tuple[str, Any]]:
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
    merge_settings(cfg, dict(zip(options[::2], options[1::2], strict=True)), "command line")


def merge_settings(cfg: CfgNode, settings: dict, origin: str) -> None:
    """Merge nested or dotted ``settings``. An unknown key or a value of the wrong type names ``origin``."""
    current = dict(_flatten(cfg))
    for key, value in _without_retired(dict(_flatten(settings)), origin).items():
        if key not in current:
            is_group = any(each.startswith(f"{key}.") for each in current)
            cause = f"{key} is a group of settings, not a value" if is_group else f"unknown config key {key}"
            raise InputError(f"{origin}: {cause}")
        try:
            cfg.merge_from_list([key, _for_yacs(value, current[key])])
        except (ValueError, yaml.YAMLError):
            raise InputError(f"{origin}: {key} takes a value like {current[key]!r}, not {value!r}") from None


def _for_yacs(value: object, current: object) -> object:
    """yacs would refuse 1 for a float, `false` or 0 for a bool and 2024 for a path, and would take None for any."""
    if value is None and current is not None:
        raise ValueError
    if isinstance(value, str) and isinstance(current, str):
        return repr(value)
    if isinstance(current, bool):
        value = yaml.safe_load(value) if isinstance(value, str) else value
        return bool(value) if isinstance(value, Real) else value
    return float(value) if isinstance(value, int | str) and isinstance(current, float) else value


class _Loader(CfgNode):
    @classmethod
    def _open_cfg(cls, filename: str) -> IO[bytes]:
        """As bytes, so that YAML finds the encoding. A file with no settings reads as an empty mapping."""
        data = Path(filename).read_bytes()
        return io.BytesIO(b"{}" if yaml.safe_load(data) is None else data)


def _load_yaml(path: Path) -> dict:
    try:
        return {**_Loader.load_yaml_with_base(str(path), allow_unsafe=False)}
    except OSError as error:
        raise InputError(f"{error.filename or path}: {error.strerror or error}") from None
    except (yaml.YAMLError, UnicodeDecodeError) as error:
        raise InputError(f"{path}: not plain YAML: {' '.join(str(error).split())}") from None
    except (TypeError, AttributeError, AssertionError, RecursionError):
        raise InputError(f"{path}: not a config: expected nested KEY: VALUE lines, and no loop of _BASE_") from None
