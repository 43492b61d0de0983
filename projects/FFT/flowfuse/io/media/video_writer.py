"""H.264 in MP4, as browsers play it."""

from fractions import Fraction
from pathlib import Path

import av
import cv2
import numpy as np

from ..outputs import writing

_TICKS = 90_000  # per second
_BT601, _LIMITED_RANGE = 6, 1  # what OpenCV converts to; untagged, players take HD for BT.709


class VideoWriter:
    """Writes frames at their own times, with the first frame's size and pixel aspect ratio."""

    def __init__(self, path: Path, fps: float, threads: int = 1) -> None:
        self._path, self._last_tick, self._interval = path, -1, max(1, round(_TICKS / fps))
        self._can_mux = False
        with writing(path):
            # In fragments until it is closed, so that even a killed run's video plays.
            options = {"movflags": "frag_keyframe+hybrid_fragmented", "flush_packets": "1"}
            self._container = av.open(f"file:{path}", "w", format="mp4", container_options=options)
        rate = Fraction(max(fps, 0.001)).limit_denominator(1001)
        # With no look-ahead and threads that share each frame, the encoder holds few frames and works only when asked.
        settings = {"preset": "superfast", "tune": "zerolatency", "crf": "23"}
        self._stream = self._container.add_stream("libx264", rate, settings)
        codec = self._stream.codec_context
        codec.pix_fmt, codec.colorspace, codec.color_range = "yuv420p", _BT601, _LIMITED_RANGE
        codec.time_base = self._stream.time_base = Fraction(1, _TICKS)
        codec.gop_size = max(1, min(round(2 * fps), 250))
        codec.thread_count, codec.thread_type = min(threads, 8), "SLICE"

    def write(self, image: np.ndarray, time: float, pixel_aspect: Fraction = Fraction(1)) -> None:
        codec = self._stream.codec_context
        if self._last_tick >= 0 and not self._can_mux:
            return  # frames that were already queued when the error was raised
        if self._last_tick < 0:
            codec.height, codec.width = (side + side % 2 for side in image.shape[:2])  # 4:2:0 needs even sides
            codec.sample_aspect_ratio = pixel_aspect
        planes: np.ndarray = cv2.cvtColor(_fit(image, codec.width, codec.height), cv2.COLOR_BGR2YUV_I420)
        frame = av.VideoFrame.from_ndarray(planes, format="yuv420p")
        frame.pts = self._last_tick = max(round(time * _TICKS), self._last_tick + 1)
        frame.time_base = Fraction(1, _TICKS)
        self._encode(frame)

    def _encode(self, frame: av.VideoFrame | None) -> None:
        self._can_mux = False  # after a failed write, FFmpeg crashes on the next packet
        with writing(self._path):
            for packet in self._stream.encode(frame):
                packet.duration = self._interval  # the muxer keeps it for the last frame only
                self._container.mux(packet)
        self._can_mux = True

    def close(self) -> None:
        with writing(self._path), self._container:
            if self._can_mux:
                self._encode(None)


def _fit(image: np.ndarray, width: int, height: int) -> np.ndarray:
    """Pad to the size, after scaling a frame that is more than a pixel off it."""
    if image.shape[:2] == (height, width):
        return image
    if not (0 <= height - image.shape[0] <= 1 and 0 <= width - image.shape[1] <= 1):
        scale = min(height / image.shape[0], width / image.shape[1])
        size = [max(1, round(side * scale)) for side in image.shape[1::-1]]
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    rows, columns = height - image.shape[0], width - image.shape[1]
    return cv2.copyMakeBorder(
        image, rows // 2, rows - rows // 2, columns // 2, columns - columns // 2, cv2.BORDER_CONSTANT
    )
