"""The ``flowfuse`` command. Each subcommand imports what it needs, so that ``--help`` answers at once."""

import argparse
import json
import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

from ..errors import InputError, MissingPackageError
from ..io.media.urls import public_form
from ..runtime.threads import thread_count
from .blas_threads import blas_threads
from .console import logging_to_stderr, report

FORMATS = ("csv", "jsonl", "cvat", "kitti")
SETTINGS_HELP = "KEY VALUE pairs at the end change single settings, as in: FFT.THREADS 2"


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else list(argv)
    try:
        args, rest = _parser().parse_known_args(argv)
        unknown = [word for word in rest if word.startswith("--") or args.run is _evaluate]
        if unknown:
            raise InputError(f"unrecognised argument {unknown[0]}; see flowfuse {args.command} --help")
        args.settings = rest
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


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="flowfuse", description="Multiple object tracking by flowing and fusing.")
    commands = parser.add_subparsers(dest="command", required=True, prog="flowfuse")

    def command(name: str, run: Any, summary: str, usage: str) -> argparse.ArgumentParser:
        has_settings = run is not _evaluate
        sub = commands.add_parser(name, help=summary, description=summary, usage=f"%(prog)s {usage}")
        sub.set_defaults(run=run)
        if has_settings:
            sub.epilog = SETTINGS_HELP
            sub.add_argument("--preset", default="fast", metavar="NAME", help="fast (default), flow or paper")
            sub.add_argument("--config-file", type=_path, metavar="FILE", help="YAML settings, applied over the preset")
        return sub

    add = command("track", _track, "track the objects in footage", "SOURCE [options] [KEY VALUE ...]").add_argument
    add("source", metavar="SOURCE", help="video, image folder, sequence, folder of sequences, camera number or URL")
    add("--detections", type=_path, metavar="FILE", help="MOTChallenge text, CSV or COCO JSON; or a folder of them")
    add("--detector", metavar="NAME", help="builtin, or a Hugging Face detector such as facebook/detr-resnet-50")
    add("--classes", nargs="+", default=[], metavar="NAME", help="track only these, as in: person,car")
    add("--fps", type=_frame_rate, metavar="N", help="frames a second, in place of what the source says")
    add("--out", type=_path, default=Path("output"), metavar="DIR", help="where results go (default: output)")
    add("--format", nargs="+", default=[], metavar="NAME", help=f"also write any of: {', '.join(FORMATS)}")
    add("--video", action="store_true", help="also write a video with boxes, ids and trails")
    add("--show", action="store_true", help="show the tracks in a window; Q stops")
    add("--offline", action="store_true", help="use later frames too: link, interpolate and smooth")
    add("--reconnect", type=float, default=300, metavar="SECONDS", help="wait so long for a lost stream (default: 300)")

    add = command("eval", _evaluate, "score results against ground truth", "GT RESULTS [options]").add_argument
    add("gt", type=_path, metavar="GT", help="a sequence or a folder of them: MOTChallenge, KITTI or UA-DETRAC")
    add("results", type=_path, metavar="RESULTS", help="a folder with <sequence>.txt for each, or one file")
    add("--class", dest="class_name", metavar="NAME", help="score only this class (default for KITTI: car)")
    add("--json", action="store_true", help="print JSON in place of a table")
    add("--report", type=_path, metavar="FILE.html", help="also write a page with timelines and identity switches")

    add = command(
        "tune", _tune, "fit the settings to labelled footage", "SEQUENCES [options] [KEY VALUE ...]"
    ).add_argument
    add("sequences", type=_path, metavar="SEQUENCES", help="a sequence with ground truth, or a folder of them")
    add("--trials", type=int, default=50, metavar="N", help="how many settings to try (default: 50)")
    add(
        "--out",
        type=_path,
        default=Path("tuned.yaml"),
        metavar="FILE",
        help="the config to write (default: tuned.yaml)",
    )
    return parser


def _path(text: str) -> Path:
    if "://" in text:
        raise argparse.ArgumentTypeError("expected a path, not a URL")
    return Path(text).expanduser()


def _frame_rate(text: str) -> float:
    """A number, with either decimal mark, or a ratio such as 30000/1001."""
    numerator, _, denominator = text.replace(",", ".").partition("/")
    try:
        rate = float(numerator) / float(denominator or 1)
    except (ValueError, ZeroDivisionError):
        rate = math.nan
    if not 0.001 <= rate <= 10_000:
        raise argparse.ArgumentTypeError(f"expected a number from 0.001 to 10000, not {text}")
    return rate


def _take_names(words: list[str], settings: list[str]) -> tuple[str, ...]:
    """Names separated by spaces or commas. Settings that the option swallowed go back to ``settings``."""
    end = next((index for index, word in enumerate(words) if word.startswith("FFT.")), len(words))
    settings += words[end:]
    return tuple(name.strip() for word in words[:end] for name in word.split(",") if name.strip())


def _load_config(args: argparse.Namespace) -> Any:
    from ..config import get_config, merge_file, merge_options

    cfg = get_config(args.preset)
    if args.config_file:
        merge_file(cfg, args.config_file)
    if args.settings and not args.settings[0].startswith("FFT."):
        raise InputError(f"unexpected {args.settings[0]}: give one source, and settings as FFT.KEY VALUE")
    merge_options(cfg, args.settings)
    return cfg


def _track(args: argparse.Namespace) -> int:
    classes, formats = _take_names(args.classes, args.settings), _take_names(args.format, args.settings)
    if unknown := set(formats) - {"mot", *FORMATS}:
        raise InputError(f"--format {min(unknown)}: choose from {', '.join(FORMATS)}")
    if args.detections and args.detector:
        raise InputError("give --detections or --detector, not both")
    cfg = _load_config(args)
    cfg.FFT.OFFLINE.ENABLED |= args.offline

    with blas_threads(thread_count(cfg.FFT.THREADS)):
        from ..io.sources import find_sources
        from .batch import track_sources
        from .pipeline import Options

        sources = find_sources(args.source, args.detections, args.fps)
        if args.detector:
            sources = [replace(source, detections=None) for source in sources]
        return track_sources(
            sources, Options(cfg, args.out, formats, args.video, args.show, args.detector, classes, args.reconnect)
        )


def _evaluate(args: argparse.Namespace) -> int:
    from ..evaluation.metrics import evaluate, format_table

    if args.report:
        from ..evaluation.report import write_report

        figures = write_report(args.gt, args.results, args.report, args.class_name)
    else:
        figures = evaluate(args.gt, args.results, args.class_name)
    print(json.dumps(figures, indent=2) if args.json else format_table(figures))
    return 0


def _tune(args: argparse.Namespace) -> int:
    if args.trials < 1:
        raise InputError("--trials must be 1 or more")
    cfg = _load_config(args)

    from .tune import tune

    tune(args.sequences, cfg, args.trials, args.out)
    return 0
