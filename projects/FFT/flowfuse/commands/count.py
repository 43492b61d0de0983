"""``flowfuse count``: lines, zones and summaries from results that are already written."""

from __future__ import annotations

import argparse
import json
import logging
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from .arguments import frame_rate, path
from .count_options import add_count_options, read_plan

if TYPE_CHECKING:
    import numpy as np

    from ..analytics.tallies import Tallies
    from .counting import Plan

logger = logging.getLogger(__name__)

MAX_INTERVALS = 1_000_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("results", type=path, metavar="RESULTS", help="a file of tracks, or a folder of them")
    add("--fps", type=frame_rate, metavar="N", help="frames a second, for results that hold no times")
    add("--json", action="store_true", help="print JSON in place of text")
    add("--by-class", action="store_true", help="give each class's figures in the JSON too")
    add("--out", type=path, metavar="DIR", help="also write the events, the intervals and a row for each track here")
    add("--frame", metavar="SOURCE", help="the footage or one frame: its size, and the report's picture")
    add_count_options(parser)


def run(args: argparse.Namespace) -> int:
    from ..analytics.tallies import Tallies
    from ..io.counts.replay import find_results
    from ..io.counts.tables import describe
    from .counting import PICTURE_SECONDS, Plan
    from .grid import read_frame

    files = find_results(args.results)
    plan = read_plan(args, len(files))
    if not (plan or args.out):
        raise InputError("nothing to count: give --line or --zone, or --out for a row for each track")
    plan = plan or Plan([], None, {}, False, None)
    # These options show only in files.
    out = args.out or (Path("output") if plan.report or plan.ground or args.interval else None)
    image = read_frame(args.frame, PICTURE_SECONDS, or_last=True)[1] if args.frame else None
    each = {file.stem: _count(file, plan, args.fps, out, image) for file in files}
    whole = Tallies(plan.shapes)
    for tallies in each.values():
        whole.include(tallies)
    parts = each if len(each) > 1 else {}
    if args.json:
        sources = {name: tallies.figures(args.by_class) for name, tallies in parts.items()}
        print(json.dumps({**whole.figures(args.by_class), **({"sources": sources} if sources else {})}))
    elif plan.shapes:
        for name, tallies in parts.items():
            print(name, *describe(tallies.figures(by_class=True)), sep="\n  ")
        print(*["all"] * bool(parts), *describe(whole.figures(by_class=True)), sep="\n  " if parts else "\n")
    return 0


def _count(file: Path, plan: Plan, fps: float | None, out: Path | None, image: np.ndarray | None) -> Tallies:
    from ..io.claims import COUNT_FILE_NAMES, claim, record_of
    from ..io.counts.replay import read_results, replay, stated_times
    from ..io.media.timeline import DEFAULT_FPS

    rows, known = read_results(file), record_of(file)
    times = None if fps else stated_times(rows)
    fps, size = fps or known.get("fps"), known.get("size") or (None if image is None else image.shape[:2])
    if len(rows) and not (fps or times):
        logger.warning("%s holds no times; assuming %g frames a second (--fps sets it)", file, DEFAULT_FPS)
    fps = fps or DEFAULT_FPS
    seconds = max(times.values()) - min(*times.values(), 0) if times else rows.frames.max(initial=0) / fps
    if seconds > MAX_INTERVALS * plan.settings.get("interval", 60):
        raise InputError(f"{file}: its {seconds:,.0f} s are past the limit of {MAX_INTERVALS:,} intervals; check --fps")
    with ExitStack() as stack:
        # A name of its own leaves alone what `track` wrote and counted in the same folder.
        name = f"{file.stem}.count"
        held = out and stack.enter_context(claim(out, name, plan.kinds, file, [file], True, COUNT_FILE_NAMES))
        with plan.counting(file.stem, file, held.partials if held else {}) as run:
            run.see(image)
            run.open()
            for tracks, labels in replay(rows, fps, times, size):
                run.update(tracks, labels)
        if held:
            held.complete()
            logger.info("wrote %s", ", ".join(map(str, held.paths.values())))
    return run.counter.tallies
