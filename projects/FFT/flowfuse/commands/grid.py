"""``flowfuse grid``: a frame with a pixel grid, to read the coordinates of lines and zones from."""

from __future__ import annotations

import argparse
import logging
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from .arguments import from_environment, path, seconds
from .count_options import add_shape_options, read_shapes

if TYPE_CHECKING:
    import numpy as np

    from ..io.sources import Source

logger = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="video, image, folder of images, sequence, camera or URL")
    add("--at", type=seconds, default=0, metavar="TIME", help="take the frame at this time (default: the first)")
    add("--out", type=path, default=Path("output"), metavar="DIR", help="where the picture goes (default: output)")
    add("--insecure", action="store_true", help="accept any certificate, such as a camera's self-signed one")
    add_shape_options(parser)


def run(args: argparse.Namespace) -> int:
    import cv2

    from ..io.claims import claim
    from ..io.media.drawing import Mark
    from ..io.media.grid import draw_grid
    from ..io.outputs import writing
    from .counting import check_in_view

    shapes = read_shapes(args)
    source, image = read_frame(args.source, args.at, insecure=args.insecure)
    check_in_view(shapes, image, source.name)
    picture = cv2.imencode(".png", draw_grid(image, [Mark(shape.points, shape.name) for shape in shapes]))[1]
    inputs = [source.location] if isinstance(source.location, Path) else []
    with claim(args.out, f"{source.name}.grid", ["grid"], source.location, inputs, True, {"grid": "{}.png"}) as files:
        with writing(files.paths["grid"]):
            files.partials["grid"].write_bytes(picture.tobytes())
        files.complete()
    logger.info("wrote %s (%dx%d)", files.paths["grid"], *image.shape[1::-1])
    return 0


def read_frame(text: str, at: float, or_last: bool = False, insecure: bool = False) -> tuple[Source, np.ndarray]:
    """The frame ``at`` so many seconds into the first source that ``text`` names."""
    from ..io.media.images import IMAGE_SUFFIXES, read_image
    from ..io.media.urls import UnverifiedUrl
    from ..io.sources import Footage, find_sources

    source = replace(find_sources(from_environment(text))[0], detections=None)
    source.require_frames("a picture")
    if isinstance(source.location, Path) and source.location.suffix.lower() in IMAGE_SUFFIXES:
        return source, read_image(source.location)
    if insecure and isinstance(source.location, str):
        source = replace(source, location=UnverifiedUrl(source.location))
    image, time = None, 0.0
    with closing(iter(Footage(source))) as frames:
        for frame in frames:
            image, time = frame.image, frame.time
            if time >= at:
                break
    if image is None or (time < at and not or_last):
        raise InputError(f"{source.name}: no frame at {at:g} s; it ends at {time:.2f} s")
    return source, image
