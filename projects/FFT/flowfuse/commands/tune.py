"""``flowfuse tune``: fit the tracker's settings to labelled sequences."""

import logging
from pathlib import Path
from typing import Any

from fvcore.common.config import CfgNode

from ..config import merge_options
from ..errors import InputError, needs
from ..evaluation.metrics import COMBINED, combine
from ..evaluation.trials import predictors, run_trials
from ..io.sources import find_sources

with needs("flowfuse tune", 'pip install optuna (the "tune" extra)'):
    import optuna

logger = logging.getLogger(__name__)

RANGES = {  # each is searched on a log scale
    "FFT.THRESH_SCORE": (0.15, 0.95),
    "FFT.THRESH_NMS": (0.35, 0.95),
    "FFT.MATCH.GATE": (4.0, 25.0),
    "FFT.MATCH.APPEARANCE": (2.0, 50.0),
    "FFT.FILTER.ACCELERATION": (0.05, 3.0),
    "FFT.FILTER.FLOW_NOISE": (0.5, 8.0),
    "FFT.FILTER.BOX_NOISE": (0.3, 3.0),
    "FFT.BACKTRACK.SECONDS": (0.5, 15.0),
    "FFT.START_EVIDENCE": (0.3, 6.0),
    "FFT.COAST_SECONDS": (0.02, 2.0),
}
TRIALS_PER_PASS = 8  # they share the decoding and the backbone


def tune(sequences: Path, cfg: CfgNode, trials: int, out: Path) -> None:
    """Write to ``out`` the config with the best HOTA. The first trial is ``cfg`` itself, so the result is no worse."""
    sources = find_sources(sequences)
    for source in sources:
        if source.sequence is None or not source.sequence.ground_truth.exists():
            raise InputError(f"{source.location}: no ground truth to tune on")
    if out.suffix.lower() not in (".yaml", ".yml") or not out.parent.is_dir():
        raise InputError(f"{out}: --out is a .yaml file in a folder that exists")
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    study = optuna.create_study(direction="maximize", sampler=optuna.samplers.TPESampler(seed=0, constant_liar=True))
    study.enqueue_trial({key: min(max(_lookup(cfg, key), low), high) for key, (low, high) in RANGES.items()})
    start = best = -1.0
    for first in range(0, trials, TRIALS_PER_PASS):
        asked = {str(number): study.ask() for number in range(first, min(first + TRIALS_PER_PASS, trials))}
        configs = {name: _suggest(cfg, trial) for name, trial in asked.items()} | ({} if first else {"0": cfg})
        makers = predictors(configs)
        tallies = {source.name: run_trials(source, makers) for source in sources}
        for name, trial in asked.items():
            hota = combine({sequence: each[name] for sequence, each in tallies.items()})[COMBINED]["HOTA"]
            study.tell(trial, hota)
            start = hota if name == "0" else start
            if hota > best:  # written as it goes, so that a stopped search keeps its best
                best = hota
                note = (
                    f"# From flowfuse tune: HOTA {start:.1f} -> {best:.1f}, on the sequences that it was fitted to.\n"
                )
                out.write_text(note + configs[name].dump(allow_unicode=True), encoding="utf-8")
        logger.info("%d of %d trials: best HOTA %.1f, from %.1f", first + len(asked), trials, best, start)
    logger.info("wrote %s; use it with --config-file", out)


def _lookup(cfg: CfgNode, key: str) -> Any:
    for part in key.split("."):
        cfg = cfg[part]
    return cfg


def _suggest(cfg: CfgNode, trial: optuna.Trial) -> CfgNode:
    cfg = cfg.clone()
    for key, (low, high) in RANGES.items():
        merge_options(cfg, [key, f"{trial.suggest_float(key, low, high, log=True):.3g}"])
    return cfg
