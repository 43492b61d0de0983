"""Hashes that tell whether a file or some footage is still the same."""

import hashlib
import os
from pathlib import Path

from .media.images import list_images

_BLOCK = 2**16  # bytes
_SAMPLES = 16


def file_digest(path: Path) -> str:
    """A hash of every byte."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def content_digest(path: Path, pattern: str = "*") -> str:
    """The same for a file, for those in a folder with their names, or for nothing."""
    if path.is_file():
        return file_digest(path)
    files = sorted(each for each in path.rglob(pattern) if each.is_file())
    listed = "".join(f"{each.relative_to(path).as_posix()}{file_digest(each)}" for each in files)
    return hashlib.sha256(os.fsencode(listed)).hexdigest()


def is_read_once(location: Path | str | int) -> bool:
    """True of streams, cameras and pipes."""
    return not isinstance(location, Path) or location.is_fifo() or location.is_char_device()


def footage_files(location: Path) -> list[Path]:
    return [location] if location.is_file() else [path for path in list_images(location) if path.is_file()]


def footage_digest(location: Path | str | int) -> str | None:
    """A hash of a video or a folder of images, from sizes and samples so that hours of footage take no longer.

    Streams, cameras and pipes have none, as they can't be read twice.
    """
    if not isinstance(location, Path) or is_read_once(location):
        return None
    files = footage_files(location)
    if not files:  # a sequence without frames
        return hashlib.sha256(os.fsencode(location.resolve())).hexdigest()
    sizes = [path.stat().st_size for path in files]
    digest = hashlib.sha256(repr(sizes).encode())
    for index in _spread(len(files)):
        with files[index].open("rb") as file:
            for block in _spread(sizes[index] // _BLOCK + 1):
                file.seek(block * _BLOCK)
                digest.update(file.read(_BLOCK))
    return digest.hexdigest()


def _spread(count: int) -> list[int]:
    """Evenly spaced indices below ``count``, with the first and the last."""
    return sorted({step * (count - 1) // _SAMPLES for step in range(_SAMPLES + 1)})
