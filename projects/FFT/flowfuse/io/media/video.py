"""Decoding of video files and streams."""

from __future__ import annotations

import errno
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import filterfalse, groupby
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.video.reformatter import VideoReformatter

from ...errors import InputError
from .damage import Losses
from .hls import HlsDownloader, is_secure_hls
from .images import MAX_PIXELS, check_frame_size
from .levels import Levels, follow_levels, to_8_bits
from .tls import certificate_fault, tls_options
from .urls import public_form

NETWORK_TIMEOUT = 10.0  # seconds of silence after which a stream counts as dropped

VIDEO_SUFFIXES = {
    *(".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".flv", ".wmv", ".asf", ".ogv", ".mxf", ".dav"),
    *(".ts", ".mts", ".m2ts", ".mpg", ".mpeg", ".h264", ".h265", ".hevc", ".mjpg", ".mjpeg", ".y4m"),
}
_UNTIMED_FORMATS = ("mjpeg", "mpjpeg", "image2", "_pipe")  # FFmpeg makes up 25 frames a second for these
_RAW_FORMATS = ("h264", "hevc", "m4v", "mpegvideo")  # these have no timestamps, only perhaps a frame rate


class VideoReader:
    """An open video. ``fps`` and ``length`` are None where it doesn't state them."""

    def __init__(self, location: Path | str, threads: int = 1) -> None:
        is_file = isinstance(location, Path)
        self.label = str(location) if is_file else public_form(str(location))
        self._path = location if isinstance(location, Path) and location.is_file() else None
        options = {"max_pixels": str(MAX_PIXELS), "rtsp_flags": "prefer_tcp", "threads": "1"}
        try:
            if isinstance(location, Path):  # "file:" keeps a colon in a name from being read as a protocol
                self._container = av.open(f"file:{location}", "r", options=options)
            else:
                options |= tls_options(location)
                io_open: Any = HlsDownloader(location, NETWORK_TIMEOUT) if is_secure_hls(location) else None
                self._container = av.open(str(location), "r", options=options, timeout=NETWORK_TIMEOUT, io_open=io_open)
        except av.FFmpegError as error:
            failure = "not a readable video" if is_file else "cannot open"
            raise InputError(f"{self.label}: {failure}: {self._explain(error, location)}") from None
        try:
            self._select_stream(threads)
        except InputError:
            self.close()
            raise
        # Some Motion JPEG cameras state a made-up Content-Length.
        has_size = (self._container.size or 0) > 0 and self._format != "mpjpeg" and "hls" not in self._format
        self.is_live = not (is_file or self._container.duration or has_size)
        self.comes_in_bursts = "hls" in self._format
        self._reformatter = VideoReformatter()
        self._turn: tuple[bool, bool, bool] | None = None
        self._levels: Levels | None = None
        self._count, self._lost = 0, list[int]()  # frames given so far, and the stand-ins among them

    def _explain(self, error: av.FFmpegError, location: Path | str) -> str:
        if isinstance(error, av.error.ExitError):
            return "no answer"
        if isinstance(error, av.InvalidDataError) and self.label.lower().endswith((".mp4", ".mov")):
            return "it has no index, as when a recording or a copy was cut short"
        if isinstance(location, Path):
            return str(error.strerror)
        if isinstance(error, av.error.ProtocolNotFoundError):
            return (
                f"PyAV's FFmpeg was built without {location.partition(':')[0]}; relay the stream over udp or rtsp, "
                "or build PyAV against an FFmpeg that has it"
            )
        if self.label.endswith("..."):
            return f"{error.strerror}; in a password, write / ? # and @ as %2F %3F %23 and %40"
        return (error.errno == errno.EIO and certificate_fault(location, NETWORK_TIMEOUT)) or str(error.strerror)

    def _select_stream(self, threads: int) -> None:
        self._format = self._container.format.name
        streams = [s for s in self._container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
        if not streams or self._format == "tty":  # FFmpeg opens any text file as a terminal's video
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
        ticks, tick = self._stream.duration, self._stream.time_base
        seconds = float(ticks * tick) if ticks and tick else (self._container.duration or 0) / av.time_base
        self.estimated_length = self.length or round(seconds * (self.fps or 0)) or None  # MKV and TS state only a time
        aspect = self._stream.sample_aspect_ratio or Fraction(1)
        self._stored_aspect = Fraction(aspect.numerator, aspect.denominator)

    @property
    def pixel_aspect(self) -> Fraction:
        """A pixel's width over its height, in the frames that ``to_image`` has given."""
        return 1 / self._stored_aspect if self._turn and self._turn[0] else self._stored_aspect

    def close(self) -> None:
        self._container.close()

    def frames(self) -> Iterator[tuple[av.VideoFrame, float | None]]:
        """Each frame with its timestamp. After the last readable one, damage or a missing end is an error.

        A neighbour stands in for each lost frame, so that the later ones keep their numbers.
        """
        self._losses = losses = Losses(
            self._stream, self._path, self.fps, has_pts=self._is_stamped and self._format != "avi"
        )
        last, end, is_cut = None, 0.0, False
        try:
            for packet in self._container.demux():
                losses.add_packet(packet)
                if (start := packet.dts if packet.pts is None else packet.pts) is not None:
                    end = max(end, float((start + (packet.duration or 0)) * packet.time_base))
                is_cut = packet.is_corrupt if packet.size else is_cut
                if packet.stream is not self._stream:
                    continue
                try:
                    decoded = self._stream.decode(packet)
                except av.FFmpegError:
                    losses.add_error()
                    continue
                for frame in filterfalse(losses.is_late, decoded):
                    if (missing := losses.before(frame)) and not self.is_live:
                        for _ in range(missing):
                            yield last or frame, None
                            self._count += 1
                            self._lost.append(self._count)
                    last = frame
                    yield frame, self._timestamp(frame)
                    self._count += 1
        except av.FFmpegError as error:
            faults = [f"unreadable after frame {self._count}: {error.strerror}"]
        else:
            if last is None:
                raise InputError(
                    f"{self.label}: no frame could be decoded; it is damaged, or past {MAX_PIXELS:,} pixels"
                )
            if self._format == "mpegts" and (size := self._container.size or 0) > 0:
                is_cut |= all(size % packet_size for packet_size in (188, 192, 204))  # it states no length
            is_cut |= losses.at_end() or last.is_corrupt or end < self._stated_end() - self._end_tolerance()
            faults = [f"the video is cut short or damaged after frame {self._count}"] * is_cut
        self.check_whole(*faults)

    def check_whole(self, *others: str) -> None:
        """Raise if frames were lost among those given so far, or if other faults are named."""
        faults, losses, lost, count = list(others), self._losses, self._lost, self._count
        if lost:
            counted = ", counted by the frame rate" * losses.is_estimate
            faults.append(f"{len(lost)} of {count} frames are damaged and repeat a neighbour{counted}: {_runs(lost)}")
        if losses.is_start_unknown:
            faults.append("its start is damaged, so frame 1 is the first readable one, and an unknown number are lost")
        if faults:
            raise InputError(f"{self.label}: {'; '.join(faults)}")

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
        """Seconds by which a whole video may end before its stated length. MP4's index reveals a cut anyway."""
        return max(2.5 / (self.fps or 30), 1.0 if self._format.startswith("mov") else 0.1)

    def to_image(self, frame: av.VideoFrame) -> np.ndarray:
        """A frame as BGR uint8, turned and mirrored as a player shows it."""
        bits, is_grey = frame.format.components[0].bits, len(frame.format.components) == 1
        is_deep = bits >= 16 or (is_grey and bits > 8)  # 10-bit and 12-bit colour is graded for a screen
        pixels = "bgr24" if not is_deep else "gray16le" if is_grey else "rgb48le"
        try:
            image: np.ndarray = self._reformatter.reformat(frame, format=pixels, threads=1).to_ndarray()
        except av.FFmpegError as error:
            raise InputError(f"{self.label}: cannot convert {frame.format.name} frames: {error.strerror}") from None
        if is_deep:
            self._levels = follow_levels(self._levels, image)
            image = cv2.cvtColor(to_8_bits(image, self._levels), cv2.COLOR_GRAY2BGR if is_grey else cv2.COLOR_RGB2BGR)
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


def _runs(numbers: Sequence[int], most: int = 10) -> str:
    """Rising numbers in short, as in: 3, 7-9."""
    steps = groupby(enumerate(numbers), lambda pair: pair[1] - pair[0])
    runs = [[number for _, number in run] for _, run in steps]
    texts = [str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs[:most]]
    return ", ".join(texts + ["..."] * (len(runs) > most))
