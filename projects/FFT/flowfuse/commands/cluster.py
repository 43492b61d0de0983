"""Jobs on a Dask cluster, whose workers see the sources and the output folder at the paths that they have here."""

import logging
import threading
import uuid
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, replace
from importlib.metadata import version
from pathlib import Path
from time import monotonic
from typing import Any

from ..errors import InputError, needs
from ..io.claims import RECORDS_FOLDER
from ..io.media.urls import public_form
from ..io.outputs import writing
from ..io.sources import Source
from .job_digests import named_files
from .jobs import Control, Options, Outcome, finishing
from .pipeline import attempt

logger = logging.getLogger(__name__)

SILENCE_SECONDS = 120  # twice as long as NFS may cache a file's time


def on_cluster(address: str, sources: Sequence[Source], options: Options, control: Control) -> Generator[Outcome]:
    if options.show:
        raise InputError("--show can't be used with --cluster")
    if own := [each.name for each in sources if each.is_stream and not isinstance(each.location, str)]:
        raise InputError(f"{own[0]}: a cluster can't read this machine's cameras and pipes")
    options = _for_workers(options)
    with _connect(address) as client, _marker(options.out) as marker:
        _check_room(sum(client.nthreads().values()), sum(source.is_stream for source in sources))
        pool, release = client.get_executor(pure=False), version("flowfuse")
        jobs = {pool.submit(_Job(_with_absolute_paths(source), options, marker, release)): source for source in sources}
        unseen = f"a worker can't see {options.out}; --out must be a folder that all the machines share"
        for outcome in finishing(jobs):
            if control.is_set():
                marker.unlink(missing_ok=True)
                if not outcome and jobs and not client.nthreads():
                    yield from (Outcome(source.name, "stopped") for source in jobs.values())
                    return  # no worker is left to answer
            elif not outcome:
                marker.touch()
            elif outcome.state == "stopped" and not outcome.message:
                outcome = Outcome(outcome.name, "failed", unseen)
            if outcome:
                yield outcome


def _connect(address: str) -> Any:
    with needs("--cluster", "pip install 'flowfuse[cluster]'"):
        from distributed import Client

    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # it logs a lost scheduler as tracebacks
    try:
        return Client(address, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        cause = str(error).replace(address, public_form(address))
        raise InputError(f"--cluster {public_form(address)}: cannot reach a Dask scheduler there: {cause}") from None


def _check_room(slots: int, streams: int) -> None:
    if streams > max(slots, 1):
        raise InputError(f"--cluster: each of {streams} streams needs a worker's thread, and there are {slots}")
    if not slots:
        logger.warning("the cluster has no workers yet; waiting for them")


@contextmanager
def _marker(out: Path) -> Iterator[Path]:
    """A file that the jobs watch. It shows that the folder is shared, and that the command still wants them."""
    marker = out / RECORDS_FOLDER / f".cluster-{uuid.uuid4().hex}"
    with writing(out):
        marker.parent.mkdir(parents=True, exist_ok=True)
        marker.touch()
    try:
        yield marker
    finally:
        marker.unlink(missing_ok=True)


def _for_workers(options: Options) -> Options:
    """A worker has another working folder, and Dask counts a job as one thread."""
    options = _with_absolute_paths(options.with_threads(options.cfg.FFT.THREADS))
    for node, key, path in named_files(options.cfg):
        if not node[key].startswith("flowfuse://"):
            node[key] = str(path.absolute())
    return options


def _with_absolute_paths(record: Any) -> Any:
    values = {field.name: getattr(record, field.name) for field in fields(record)}
    paths = {name: value.absolute() for name, value in values.items() if isinstance(value, Path)}
    nested = {name: _with_absolute_paths(values[name]) for name in ("sequence", "plan") if values.get(name)}
    return replace(record, **paths, **nested)


class _Job:
    """What a worker calls. Dask logs a task's arguments, and a URL may hold a password, so it has none."""

    def __init__(self, source: Source, options: Options, marker: Path, release: str) -> None:
        self._source, self._options, self._marker, self._release = source, options, marker, release

    def __call__(self) -> Outcome:
        if (theirs := version("flowfuse")) != self._release:
            return Outcome(self._source.name, "failed", f"a worker has flowfuse {theirs}, not {self._release}")
        with _logged() as notes:
            outcome = attempt(self._source, self._options, _Watch(self._marker))
        return outcome._replace(notes=(*notes, *outcome.notes))


class _Watch:
    """A job's control. It stops once the marker is gone, or is no longer touched because the command was killed."""

    def __init__(self, marker: Path) -> None:
        self._marker, self._touched, self._since = marker, 0, monotonic()

    def is_set(self) -> bool:
        try:
            touched = self._marker.stat().st_mtime_ns
        except OSError:
            return True
        if touched != self._touched:
            self._touched, self._since = touched, monotonic()
        return monotonic() - self._since > SILENCE_SECONDS

    def set(self) -> None:
        self._marker.unlink(missing_ok=True)

    def expect(self, frames: int) -> None:
        """A cluster shows no bar."""

    def advance(self) -> None:
        """Likewise."""


class _Notes(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.messages: dict[str, None] = {}  # in order, and each once
        self._thread = threading.get_ident()

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self._thread:
            self.messages[record.getMessage()] = None


@contextmanager
def _logged() -> Iterator[dict[str, None]]:
    """What this thread logs, for the user, who doesn't see a worker's log."""
    ours, handler = logging.getLogger("flowfuse"), _Notes()
    ours.setLevel(logging.INFO)
    ours.addHandler(handler)
    try:
        yield handler.messages
    finally:
        ours.removeHandler(handler)
