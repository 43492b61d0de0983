"""Running train_net.py at a size that takes seconds."""

import json
import os
import re
import subprocess
import sys
from itertools import chain

from scenes import CONFIGS
from scripts import run_script

SMALL = {
    "DATALOADER.NUM_WORKERS": 0,
    "SEED": 1,
    "SOLVER.IMS_PER_BATCH": 4,
    "SOLVER.WARMUP_ITERS": 5,
    "INPUT.PERSON_CROP.SIZES": [[96, 96], [96, 96]],
    "INPUT.PERSON_CROP.HEIGHTS": [35, 55],
    "INPUT.MIN_SIZE_TEST": 120,
    "FFT.FUSE.SHORT_SIDE": 120,
    "MODEL.TIMM.PRETRAINED": False,
    "DATASETS.SHARES": [],
    "DATASETS.TEST": [],
}


def train_net(name, out, *flags, processes=1, check=True, **settings):
    settings = {**SMALL, "OUTPUT_DIR": out, **{key.replace("__", "."): value for key, value in settings.items()}}
    words = [CONFIGS.parent / "train_net.py", "--config-file", CONFIGS / name, *flags, *chain(*settings.items())]
    finished = run_script(*words) if processes == 1 else torchrun(processes, words)
    assert (finished.returncode == 0) == check, finished.stderr[-3000:]
    assert "Traceback" not in finished.stderr
    return finished


def torchrun(processes, words):
    launcher = f"-m torch.distributed.run --standalone --local-addr=127.0.0.1 --nproc-per-node={processes}"
    command = [sys.executable, *launcher.split(), *map(str, words)]
    environment = {**os.environ, "OMP_NUM_THREADS": "1", "CUDA_VISIBLE_DEVICES": ""}
    return subprocess.run(command, capture_output=True, text=True, env=environment, timeout=600)


def curves(out):
    return [row for row in map(json.loads, (out / "metrics.json").read_text().splitlines()) if "total_loss" in row]


def reported(finished):
    """The tables that evaluation prints, as {task: {metric: value}}."""
    lines = re.findall(r"copypaste: (.*)", re.sub(r"\x1b\[\d+m", "", finished.stdout))
    tables = zip(lines[::3], lines[1::3], lines[2::3], strict=True)
    return {task[6:]: dict(zip(names.split(","), values.split(","), strict=True)) for task, names, values in tables}
