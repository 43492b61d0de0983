"""The ``flowfuse`` command. Each subcommand imports what it needs, so that ``--help`` answers at once."""

import argparse
import json
import sys
from collections.abc import Callable, Sequence
from importlib.metadata import version
from pathlib import Path

from ..errors import InputError, MissingPackageError
from ..io.media.urls import public_form
from . import count, grid, track
from .arguments import Parser, add_config_options, path, read_config, split_settings
from .console import logging_to_stderr, report


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else list(argv)
    try:
        words, settings = split_settings(argv)
        args, rest = _parser().parse_known_args(words)
        if "sources" in args:  # argparse takes only the first run of them
            args.sources, rest = args.sources + [word for word in rest if word != "--"], []
        has_settings = "preset" in args
        if rest or (settings and not has_settings):
            hint = ": give settings as FFT.KEY VALUE" * has_settings
            raise InputError(f"unexpected {(rest or settings)[0]}{hint}; see flowfuse {args.command} --help")
        args.settings = settings
        with logging_to_stderr():
            return args.run(args)
    except (InputError, MissingPackageError, OSError) as error:
        message = str(error)
        for word in argv:  # a URL typed in the wrong place must not be echoed either
            message = message.replace(word, public_form(word))
        report(message)
        return 1
    except KeyboardInterrupt:
        return 130


def _parser() -> argparse.ArgumentParser:
    parser = Parser(prog="flowfuse", description="Multiple object tracking by flowing and fusing.")
    parser.add_argument("--version", action="version", version=f"flowfuse {version('flowfuse')}")
    commands = parser.add_subparsers(dest="command", required=True, prog="flowfuse")

    def command(name: str, run: Callable[[argparse.Namespace], int], summary: str, usage: str) -> Parser:
        sub = commands.add_parser(name, help=summary, description=summary, usage=f"%(prog)s {usage}")
        sub.set_defaults(run=run)
        return sub

    track.add_arguments(
        command("track", track.run, "track the objects in footage", "SOURCE... [options] [KEY VALUE ...]")
    )
    count.add_arguments(command("count", count.run, "count at lines and zones, from results", "RESULTS [options]"))
    grid.add_arguments(command("grid", grid.run, "write a frame with a pixel grid", "SOURCE [options]"))

    add = command("eval", _evaluate, "score results against ground truth", "GT RESULTS [options]").add_argument
    add("gt", type=path, metavar="GT", help="a sequence or a folder of them: MOTChallenge, KITTI, UA-DETRAC or CVAT")
    add("results", type=path, metavar="RESULTS", help="a folder with <sequence>.txt for each, or one file")
    add("--against", type=path, metavar="OTHER", help="other results, to set beside these")
    add("--class", dest="class_name", metavar="NAME", help="score only this class (default for KITTI: car)")
    add("--json", action="store_true", help="print JSON in place of a table")
    add("--report", type=path, metavar="FILE.html", help="also write a page with timelines and the longest errors")

    tune = command("tune", _tune, "fit the settings to labelled footage", "SEQUENCES [options] [KEY VALUE ...]")
    add_config_options(tune)
    add = tune.add_argument
    add("sequences", type=path, metavar="SEQUENCES", help="a sequence with ground truth, or a folder of them")
    add("--trials", type=int, default=50, metavar="N", help="how many settings to try (default: 50)")
    add("--out", type=path, default=Path("tuned.yaml"), metavar="FILE", help="where it goes (default: tuned.yaml)")
    return parser


def _evaluate(args: argparse.Namespace) -> int:
    from ..evaluation.metrics import evaluate, format_table

    if args.report:
        from ..evaluation.report import write_report

        figures = write_report(args.gt, args.results, args.report, args.class_name, args.against)
    else:
        figures = evaluate(args.gt, args.results, args.class_name, args.against)
    print(json.dumps(figures, indent=2) if args.json else format_table(figures))
    return 0


def _tune(args: argparse.Namespace) -> int:
    if args.trials < 1:
        raise InputError("--trials must be 1 or more")
    cfg = read_config(args)

    from .tune import tune

    tune(args.sequences, cfg, args.trials, args.out)
    return 0
