"""Jobs in processes on this machine."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import Any

from ..io.sources import Source
from .blas_threads import blas_threads
from .console import logging_to_stderr
from .foreground import Foreground
from .jobs import Options, Outcome, finishing
from .pipeline import attempt


class _Shared:
    """The workers' control, in memory that they share with the main process."""

    def __init__(self, context: Any) -> None:
        self._stop = context.RawValue("b")  # with no lock, since a signal handler sets it
        self.total, self.done = context.Value("q"), context.Value("q")

    def is_set(self) -> bool:
        return bool(self._stop.value)

    def set(self) -> None:
        self._stop.value = 1

    def expect(self, frames: int) -> None:
        with self.total.get_lock():
            self.total.value += frames

    def advance(self) -> None:
        with self.done.get_lock():
            self.done.value += 1


_shared: _Shared  # in a worker


def in_processes(sources: Sequence[Source], options: Options, control: Foreground, workers: int) -> Generator[Outcome]:
    context = multiprocessing.get_context("spawn")  # a fork would copy the libraries' thread pools
    shared, shown = _Shared(context), 0
    with ProcessPoolExecutor(workers, context, _start_worker, (shared,)) as pool:
        with blas_threads(options.cfg.FFT.THREADS):
            jobs = {pool.submit(_work, source, options): source for source in sources}
        try:
            for outcome in finishing(jobs):
                if control.is_set():
                    shared.set()
                if (done := shared.done.get_obj().value) > shown:  # without the lock, which a killed worker may hold
                    control.total = shared.total.get_obj().value
                    control.advance(done - shown)
                    shown = done
                if outcome:
                    yield outcome
        finally:
            shared.set()


def _start_worker(shared: _Shared) -> None:
    global _shared
    _shared = shared
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the main process passes it on
    signal.signal(signal.SIGTERM, lambda *_: shared.set())
    threading.Thread(target=_exit_with_parent, daemon=True).start()


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _work(source: Source, options: Options) -> Outcome:
    with logging_to_stderr():
        return attempt(source, options, _shared)
