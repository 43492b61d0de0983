"""``flowfuse tune``: fit the tracker's settings to labelled sequences."""

import hashlib
import logging
from pathlib import Path
from typing import Any

from fvcore.common.config import CfgNode

from ..errors import InputError
from ..evaluation.metrics import COMBINED
from ..evaluation.search import Settings, search
from ..evaluation.trials import combine_trials, predictors, run_trials
from ..io.outputs import writing
from ..io.sources import Footage, find_sources

logger = logging.getLogger(__name__)

RANGES = {  # each is searched on a log scale
    "FFT.THRESH_SCORE": (0.15, 0.9),
    "FFT.START_SCORE": (0.3, 0.99),
    "FFT.MATCH.MIN_PROBABILITY": (0.03, 0.7),
    "FFT.BACKTRACK.SECONDS": (0.5, 20.0),
    "FFT.COAST_SECONDS": (0.02, 2.0),
}
TRIALS_PER_PASS = 8  # they share the decoding and the backbone
_HASH_LINE = b"# sha256 "


def tune(sequences: Path, cfg: CfgNode, trials: int, out: Path) -> None:
    """Write to ``out`` the config with the best HOTA. The first trial is ``cfg`` itself, so the result is no worse."""
    sources = find_sources(sequences)
    for source in sources:
        if source.sequence is None or not source.sequence.ground_truth.exists():
            raise InputError(f"{source.location}: no ground truth to tune on")
        if cfg.FFT.TRACKER == "paper":
            source.require_frames("the paper's tracker")
    if out.suffix.lower() not in (".yaml", ".yml") or not out.parent.is_dir():
        raise InputError(f"{out}: --out is a .yaml file in a folder that exists")
    _check_replaceable(out)
    clips = {source.name: Footage(source) for source in sources}

    def measure(batch: dict[int, Settings]) -> dict[int, float]:
        makers = predictors({str(number): _with(cfg, settings) for number, settings in batch.items()})
        figures = combine_trials({name: run_trials(footage, makers) for name, footage in clips.items()})
        return {int(number): each[COMBINED]["HOTA"] for number, each in figures.items()}

    given = {key: _lookup(cfg, key) for key in RANGES}
    start = best = -1.0
    for number, settings, hota in search(RANGES, measure, trials, TRIALS_PER_PASS, log_scale=True, start=given):
        start = start if number else hota
        if hota > best:  # written as it goes, so that a stopped search keeps its best
            best = hota
            note = f"# From flowfuse tune: HOTA {start:.1f} -> {best:.1f}, on the sequences that it was fitted to.\n"
            _check_replaceable(out)  # again, since it may be edited while the search runs
            with writing(out):
                out.write_bytes(_signed((note + _with(cfg, settings).dump(allow_unicode=True)).encode()))
        if (done := number + 1) % TRIALS_PER_PASS == 0 or done == trials:
            logger.info("%d of %d trials: best HOTA %.1f, from %.1f", done, trials, best, start)
    logger.info("wrote %s; use it with --config-file", out)


def _signed(config: bytes) -> bytes:
    """With a last line that holds the hash of the rest, so that an edit shows."""
    return config + _HASH_LINE + hashlib.sha256(config).hexdigest().encode() + b"\n"


def _check_replaceable(out: Path) -> None:
    if out.exists() and (text := out.read_bytes()) != _signed(text.rpartition(_HASH_LINE)[0]):
        raise InputError(f"{out}: it was edited, or tune did not write it; move it away, or choose another --out")


def _lookup(cfg: CfgNode, key: str) -> Any:
    for part in key.split("."):
        cfg = cfg[part]
    return cfg


def _with(cfg: CfgNode, settings: Settings) -> CfgNode:
    cfg = cfg.clone()
    cfg.merge_from_list([part for setting in settings.items() for part in setting])
    return cfg
