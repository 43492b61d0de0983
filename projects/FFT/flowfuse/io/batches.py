"""Several sources in one run: each once, under a name of its own."""

import logging
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from .claims import record_of
from .sources import Source, locate, with_detections

logger = logging.getLogger(__name__)


def gather_sources(texts: Sequence[str], detections: Path | None, out: Path) -> list[Source]:
    """All that ``texts`` name. Among several, the results that earlier runs wrote to ``out`` are not sources."""
    sources = list({_place(source): source for text in texts for source in locate(text)}.values())
    if len(sources) > 1:
        sources = [each for each in sources if not _is_written_to(out, each)] or sources
    return with_detections(_named_apart(sources), detections)


def _place(source: Source) -> Path | str | int:
    return source.location.absolute() if isinstance(source.location, Path) else source.location


def _is_written_to(out: Path, source: Source) -> bool:
    path = source.location
    return isinstance(path, Path) and out.is_dir() and path.parent.samefile(out) and bool(record_of(path))


def _named_apart(sources: list[Source]) -> list[Source]:
    """Left to number themselves, jobs that run together would swap names from one run to the next."""
    groups, names = defaultdict[str, list[Source]](list), dict[int, str]()
    for source in sources:
        groups[source.name.casefold()].append(source)
    taken = set(groups)
    for group in (group for group in groups.values() if len(group) > 1):
        if all(source.sequence for source in group):
            raise InputError(f"two sequences are named {group[0].name}; track them into different folders")
        for choice in _namings(group):
            if len(folded := {name.casefold() for name in choice}) == len(group) and not folded & taken:
                names |= dict(zip(map(id, group), choice, strict=True))
                taken |= folded
                logger.info("%d sources share a name, so they are called %s", len(group), ", ".join(choice))
                break
    return [replace(source, name=names.get(id(source), source.name)) for source in sources]


def _namings(group: list[Source]) -> Iterator[list[str]]:
    """By their folders, by their endings, or else by their order."""
    paths = [path for source in group if isinstance(path := _place(source), Path)]
    if len(paths) == len(group):
        for depth in (1, 2, 3):
            yield ["_".join([*path.parts[1:-1][-depth:], each.name]) for path, each in zip(paths, group, strict=True)]
        yield [path.name.replace(".", "_") for path in paths]
    for width in range(1, 10):
        yield [f"{source.name}_{number:0{width}}" for number, source in enumerate(group, 1)]
