"""A job is one source's run, wherever it runs: what it is given, how it is stopped, and what it gives back."""

from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from concurrent.futures.process import BrokenProcessPool
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, NamedTuple, Protocol

from fvcore.common.config import CfgNode

from ..analytics.shapes import Region
from ..io.media.urls import public_form
from ..io.sources import Source
from .counting import Plan


class Control(Protocol):
    """How a run is stopped, and how it tells of its progress."""

    def is_set(self) -> bool: ...
    def set(self) -> None: ...
    def expect(self, frames: int) -> None: ...
    def advance(self) -> None: ...


@dataclass(frozen=True)
class Options:
    cfg: CfgNode
    out: Path
    formats: tuple[str, ...] = ()  # beside MOTChallenge text
    video: bool = False
    show: bool = False
    patience: float = 0  # seconds to wait for a live source to come back
    plan: Plan | None = None  # what to count
    region: Region | None = None
    resume: bool = False  # skip a job that an earlier run finished
    overlap: bool = False  # decode and encode beside the tracking
    digest: str = ""  # of all that decides the results, but for the source

    def with_threads(self, count: int) -> "Options":
        cfg = self.cfg.clone()
        cfg.FFT.THREADS = max(count, 1)
        return replace(self, cfg=cfg)


class Outcome(NamedTuple):
    name: str  # of the source
    state: Literal["done", "skipped", "stopped", "failed"]
    message: str = ""
    notes: tuple[str, ...] = ()  # each is told once, however many jobs give it


def finishing(jobs: dict[Future[Outcome], Source]) -> Iterator[Outcome | None]:
    """Each job's outcome as it comes, and None about ten times a second, for the caller to look up from waiting.

    A finished job is taken out of ``jobs``: while its future lives, Dask runs it again if its worker dies.
    """
    while jobs:
        yield from [_outcome(job, jobs.pop(job)) for job in wait(jobs, 0.1, FIRST_COMPLETED).done]
        yield None


def _outcome(job: Future[Outcome], source: Source) -> Outcome:
    try:
        return job.result()
    except BrokenProcessPool:
        message = "a worker was killed; if memory ran out, lower FFT.THREADS"
    except CancelledError:
        message = "the cluster's scheduler was lost, or it cancelled the jobs"
    except Exception as error:  # which must not end the other jobs
        cause = str(error).replace(str(source.location), public_form(str(source.location)))
        message = f"{source.name}: {type(error).__name__}: {cause}"
    return Outcome(source.name, "failed", message)
