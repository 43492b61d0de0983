"""The options that ``track``, ``count`` and ``grid`` share. No library is loaded until one of them is used."""

from __future__ import annotations

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from .arguments import path

if TYPE_CHECKING:
    from ..analytics.shapes import Region, Shape
    from .counting import Plan

_SETTINGS = ("interval", "margin", "forget")
_FORMS = {"--ground": "x,y=X,Y", "--region": "x1,y1,x2,y2"}
_SEPARATORS = r"[\s,;()\[\]]+"


def add_shape_options(parser: argparse.ArgumentParser | argparse._ArgumentGroup) -> None:
    add = parser.add_argument
    add("--line", action="append", default=[], metavar="NAME=x1,y1,x2,y2", help="a line; `in` is to its right")
    add("--zone", action="append", default=[], metavar="NAME=x1,y1,x2,y2,x3,y3,...", help="a zone, by its corners")


def add_count_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("counting", "--line, --zone and --ground may be given several times")
    add_shape_options(group)
    add = group.add_argument
    add("--ground", action="append", default=[], metavar="x,y=X,Y", help="a pixel and its place in metres; give four")
    add("--interval", type=number, metavar="SECONDS", help="the length of each interval's count (default: 60)")
    add("--margin", type=number, metavar="SHARE", help="of a box's size, to go past an edge (default: 0.25)")
    add("--forget", type=number, metavar="SECONDS", help="a track unseen for so long has ended (default: 60)")
    add("--report", nargs="?", const=True, type=path, metavar="FILE.html", help="also write a page of the counts")


def number(text: str) -> float:
    return float(text.replace(",", "."))


def read_plan(args: argparse.Namespace, sources: int = 1) -> Plan | None:
    """What to count in each of so many ``sources``, or None if no option asks for counting."""
    settings = {name: value for name in _SETTINGS if (value := getattr(args, name)) is not None}
    if not (args.line or args.zone or args.ground or args.report or settings):
        return None
    from ..analytics import Ground
    from .counting import Plan

    page = args.report if isinstance(args.report, Path) else None
    if page and page.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--report {page}: the name must end in .html; for the usual name, put --report last")
    if page and sources > 1:
        raise InputError(f"--report {page}: one page can't serve {sources} sources; --report alone writes one for each")
    ground = Ground(*_ground_points(args.ground)) if args.ground else None
    plan = Plan(read_shapes(args), ground, settings, bool(args.report), page)
    plan.counter()  # so that bad settings are refused before any work
    return plan


def read_shapes(args: argparse.Namespace) -> list[Shape]:
    """The lines, and then the zones. One without a name is numbered."""
    from ..analytics import Line, Zone

    shapes: list[Shape] = []
    for kind, texts in ((Line, args.line), (Zone, args.zone)):
        for index, text in enumerate(texts, 1):
            name, _, points = text.rpartition("=")
            shapes.append(kind(name.strip() or f"{kind.kind}{index}", _numbers(points, f"--{kind.kind}", text)))
    return shapes


def read_region(text: str | None, plan: Plan | None) -> Region | None:
    if text is None:
        return None
    from ..analytics.shapes import Region

    region = Region(_numbers(text, "--region", text))
    for shape in plan.shapes if plan else []:
        if not shape.geometry.intersects(region.geometry):
            raise InputError(f"{shape} lies outside the region, so it would count nothing")
    return region


def _ground_points(texts: Sequence[str]) -> tuple[list[list[float]], list[list[float]]]:
    """Pixels and their places, from one option for each pair or from all in one."""
    pixels, metres = [], []
    for text in texts:
        numbers = _numbers(text.replace("=", " "), "--ground", text)
        before = [len(_numbers(part, "--ground", text)) for part in text.split("=")[:-1]]
        if not before or before != [2, *[4] * (len(before) - 1)] or len(numbers) != 4 * len(before):
            raise InputError(f"--ground {text[:60]}: expected x,y=X,Y, with a point for a decimal mark")
        pixels += [numbers[at : at + 2] for at in range(0, len(numbers), 4)]
        metres += [numbers[at : at + 2] for at in range(2, len(numbers), 4)]
    return pixels, metres


def _numbers(part: str, option: str, text: str) -> list[float]:
    if part.rstrip().endswith(","):
        raise InputError(f"{option} {text[:60]}: it ends in a comma; if there are spaces in it, put it in quotes")
    try:
        return [float(word) for word in re.split(_SEPARATORS, part.replace("\u2212", "-")) if word]
    except ValueError as error:
        form, word = _FORMS.get(option, "NAME=x1,y1,x2,y2"), str(error).partition(": ")[2]
        raise InputError(f"{option} {text[:60]}: {word[:30]} is not a number; expected the form {form}") from None
