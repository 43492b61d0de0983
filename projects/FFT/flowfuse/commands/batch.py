"""``flowfuse track`` over one source or many: where the jobs run, and what the user is told of them."""

import logging
import sys
from collections import defaultdict
from collections.abc import Generator, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from ..errors import InputError
from ..io.sources import Source
from ..runtime.threads import core_count, thread_count
from .cluster import on_cluster
from .console import report
from .foreground import Foreground, stopping_on_signals
from .job_digests import options_digest
from .jobs import Options, Outcome, finishing
from .pipeline import attempt
from .processes import in_processes
from .workers import worker_count

logger = logging.getLogger(__name__)

_NAMES_SHOWN = 10


def track_sources(sources: Sequence[Source], options: Options, cluster: str | None = None) -> int:
    """Track every source, even after one fails, and give the exit status."""
    control, options = Foreground(), replace(options, digest=options_digest(options))
    outcomes = (
        on_cluster(cluster, _longest_first(sources), options, control) if cluster else _here(sources, options, control)
    )
    with (
        stopping_on_signals(control),
        closing(control),
        logging_redirect_tqdm([logging.getLogger("flowfuse")]),
        closing(outcomes),
    ):
        names = _tell(outcomes)
    if skipped := len(names["skipped"]):
        logger.info("skipped %d of %d sources as finished; --redo tracks them again", skipped, len(sources))
    if (failed := sorted(names["failed"])) and len(sources) > 1:
        listed = ", ".join(failed[:_NAMES_SHOWN] + ["..."] * (len(failed) > _NAMES_SHOWN))
        report(f"{len(failed)} of {len(sources)} sources failed: {listed}")
    if names["stopped"] and control.signal:
        return 128 + control.signal
    return 1 if failed or names["stopped"] else 0


def _here(sources: Sequence[Source], options: Options, control: Foreground) -> Generator[Outcome]:
    threads = thread_count(options.cfg.FFT.THREADS)
    if len(sources) > 1 and any(source.is_stream for source in sources):
        if options.show:
            raise InputError("--show takes one stream at a time; --video writes each one's picture to a file")
        return _in_threads(sources, options, control, threads)
    if not options.show and (workers := worker_count(options.cfg.FFT, sources)) > 1:
        return in_processes(_longest_first(sources), options.with_threads(threads // workers), control, workers)
    # Under a thread limit the stages take turns, so that together they stay within it.
    options = replace(options, overlap=threads > 1 and threads >= core_count())
    return (attempt(source, options, control) for source in sources)


def _in_threads(sources: Sequence[Source], options: Options, control: Foreground, threads: int) -> Generator[Outcome]:
    """A thread for each stream and one for all the files. In one process, they share the networks."""
    streams = sum(source.is_stream for source in sources)
    options = options.with_threads(threads // min(streams + 1, len(sources)))
    with ThreadPoolExecutor(streams) as for_streams, ThreadPoolExecutor(1) as for_files:
        jobs = {
            (for_streams if each.is_stream else for_files).submit(attempt, each, options, control): each
            for each in sources
        }
        try:
            yield from filter(None, finishing(jobs))
        except BaseException:
            control.set()  # or the pools would wait for the streams for ever
            raise


def _longest_first(sources: Sequence[Source]) -> list[Source]:
    """So that no long job starts last. A stream has no end."""
    return sorted(sources, key=lambda each: (not each.is_stream, -((each.sequence and each.sequence.length) or 0)))


def _tell(outcomes: Iterable[Outcome]) -> dict[str, list[str]]:
    """Tell of each job as it ends, and give the sources' names by how they ended."""
    names, told = defaultdict[str, list[str]](list), {""}
    for name, state, message, notes in outcomes:
        names[state].append(name)
        for note in notes:
            if note not in told:
                logger.info("%s", note)
        if state in ("done", "skipped"):
            logger.info("%s", message)
        elif message not in told:
            with tqdm.external_write_mode(sys.stderr):
                report(message)
        told.update([message, *notes])
    return names
