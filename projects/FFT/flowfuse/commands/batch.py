"""``flowfuse track`` over one source or many: processes, signals and the progress bar."""

import logging
import multiprocessing
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Any

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from ..errors import InputError, MissingPackageError
from ..io.sources import Source
from ..runtime.threads import core_count, thread_count
from .blas_threads import blas_threads
from .console import logging_to_stderr, report
from .pipeline import Control, Interrupted, Options, track_source
from .workers import worker_count

logger = logging.getLogger(__name__)

SIGNALS = (signal.SIGINT, signal.SIGTERM)

Outcome = tuple[bool, str]  # whether a source was tracked to its end, and what to tell the user


def track_sources(sources: list[Source], options: Options) -> int:
    """Track every source, even after one fails, and give the exit status."""
    threads = thread_count(options.cfg.FFT.THREADS)
    workers = 1 if options.show else worker_count(options.cfg.FFT, sources)
    control, failures = _Foreground(), []
    with _stopping_on_signals(control), closing(control), logging_redirect_tqdm([logging.getLogger("flowfuse")]):
        if workers > 1:
            cfg = options.cfg.clone()
            cfg.FFT.THREADS = threads // workers
            outcomes = _in_processes(sources, replace(options, cfg=cfg), control, workers)
        else:
            # Under a thread limit the stages take turns, so that together they stay within it.
            options = replace(options, overlap=threads > 1 and threads >= core_count())
            outcomes = (_attempt(source, options, control) for source in sources)
        for succeeded, message in outcomes:
            if succeeded:
                logger.info("%s", message)
            else:
                failures.append(message)
    for message in filter(None, dict.fromkeys(failures)):
        report(message)
    return 0 if not failures else 128 + control.signal if control.is_set() else 1


def _attempt(source: Source, options: Options, control: Control) -> Outcome:
    if control.is_set():
        return False, ""
    try:
        return True, track_source(source, options, control)
    except (InputError, MissingPackageError, Interrupted) as error:
        return False, str(error)


class _Foreground:
    """The main process's control. Its bar appears at the first frame, so that a refusal stands alone."""

    def __init__(self) -> None:
        self.signal, self.total = 0, 0
        self.bar: tqdm | None = None

    def is_set(self) -> bool:
        return bool(self.signal)

    def set(self) -> None:
        self.signal = signal.SIGINT

    def expect(self, frames: int) -> None:
        self.total += frames

    def advance(self, frames: int = 1) -> None:
        if self.bar is None:
            self.bar = tqdm(unit=" frames", dynamic_ncols=True, disable=None, leave=False)
        self.bar.total = self.total or None
        self.bar.update(frames)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()


@contextmanager
def _stopping_on_signals(control: _Foreground) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM ends the run after the frame in hand. Another Ctrl-C ends it at once."""

    def handle(number: int, _: object) -> None:
        control.signal = number
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    previous = {number: signal.signal(number, handle) for number in SIGNALS}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)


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


def _in_processes(sources: list[Source], options: Options, control: _Foreground, workers: int) -> Iterator[Outcome]:
    context = multiprocessing.get_context("spawn")  # a fork would copy the libraries' thread pools
    shared, shown = _Shared(context), 0
    longest_first = sorted(sources, key=lambda source: -((source.sequence and source.sequence.length) or 0))
    with ProcessPoolExecutor(workers, context, _start_worker, (shared,)) as pool:
        with blas_threads(options.cfg.FFT.THREADS):
            pending = {pool.submit(_work, source, options) for source in longest_first}
        try:
            while pending:
                finished, pending = wait(pending, 0.1, FIRST_COMPLETED)
                if control.is_set():
                    shared.set()
                if (done := shared.done.get_obj().value) > shown:  # without the lock, which a killed worker may hold
                    control.total = shared.total.get_obj().value
                    control.advance(done - shown)
                    shown = done
                yield from (future.result() for future in finished)
        except BrokenProcessPool:
            yield False, "" if control.is_set() else "a worker was killed; if memory ran out, lower FFT.THREADS"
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
        return _attempt(source, options, _shared)
