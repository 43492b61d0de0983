"""Writing files safely: as ``.partial`` until they are complete, and never over an input."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import InputError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report a failure to write, such as a full disk, by the file's name."""
    try:
        yield
    except OSError as error:
        raise InputError(f"{path}: cannot write: {error.strerror or error}") from None


def partial(path: Path) -> Path:
    return path.with_name(f"{path.name}.partial")


def inert(text: str) -> str:
    """A name for a CSV cell, which a spreadsheet must not take for a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


class Appender:
    """A new file whose lines go straight to the system, so that it is whole however the run ends."""

    def __init__(self, path: Path) -> None:
        self._path, self._size = path, 0
        with writing(path):
            path.parent.mkdir(exist_ok=True)
            self._file = path.open("wb", buffering=0)

    def append(self, text: str) -> None:
        data, written = text.encode(errors="replace"), 0
        with writing(self._path):
            try:
                while written < len(data):
                    written += self._file.write(data[written:])
            except OSError:
                with suppress(OSError):
                    self._file.truncate(self._size)  # leave no half line
                raise
        self._size += written

    def close(self) -> None:
        with writing(self._path):
            self._file.close()


def complete(paths: Iterable[Path]) -> None:
    """Give finished ``.partial`` files their real names, once all are safely on the disk."""
    paths = list(paths)
    for path in paths:
        with writing(partial(path)), partial(path).open("rb+") as file:
            os.fsync(file.fileno())
    for path in paths:
        with writing(path):
            partial(path).replace(path)


def refuse_overwriting(outputs: Iterable[Path], inputs: Iterable[Path]) -> None:
    existing = [path for path in inputs if path.exists()]
    for output in outputs:
        if any(path.exists() and path.samefile(each) for path in (output, partial(output)) for each in existing):
            raise InputError(f"{output}: writing it would overwrite the input; choose another place for the output")
