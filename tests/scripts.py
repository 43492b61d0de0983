"""Running the project's scripts, each in a process of its own, without importing PyTorch anew for each."""

import multiprocessing
import os
import runpy
import sys
from pathlib import Path
from subprocess import CompletedProcess
from tempfile import TemporaryDirectory

CONTEXT = multiprocessing.get_context("forkserver")
CONTEXT.set_forkserver_preload(["detectron2.engine", "torch.utils.tensorboard", "timm", "scipy.signal"])


def run_script(*command):
    """As ``subprocess.run`` of ``python COMMAND``, on one thread and no GPU."""
    words = list(map(str, command))
    with TemporaryDirectory() as folder:
        logs = Path(folder, "out"), Path(folder, "err")
        process = CONTEXT.Process(target=_run, args=(words, logs))
        process.start()
        process.join(600)
        process.kill()
        return CompletedProcess(words, process.exitcode, *(log.read_text() for log in logs))


def _run(words, logs):
    import torch

    for descriptor, log in enumerate(logs, 1):
        os.dup2(os.open(log, os.O_WRONLY | os.O_CREAT), descriptor)
    os.environ.update(OMP_NUM_THREADS="1", CUDA_VISIBLE_DEVICES="")
    torch.set_num_threads(1)
    sys.argv, sys.path[:0] = words, [os.path.dirname(words[0])]
    runpy.run_path(words[0], run_name="__main__")
