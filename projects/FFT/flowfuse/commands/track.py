"""``flowfuse track``: its options, and from them the sources and what to do with each."""

import argparse
import math
import os
from dataclasses import replace
from pathlib import Path

from ..errors import InputError
from ..io.media.urls import UnverifiedUrl, is_url
from ..runtime.threads import thread_count
from .arguments import add_config_options, frame_rate, from_environment, names, path, read_config, seconds
from .blas_threads import blas_threads
from .count_options import add_count_options, read_plan, read_region

FORMATS = ("csv", "jsonl", "cvat", "cvat-video", "kitti")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config_options(parser)
    add = parser.add_argument
    add("sources", nargs="*", metavar="SOURCE", help="video, folder of videos or images, sequence, camera, URL, boxes")
    add("--detections", type=path, metavar="FILE", help="MOTChallenge text, CSV or COCO JSON; or a folder of them")
    add("--detector", metavar="NAME", help="builtin, yolox-nano, -tiny or -s, FILE.onnx, or a Hugging Face model")
    add("--classes", nargs="+", default=[], metavar="NAME", help="track only these: person,car or vehicle=car,bus")
    add("--detect-every", type=int, metavar="N", help="run the detector on every N-th frame (default: as needed)")
    add("--tile", type=int, metavar="PIXELS", help="also detect in squares of this side, for small objects")
    add("--conf", type=float, metavar="SCORE", help="drop detections that the detector scores under this")
    add("--reid", type=path, metavar="FILE.onnx", help="compare appearance by this model's embeddings")
    add("--fps", type=frame_rate, metavar="N", help="frames a second, in place of what the source says")
    add("--start", type=seconds, default=0, metavar="TIME", help="begin here: seconds, M:SS or H:MM:SS")
    add("--end", type=seconds, default=math.inf, metavar="TIME", help="stop at this time from the source's beginning")
    add("--region", metavar="x1,y1,x2,y2,...", help="track only inside this rectangle or polygon")
    add("--out", type=path, default=Path("output"), metavar="DIR", help="where results go (default: output)")
    add("--format", nargs="+", default=[], metavar="NAME", help=f"also write any of: {', '.join(FORMATS)}")
    add("--video", action="store_true", help="also write a video with boxes, ids, trails and counts")
    add("--show", action="store_true", help="show the tracks in a window; Q stops")
    add("--offline", action="store_true", help="use later frames too: drop false tracks, fill gaps and smooth")
    add("--reconnect", type=float, default=300, metavar="SECONDS", help="wait so long for a lost stream (default: 300)")
    add("--insecure", action="store_true", help="accept any certificate, such as a camera's self-signed one")
    add("--redo", action="store_true", help="also track the sources that an earlier run finished")
    add("--cluster", metavar="ADDRESS", help="hand the sources to this Dask scheduler's workers")
    add_count_options(parser)


def run(args: argparse.Namespace) -> int:
    texts = list(map(from_environment, _sources(args)))
    if args.end <= args.start:
        raise InputError(f"--end must be after {args.start:g} s: both times count from the source's beginning")
    formats = names(args.format)
    if unknown := set(formats) - {"mot", *FORMATS}:
        raise InputError(f"--format {min(unknown)}: choose from {', '.join(FORMATS)}")
    args.settings += _settings(args)
    cfg = read_config(args)
    cfg.FFT.OFFLINE.ENABLED |= args.offline

    with blas_threads(thread_count(cfg.FFT.THREADS)):
        from ..io.batches import gather_sources
        from .batch import track_sources
        from .jobs import Options

        sources = gather_sources(texts, args.detections, args.out)
        sources = [replace(source, fps=args.fps, start=args.start, end=args.end) for source in sources]
        if cfg.FFT.DETECTOR.MODEL and not args.detections:
            sources = [replace(source, detections=None) for source in sources]
        if (args.detect_every or args.tile) and all(source.detections for source in sources):
            raise InputError(
                f"--detect-every and --tile need --detector, but the boxes come from {sources[0].detections}"
            )
        if args.insecure:
            sources = [
                replace(s, location=UnverifiedUrl(s.location)) if isinstance(s.location, str) else s for s in sources
            ]
        plan, resume = read_plan(args, len(sources)), len(sources) > 1 and not args.redo
        region = read_region(args.region, plan)
        options = Options(cfg, args.out, formats, args.video, args.show, args.reconnect, plan, region, resume)
        return track_sources(sources, options, args.cluster)


def _sources(args: argparse.Namespace) -> list[str]:
    """Every SOURCE, with those taken back that the list of ``--format`` or ``--classes`` has swallowed."""
    texts = list(args.sources)
    for words in (args.format, args.classes):
        first = next((at for at, word in enumerate(words) if at and _is_source(word)), len(words))
        texts += words[first:]
        del words[first:]
    if texts:
        return texts
    if len(args.format) > 1 and not set(names(args.format[-1:])) <= {"mot", *FORMATS}:
        return [args.format.pop()]
    if len(args.classes) > 1:
        return [args.classes.pop()]
    raise InputError("SOURCE is missing; see flowfuse track --help")


def _is_source(word: str) -> bool:
    """A class may share a folder's name, and be a number as a camera is."""
    return is_url(word) or word.startswith("env:") or (bool(set(word) & set("./\\")) and os.path.exists(word))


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
