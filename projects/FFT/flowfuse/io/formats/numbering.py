"""Which frame of the footage a file's frame number or image name stands for."""

import os
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ...errors import InputError
from ..media.images import frame_numbers
from ..rows import MAX_FRAME_NUMBER, BoxRows


@dataclass(frozen=True)
class Clip:
    """What is known of the footage that a file describes."""

    name: str = ""
    images: Sequence[Path] = ()  # none for a video
    length: int | None = None
    estimated_length: int | None = None  # from a video's duration, so it may be a little off


UNKNOWN_CLIP = Clip()
_OVERRUN = 1.1  # times an estimated length: a number past it is surely not one of the video's frames


def frames_of_names(
    names: Sequence[str], clip: Clip, origin: Path, listed: Sequence[str] = (), ids: Sequence[int] = ()
) -> tuple[np.ndarray, bool]:
    """The frame of each image name, and whether it is certain that these count from 1.

    ``listed`` is every name in the file, with or without boxes, and ``ids`` the file's own numbers for those.
    """
    if clip.images:
        images = [Path(unicodedata.normalize("NFC", image.name)) for image in clip.images]
        return frame_numbers([unicodedata.normalize("NFC", name) for name in names], images, origin), True
    listed = listed or list(dict.fromkeys(names))
    numbers = _numbers_in(listed)
    if numbers or len({re.sub(r"\d+", "0", name) for name in listed}) == 1:  # names that differ only in digits
        padded = [re.sub(r"\d+", lambda digits: digits[0].zfill(24), name) for name in listed]
        ranks = np.argsort(np.argsort(numbers or padded))
        length = clip.length
        if not length and clip.estimated_length and (not numbers or max(numbers) > _OVERRUN * clip.estimated_length):
            length = clip.estimated_length
        if len(listed) == length:
            numbers = ranks.tolist()
        elif not numbers or max(numbers) > (length or MAX_FRAME_NUMBER):  # times, or an excerpt's numbers
            numbers = np.sort(ids)[ranks].tolist() if ids else numbers
    numbers = numbers or list(ids)
    if listed and not numbers:
        raise InputError(f"{origin}: names such as {listed[0][:60]!r} don't say which frame of a video they are")
    by_name, from_zero = dict(zip(listed, numbers, strict=True)), 0 in numbers
    return np.array([by_name[name] for name in names], float) + from_zero, from_zero


def _numbers_in(names: Sequence[str]) -> list[int]:
    """The number at which the names start to differ, if each has one of its own."""
    stems = [os.path.splitext(name)[0] if not name[-1:].isdecimal() else name for name in names]
    start = len(os.path.commonprefix(stems).rstrip("0123456789"))  # noqa: RUF071
    numbers = [int(match[0]) for stem in stems if (match := re.match(r"\d{1,18}", stem[start:]))]
    return numbers if len(set(numbers)) == len(names) else []


def counted_from_one(rows: BoxRows, clip: Clip) -> tuple[BoxRows, int]:
    """The rows with frames that count from 1, and the shift from them to the other possible reading (0 if none)."""
    if rows.frames_are_certain or not len(rows):
        return rows, 0
    last, length = rows.frames.max(), clip.length or MAX_FRAME_NUMBER
    in_names = np.array(_numbers_in([image.name for image in clip.images]), int)
    is_excerpt = len(in_names) > 0 and in_names[-1] > length and (np.diff(in_names) > 0).all()
    if is_excerpt and np.isin(rows.frames, in_names).all() and (last > length or rows.counts_from is None):
        return replace(rows, frames=np.searchsorted(in_names, rows.frames) + 1), 0
    shifted = replace(rows, frames=rows.frames + 1)
    if rows.frames.min() == 0:
        return shifted, 0
    if last >= length:
        return rows, 0
    from_zero = 0 in in_names if rows.counts_from is None else rows.counts_from == 0
    return (shifted, -1) if from_zero else (rows, 1)
