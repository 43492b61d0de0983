"""``flowfuse track``: its options, and from them the sources and what to do with each."""

import argparse
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..io.media.urls import UnverifiedUrl
from ..runtime.threads import thread_count
from .arguments import add_config_options, frame_rate, from_environment, names, path, read_config
from .blas_threads import blas_threads
from .count_options import add_count_options, read_plan

FORMATS = ("csv", "jsonl", "cvat", "cvat-video", "kitti")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_options(parser)
    add = parser.add_argument
    add("source", nargs="?", metavar="SOURCE", help="video, images, sequence(s), camera, URL or detection file")
    add("--detections", type=path, metavar="FILE", help="MOTChallenge text, CSV or COCO JSON; or a folder of them")
    add("--detector", metavar="NAME", help="builtin, yolox-nano, -tiny or -s, FILE.onnx, or a Hugging Face model")
    add("--classes", nargs="+", default=[], metavar="NAME", help="track only these: person,car or vehicle=car,bus")
    add("--detect-every", type=int, metavar="N", help="run the detector on every N-th frame (default: as needed)")
    add("--tile", type=int, metavar="PIXELS", help="also detect in squares of this side, for small objects")
    add("--conf", type=float, metavar="SCORE", help="drop detections that the detector scores under this")
    add("--reid", type=path, metavar="FILE.onnx", help="compare appearance by this model's embeddings")
    add("--fps", type=frame_rate, metavar="N", help="frames a second, in place of what the source says")
    add("--out", type=path, default=Path("output"), metavar="DIR", help="where results go (default: output)")
    add("--format", nargs="+", default=[], metavar="NAME", help=f"also write any of: {', '.join(FORMATS)}")
    add("--video", action="store_true", help="also write a video with boxes, ids, trails and counts")
    add("--show", action="store_true", help="show the tracks in a window; Q stops")
    add("--offline", action="store_true", help="use later frames too: drop false tracks, fill gaps and smooth")
    add("--reconnect", type=float, default=300, metavar="SECONDS", help="wait so long for a lost stream (default: 300)")
    add("--insecure", action="store_true", help="accept any certificate, such as a camera's self-signed one")
    add_count_options(parser)


def run(args: argparse.Namespace) -> int:
    text = _source(args)
    formats = names(args.format)
    if unknown := set(formats) - {"mot", *FORMATS}:
        raise InputError(f"--format {min(unknown)}: choose from {', '.join(FORMATS)}")
    args.settings += _settings(args)
    cfg = read_config(args)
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
        plan = read_plan(args, len(sources))
        options = Options(cfg, args.out, formats, args.video, args.show, args.reconnect, plan=plan)
        return track_sources(sources, options)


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
    return from_environment(text)


def _settings(args: argparse.Namespace) -> list[str]:
    """The options that stand for settings, as KEY VALUE pairs."""
    if args.detections and args.detector:
        raise InputError("give --detections or --detector, not both")
    if args.detect_every is not None and args.detect_every < 1:
        raise InputError("--detect-every must be 1 or more")
    given = {
        "DETECTOR.MODEL": args.detector,
        "DETECTOR.CLASSES": ";".join(args.classes) or None,
        "DETECTOR.EVERY": args.detect_every,
        "DETECTOR.TILE": args.tile,
        "DETECTOR.MIN_SCORE": args.conf,
        "DETECTOR.DEFAULT_FLOOR": None if args.conf is None else False,
        "MATCH.REID": args.reid,
    }
    return [word for key, value in given.items() if value is not None for word in (f"FFT.{key}", str(value))]
