"""Decoding of video files and streams."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from ...errors import InputError
from .images import MAX_PIXELS, check_frame_size
from .urls import public_form

NETWORK_TIMEOUT = 10.0  # seconds of silence after which a stream counts as dropped

_UNTIMED_FORMATS = ("mjpeg", "mpjpeg", "image2", "_pipe")  # FFmpeg makes up 25 frames a second for these
_RAW_FORMATS = ("h264", "hevc", "m4v", "mpegvideo")  # a frame rate at most


class VideoReader:
    """An open video. ``fps`` and ``length`` are None where it doesn't state them."""

    def __init__(self, location: Path | str, threads: int = 1) -> None:
        is_file = isinstance(location, Path)
        self.label = str(location) if is_file else public_form(str(location))
        options = {"max_pixels": str(MAX_PIXELS), "rtsp_flags": "prefer_tcp", "threads": "1"}
        try:  # "file:" keeps a colon in a name from being read as a protocol
            url, timeout = (f"file:{location}", None) if is_file else (str(location), NETWORK_TIMEOUT)
            self._container = av.open(url, "r", options=options, timeout=timeout)
        except av.FFmpegError as error:
            cause = "no answer" if isinstance(error, av.error.ExitError) else str(error.strerror)
            if isinstance(error, av.InvalidDataError) and self.label.lower().endswith((".mp4", ".mov")):
                cause = "it has no index, as when a recording or a copy was cut short"
            elif not is_file and self.label.endswith("..."):
                cause += "; in a password, write / ? # and @ as %2F %3F %23 and %40"
            raise InputError(f"{self.label}: {'not a readable video' if is_file else 'cannot open'}: {cause}") from None
        try:
            self._select_stream(threads)
        except InputError:
            self.close()
            raise
        self.is_live = not is_file and not self._container.duration
        self.comes_in_bursts = "hls" in self._format
        self._reformatter = VideoReformatter()
        self._turn: tuple[bool, bool, bool] | None = None

    def _select_stream(self, threads: int) -> None:
        self._format = self._container.format.name
        streams = [s for s in self._container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
        if not streams or self._format == "tty":  # which draws any text file as a terminal would
            raise InputError(f"{self.label}: there is no video in it")
        self._stream, codec = streams[0], streams[0].codec_context
        if codec is None:
            raise InputError(f"{self.label}: PyAV has no decoder for its codec")
        check_frame_size(codec.width, codec.height, self.label)
        codec.options = {"max_pixels": str(MAX_PIXELS)}
        codec.thread_count = threads
        rate = (
            codec.framerate if self._format in _RAW_FORMATS else self._stream.average_rate or self._stream.guessed_rate
        )
        is_untimed = self._format.endswith(_UNTIMED_FORMATS)
        self._is_stamped = not is_untimed and self._format not in _RAW_FORMATS
        self.fps = float(rate) if rate and not is_untimed else None
        self.length = self._stream.frames or None

    def close(self) -> None:
        self._container.close()

    def frames(self) -> Iterator[tuple[av.VideoFrame, float | None]]:
        """Each frame with its timestamp. After the last readable one, damage or a missing end is an error."""
        last, count, lost, damaged, end, is_cut = None, 0, 0, 0, 0.0, False
        try:
            for packet in self._container.demux():
                if (start := packet.dts if packet.pts is None else packet.pts) is not None:
                    end = max(end, float((start + (packet.duration or 0)) * packet.time_base))
                is_cut = packet.is_corrupt if packet.size else is_cut
                if packet.stream is not self._stream:
                    continue
                try:
                    decoded = self._stream.decode(packet)
                except av.FFmpegError:
                    lost += last is not None  # a recording may well start between two key frames
                    continue
                for frame in decoded:
                    if last is not None and not self.is_live:  # so that later frames keep their numbers
                        yield from [(last, None)] * lost
                    last, count, damaged, lost = frame, count + lost + 1, damaged + lost, 0
                    yield frame, self._timestamp(frame)
        except av.FFmpegError as error:
            raise InputError(f"{self.label}: unreadable after frame {count}: {error.strerror}") from None
        if last is None:
            raise InputError(f"{self.label}: no frame could be decoded; it is damaged, or past {MAX_PIXELS:,} pixels")
        if self._format == "mpegts" and (size := self._container.size or 0) > 0:
            is_cut |= all(size % packet_size for packet_size in (188, 192, 204))  # it states no length
        if is_cut or lost or last.is_corrupt or end < self._stated_end() - self._end_tolerance():
            raise InputError(f"{self.label}: the video is cut short or damaged after frame {count}")
        if damaged:
            raise InputError(f"{self.label}: {damaged} frames are damaged, and the one before each stood in for it")

    def _timestamp(self, frame: av.VideoFrame) -> float | None:
        ticks = frame.dts if self._format == "avi" else frame.pts  # AVI stores only the order of decoding
        return float(ticks * self._stream.time_base) if self._is_stamped and ticks is not None else None

    def _stated_end(self) -> float:
        if self._format == "avi":  # FFmpeg shrinks a truncated AVI's duration, but not its count of ticks
            return float(self._stream.frames * self._stream.time_base)
        if not self._format.startswith(("mov", "matroska", "flv", "asf")):  # the rest only estimate one
            return 0.0
        return ((self._container.duration or 0) + min(self._container.start_time or 0, 0)) / av.time_base

    def _end_tolerance(self) -> float:
        """Edits and padding blur a stated length. MP4 can afford more, as its index marks a cut packet."""
        return max(2.5 / (self.fps or 30), 1.0 if self._format.startswith("mov") else 0.1)

    def to_image(self, frame: av.VideoFrame) -> np.ndarray:
        """A frame as BGR uint8, turned and mirrored as a player shows it."""
        try:
            image: np.ndarray = self._reformatter.reformat(frame, format="bgr24", threads=1).to_ndarray()
        except av.FFmpegError as error:
            raise InputError(f"{self.label}: cannot convert {frame.format.name} frames: {error.strerror}") from None
        if self._turn is None:
            matrix = frame.side_data.get("DISPLAYMATRIX")
            a, b, _, c, d = np.frombuffer(bytes(matrix), np.int32)[:5].tolist() if matrix else (1, 0, 0, 0, 1)
            self._turn = (True, c < 0, b < 0) if abs(b) > abs(a) else (False, a < 0, d < 0)
        transpose, mirror, flip = self._turn
        if transpose:
            image = cv2.transpose(image)
        if mirror or flip:
            image = cv2.flip(image, -1 if mirror and flip else int(mirror))
        return np.ascontiguousarray(image)
