"""The ``flowfuse`` command. Each subcommand imports what it needs, so that ``--help`` answers at once."""

import argparse
import json
import os
import sys
from collections.abc import Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..errors import InputError, MissingPackageError
from ..io.media.urls import UnverifiedUrl, public_form
from ..runtime.threads import thread_count
from .arguments import Parser, frame_rate, names, path, split_settings
from .blas_threads import blas_threads
from .console import logging_to_stderr, report

FORMATS = ("csv", "jsonl", "cvat", "kitti")
SETTINGS_HELP = "KEY VALUE pairs at the end change single settings, as in: FFT.THREADS 2"


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else list(argv)
    try:
        words, settings = split_settings(argv)
        args, rest = _parser().parse_known_args(words)
        if rest or (settings and args.run is _evaluate):
            hint = "" if args.run is _evaluate else ": give one source, and settings as FFT.KEY VALUE"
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

    def command(name: str, run: Any, summary: str, usage: str) -> argparse.ArgumentParser:
        has_settings = run is not _evaluate
        sub = commands.add_parser(name, help=summary, description=summary, usage=f"%(prog)s {usage}")
        sub.set_defaults(run=run)
        if has_settings:
            sub.epilog = SETTINGS_HELP
            sub.add_argument("--preset", default="fast", metavar="NAME", help="fast (default), flow or paper")
            sub.add_argument("--config-file", type=path, metavar="FILE", help="YAML settings, applied over the preset")
        return sub

    add = command("track", _track, "track the objects in footage", "SOURCE [options] [KEY VALUE ...]").add_argument
    add("source", nargs="?", metavar="SOURCE", help="video, images, sequence(s), camera, URL or detection file")
    add("--detections", type=path, metavar="FILE", help="MOTChallenge text, CSV or COCO JSON; or a folder of them")
    add("--detector", metavar="NAME", help="builtin, yolox-nano, -tiny or -s, FILE.onnx, or a Hugging Face model")
    add("--classes", nargs="+", default=[], metavar="NAME", help="track only these: person,car or vehicle=car,bus")
    add("--detect-every", type=int, metavar="N", help="run the detector on every N-th frame (default: as needed)")
    add("--tile", type=int, metavar="PIXELS", help="also detect in squares of this side, for small objects")
    add("--conf", type=float, metavar="SCORE", help="drop detections that the detector scores under this")
    add("--fps", type=frame_rate, metavar="N", help="frames a second, in place of what the source says")
    add("--out", type=path, default=Path("output"), metavar="DIR", help="where results go (default: output)")
    add("--format", nargs="+", default=[], metavar="NAME", help=f"also write any of: {', '.join(FORMATS)}")
    add("--video", action="store_true", help="also write a video with boxes, ids and trails")
    add("--show", action="store_true", help="show the tracks in a window; Q stops")
    add("--offline", action="store_true", help="use later frames too: drop false tracks, fill gaps and smooth")
    add("--reconnect", type=float, default=300, metavar="SECONDS", help="wait so long for a lost stream (default: 300)")
    add("--insecure", action="store_true", help="accept any certificate, such as a camera's self-signed one")

    add = command("eval", _evaluate, "score results against ground truth", "GT RESULTS [options]").add_argument
    add("gt", type=path, metavar="GT", help="a sequence or a folder of them: MOTChallenge, KITTI or UA-DETRAC")
    add("results", type=path, metavar="RESULTS", help="a folder with <sequence>.txt for each, or one file")
    add("--class", dest="class_name", metavar="NAME", help="score only this class (default for KITTI: car)")
    add("--json", action="store_true", help="print JSON in place of a table")
    add("--report", type=path, metavar="FILE.html", help="also write a page with timelines and identity switches")

    add = command(
        "tune", _tune, "fit the settings to labelled footage", "SEQUENCES [options] [KEY VALUE ...]"
    ).add_argument
    add("sequences", type=path, metavar="SEQUENCES", help="a sequence with ground truth, or a folder of them")
    add("--trials", type=int, default=50, metavar="N", help="how many settings to try (default: 50)")
    add(
        "--out",
        type=path,
        default=Path("tuned.yaml"),
        metavar="FILE",
        help="the config to write (default: tuned.yaml)",
    )
    return parser


def _load_config(args: argparse.Namespace) -> Any:
    from ..config import load_config

    return load_config(args.preset, args.config_file, args.settings)


def _source(args: argparse.Namespace) -> str:
    """SOURCE, taken back from the end of ``--format`` or ``--classes`` if that list has swallowed it."""
    if args.source is not None:
        text = args.source
    elif len(args.format) > 1 and not set(names(args.format[-1:])) <= {"mot", *FORMATS}:
        text = args.format.pop()
    elif len(args.classes) > 1:
        text = args.classes.pop()
    else:
        raise InputError("SOURCE is missing; see flowfuse track --help")
    if not text.startswith("env:"):
        return text
    if not (value := os.environ.get(text[4:])):
        raise InputError(f"{text}: that environment variable is not set")
    return value


def _detector_settings(args: argparse.Namespace) -> list[str]:
    """The detector's options, as KEY VALUE pairs."""
    if args.detections and args.detector:
        raise InputError("give --detections or --detector, not both")
    if args.detect_every is not None and args.detect_every < 1:
        raise InputError("--detect-every must be 1 or more")
    given = {
        "MODEL": args.detector,
        "CLASSES": ";".join(args.classes) or None,
        "EVERY": args.detect_every,
        "TILE": args.tile,
        "MIN_SCORE": args.conf,
        "DEFAULT_FLOOR": None if args.conf is None else False,
    }
    return [word for key, value in given.items() if value is not None for word in (f"FFT.DETECTOR.{key}", str(value))]


def _track(args: argparse.Namespace) -> int:
    text = _source(args)
    formats = names(args.format)
    if unknown := set(formats) - {"mot", *FORMATS}:
        raise InputError(f"--format {min(unknown)}: choose from {', '.join(FORMATS)}")
    args.settings += _detector_settings(args)
    cfg = _load_config(args)
    cfg.FFT.OFFLINE.ENABLED |= args.offline

    with blas_threads(thread_count(cfg.FFT.THREADS)):
        from ..io.sources import find_sources
        from .batch import track_sources
        from .pipeline import Options

        sources = find_sources(text, args.detections, args.fps)
        if cfg.FFT.DETECTOR.MODEL and not args.detections:
            sources = [replace(source, detections=None) for source in sources]
        if (args.detect_every or args.tile) and all(source.detections for source in sources):
            raise InputError(
                f"--detect-every and --tile need --detector, but the boxes come from {sources[0].detections}"
            )
        if args.insecure and isinstance(url := sources[0].location, str):
            sources = [replace(sources[0], location=UnverifiedUrl(url))]
        options = Options(cfg, args.out, formats, args.video, args.show, patience=args.reconnect)
        return track_sources(sources, options)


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
