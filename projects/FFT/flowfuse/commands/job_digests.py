"""A hash of all that decides a job's results, so that a batch skips only what would come out the same."""

import hashlib
from collections.abc import Iterator
from pathlib import Path

from fvcore.common.config import CfgNode

from ..config import PRESETS_DIR, resolve_path
from ..io.fingerprints import content_digest, footage_digest, footage_files
from ..io.sources import Source
from ..runtime.detectors.choice import BUILTIN
from ..runtime.detectors.downloads import SHA256
from .jobs import Options

_FILE_KEYS = ("WEIGHTS", "ARCHITECTURE", "MODEL", "NAMES", "REID")  # how their names end
_NOT_FILES = ("", "median", BUILTIN, *SHA256)


def named_files(node: CfgNode) -> Iterator[tuple[CfgNode, str, Path]]:
    """Each setting that names an existing file or folder: its node, its key and the path."""
    for key, value in node.items():
        if isinstance(value, CfgNode):
            yield from named_files(value)
        elif key.endswith(_FILE_KEYS) and value not in _NOT_FILES and (path := resolve_path(value)).exists():
            yield node, key, path


def options_digest(options: Options) -> str:
    """Weights count by their content, and so does flowfuse's own code."""
    cfg, plan = options.cfg.clone(), options.plan
    cfg.FFT.THREADS = 0
    for node, key, path in named_files(cfg):
        node[key] = content_digest(path)
    code = content_digest(PRESETS_DIR.parent, "*.py")
    shapes = [
        (str(shape), shape.points.tolist()) for shape in [options.region, *(plan.shapes if plan else [])] if shape
    ]
    counting = plan and (plan.ground and plan.ground.matrix, plan.settings, plan.report)
    return _hash(code, cfg.dump(), sorted({"mot", *options.formats}), options.video, shapes, counting)


def job_digest(source: Source, options: Options) -> str | None:
    """None for what can't be read twice."""
    boxes, sequence = source.detections, source.sequence
    if source.is_stream or not isinstance(source.location, Path) or (boxes and not (boxes.is_file() or boxes.is_dir())):
        return None
    # The footage's hash is of samples, so an edit between them shows only in the files' times.
    footage = (
        footage_digest(source.location),
        [(each.name, each.stat().st_mtime_ns) for each in footage_files(source.location)],
    )
    detections = boxes and (content_digest(boxes), content_digest(boxes.parent / "labels.txt"))
    stated = sequence and (sequence.benchmark, sequence.fps, sequence.length, sequence.size)
    return _hash(options.digest, footage, detections, stated, source.fps, source.start, source.end)


def _hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()
