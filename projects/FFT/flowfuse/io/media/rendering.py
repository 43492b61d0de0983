"""Where drawn frames go: a video file, a window, both or neither."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

from ...structures import Tracks
from .background import Worker
from .drawing import Mark, Painter, Window
from .video_writer import VideoWriter


class Render(Protocol):
    def __call__(
        self,
        image: np.ndarray,
        tracks: Tracks,
        labels: Sequence[str],
        pixel_aspect: Fraction,
        marks: Sequence[Mark] = (),
        /,
    ) -> None: ...


@contextmanager
def rendering(path: Path | None, window: Window | None, fps: float, threads: int, beside: bool) -> Iterator[Render]:
    """Give a function that draws a frame's tracks and passes it on; ``beside`` lets another thread do that."""

    def render(
        image: np.ndarray, tracks: Tracks, labels: Sequence[str], pixel_aspect: Fraction, marks: Sequence[Mark] = ()
    ) -> None:
        if video or window:
            canvas = painter.draw(image, tracks, labels, marks)
            if video:
                video.write(canvas, tracks.time, pixel_aspect)
            if window:
                window.show(canvas, float(pixel_aspect))

    with ExitStack() as stack:
        painter = Painter()
        video = stack.enter_context(closing(VideoWriter(path, fps, threads))) if path else None
        if video and beside and not window:  # only the main thread may draw in a window
            yield partial(stack.enter_context(closing(Worker())).submit, render)
        else:
            yield render
