"""Which name a run's results get, so that it replaces only flowfuse's own unedited results of the same footage."""

import json
import logging
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from itertools import count, takewhile
from pathlib import Path
from typing import Any, BinaryIO

import portalocker

from ..errors import InputError
from .fingerprints import file_digest, footage_digest
from .outputs import complete, partial, refuse_overwriting, writing

logger = logging.getLogger(__name__)

COUNT_FILE_NAMES = {
    "events": "{}.events.csv",
    "intervals": "{}.intervals.csv",
    "tracks": "{}.tracks.csv",
    "report": "{}.html",
}
FILE_NAMES = {
    "mot": "{}.txt",
    "csv": "{}.csv",
    "jsonl": "{}.jsonl",
    "cvat": "{}.cvat.zip",
    "cvat-video": "{}.cvat.xml",
    "kitti": "kitti/{}.txt",
    "video": "{}.mp4",
    **COUNT_FILE_NAMES,
}
RECORDS_FOLDER = ".flowfuse"  # a record per name, with hashes of the footage and of the files written from it


class Claim:
    """One name in the output folder, and what its record says of the files that bear it."""

    def __init__(
        self, record: BinaryIO, files: dict[str, Path], kinds: Collection[str], footage: str | None, inputs: list[Path]
    ) -> None:
        self._record, self._footage = record, footage
        self._job: dict[str, Any] = {}
        self._kinds = {partial(path): kind for kind, path in files.items()}
        self.paths = {kind: files[kind] for kind in kinds}
        self.partials = {kind: partial(path) for kind, path in self.paths.items()}
        self._targets = [*self.paths.values(), *self.partials.values()]
        others = (each for kind, path in files.items() if kind not in kinds for each in (path, partial(path)))
        self._others = [path for path in others if path.exists() and not any(map(path.samefile, inputs))]
        record.seek(0)
        try:
            earlier = json.load(record)
            is_same = footage is not None and earlier["footage"] == footage
            self._is_of_other_footage = not is_same
            self._digests = set(earlier["digests"] if is_same else ())
            self._unhashed = set(earlier["unhashed"] if is_same else ())  # formats that a killed run was writing
        except (ValueError, KeyError, TypeError):  # without a record, no file is known to be ours
            self._is_of_other_footage, self._digests, self._unhashed = False, set(), set()

    def obstacle(self) -> str | None:
        """Why the results can't have this name, if they can't."""
        existing = [path for path in self._targets if os.path.lexists(path)]
        if self._is_of_other_footage and (existing or self._others):
            return f"{(existing or self._others)[0]}: it holds the results of other footage"
        if foreign := [path for path in existing if not self._is_ours(path)]:
            return f"{foreign[0]}: it was edited, or flowfuse has no record of writing it"
        return None

    def name_job(self, digest: str | None) -> None:
        """Let other runs see what this one is doing."""
        self._job = {"job": digest}
        self._save()

    def begin(self) -> None:
        self._is_of_other_footage = False
        self._unhashed.update(self.paths)
        self._save()

    def end(self) -> None:
        """Record the ``.partial`` files as they are now, so that a later edit shows."""
        for path in [*self.partials.values(), *self._others]:
            if self._kinds.get(path) in self._unhashed and path.is_file():
                self._digests.add(file_digest(path))
        self._unhashed.clear()
        with suppress(InputError):  # a full disk must not hide how the run ended
            self._save()

    def complete(self, **facts: object) -> None:
        """Give the finished files their real names, and remove our earlier results in other formats.

        The record keeps the ``facts`` for later runs.
        """
        if obstacle := self.obstacle():  # an edit made while the run was going
            raise InputError(obstacle)
        stale = [path for path in self._others if self._is_ours(path)]
        written = {kind: file_digest(path) for kind, path in self.partials.items()}
        self._digests.update(written.values())
        self._job |= {"files": written, **facts}
        self._save()  # first, in case the process is killed between two renames
        complete(self.paths.values())
        for path in stale:
            with writing(path):
                path.unlink()
            logger.info("removed %s, which was of an earlier run", path)
        self._digests = set(written.values())

    def _is_ours(self, path: Path) -> bool:
        return path.is_file() and (self._kinds.get(path) in self._unhashed or file_digest(path) in self._digests)

    def _save(self) -> None:
        record = {"footage": self._footage, "digests": sorted(self._digests), "unhashed": sorted(self._unhashed)}
        with writing(Path(self._record.name)):
            self._record.truncate(0)
            self._record.write(json.dumps(record | self._job).encode())


@contextmanager
def claim(
    folder: Path,
    name: str,
    kinds: Collection[str],
    location: Path | str | int,
    inputs: list[Path],
    renumber: bool,
    patterns: Mapping[str, str] = FILE_NAMES,
    option: str = "--out",
) -> Iterator[Claim]:
    """Hold a name in ``folder`` for the results of the footage at ``location``, in the formats ``kinds``.

    A name that is taken gets a number, or is refused if not to ``renumber``. ``patterns`` names every format's file.
    """
    inputs = [path for path in inputs if path.exists()]
    refuse_overwriting([folder / patterns[kind].format(name) for kind in kinds], inputs)
    footage, first_obstacle = footage_digest(location), None
    for stem in _stems(name):
        files = {kind: folder / pattern.format(stem) for kind, pattern in patterns.items()}
        with ExitStack() as stack:
            with writing(folder):
                (folder / RECORDS_FOLDER).mkdir(parents=True, exist_ok=True)
                record = stack.enter_context((folder / RECORDS_FOLDER / stem).open("ab+", buffering=0))
                held = Claim(record, files, kinds, footage, inputs) if _lock(record) else None
                obstacle = held.obstacle() if held else f"{next(iter(files.values()))}: another run is writing it"
            if obstacle or not held:
                if not renumber:
                    raise InputError(f"{obstacle}; move it away, or choose another {option}")
                first_obstacle = first_obstacle or obstacle
                continue
            refuse_overwriting(held.paths.values(), inputs)
            if first_obstacle:
                logger.warning("%s, so these results are named %s", first_obstacle, stem)
            held.begin()
            stack.callback(held.end)
            yield held
            return


def finished_job(folder: Path, name: str, digest: str) -> str | None:
    """The summary of the job with this ``digest``, if its files are all there and unedited.

    One that another run has in hand is refused, since its results would be written twice.
    """
    for stem in takewhile(lambda stem: (folder / RECORDS_FOLDER / stem).is_file(), _stems(name)):
        if (record := _read_record(folder, stem)).get("job") != digest:
            continue
        files = {folder / FILE_NAMES[kind].format(stem): known for kind, known in record.get("files", {}).items()}
        if files and all(path.is_file() and file_digest(path) == known for path, known in files.items()):
            return record["summary"]
        with (folder / RECORDS_FOLDER / stem).open("ab") as file:
            if not _lock(file):
                raise InputError(f"{name}: another run is tracking it into {folder}")
    return None


def record_of(path: Path) -> dict[str, Any]:
    """The record of the run that wrote this file as it is now; empty for any other file."""
    record = _read_record(path.parent, path.stem)
    return record if record and path.is_file() and file_digest(path) in record.get("digests", []) else {}


def _stems(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in count(2))


def _read_record(folder: Path, stem: str) -> dict[str, Any]:
    try:
        return {**json.loads((folder / RECORDS_FOLDER / stem).read_bytes())}
    except (OSError, ValueError, TypeError):
        return {}


def _lock(record: BinaryIO) -> bool:
    """False if another run holds the record."""
    try:
        portalocker.lock(record, portalocker.LOCK_EX | portalocker.LOCK_NB)
    except portalocker.LockException as error:
        return not isinstance(error, portalocker.AlreadyLocked)  # some file systems have no locks
    return True
