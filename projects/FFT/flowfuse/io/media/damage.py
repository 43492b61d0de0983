"""Counting the frames that a damaged video has lost, so that the later ones keep their numbers.

A gap in the timestamps is no proof of a loss, since many recordings have a variable frame rate. So frames count as
lost only just after a sign of damage: a packet that the decoder refused, or bytes that the demuxer skipped.
"""

from __future__ import annotations

from contextlib import suppress
from pathlib import Path

import av

_WINDOW = 20  # frames within which damage shows; H.264 and H.265 reorder at most 16
_TS_PACKET = 188  # bytes
_BLANK = bytes(_TS_PACKET)
_CHUNK_HEADER = 8  # bytes, in AVI
_BLOCK_HEADERS = 64  # bytes between two packets of an intact Matroska or FLV file, at most
_LONGEST_DROPOUT = 10  # seconds; a longer gap with no bytes to match is where two recordings were joined
_LONGEST_READ = 2**24  # bytes


class Losses:
    """Is told of every packet and every decoded frame, and says how many frames are missing before each."""

    def __init__(self, stream: av.VideoStream, path: Path | None, fps: float | None, has_pts: bool) -> None:
        """``has_pts``: the container stores when each frame is shown, and not only the order of decoding."""
        self._stream, self._path, self._has_pts = stream, path, has_pts
        self._format = stream.container.format.name
        self._frames_per_tick = float((stream.time_base or 0) * (fps or 0))
        self._longest_dropout = _LONGEST_DROPOUT * (fps or 0)
        self._pending: list[int] = []  # the timestamps of packets whose frames have not come out
        self._given_up: list[int] = []  # those that were counted as lost since the last sound stretch
        self._last_pts: int | None = None
        self._has_frames = False
        self._since_error = self._since_skip = _WINDOW  # in frames
        self._position, self._end, self._longest_stride = -1, 0, 0  # in bytes
        self._next_chunk = self._skipped_chunks = self._index_shift = 0  # of an AVI's index
        self.is_estimate = False  # some count came from the frame rate
        self.is_start_unknown = False  # frames are missing before the first, and nothing says how many

    def add_packet(self, packet: av.Packet) -> None:
        """Take the next packet of any stream, before it is decoded."""
        if not packet.size:
            return
        if packet.is_corrupt or self._follows_skipped_bytes(packet):
            self._since_skip = 0
        if packet.stream is self._stream and not packet.is_discard:
            if self._format == "avi":
                self._count_skipped_chunks(packet)
            if packet.pts is not None or not self._has_pts:
                self._pending.append(packet.pts or 0)

    def add_error(self) -> None:
        """The decoder refused the last packet."""
        # A recording of a broadcast may well start between two key frames.
        if self._has_frames or self._format.startswith(("mov", "matroska", "avi", "flv", "asf")):
            self._since_error = 0

    def is_late(self, frame: av.VideoFrame) -> bool:
        """Whether a frame was already counted as lost. Without its key frame, a decoder can mix up the order."""
        return frame.pts in self._given_up

    def before(self, frame: av.VideoFrame) -> int:
        """How many frames are missing between the last decoded one and this."""
        if not self._has_pts:
            held = self._stream.codec_context.reorder_depth
            missing = max(len(self._pending) - 1 - held, 0)
            del self._pending[: missing + 1]
        else:
            missing = 0 if frame.pts is None else self._missing_before(frame.pts, frame.interlaced_frame)
        missing = missing if self._is_recent() else 0
        self._has_frames = True
        if not missing:
            self._since_error, self._since_skip = self._since_error + 1, self._since_skip + 1
        return missing

    def at_end(self) -> bool:
        """Whether frames are missing after the last decoded one."""
        return bool(self._pending) and self._since_error < _WINDOW

    def _is_recent(self) -> bool:
        return min(self._since_error, self._since_skip) < _WINDOW

    def _missing_before(self, pts: int, is_interlaced: bool) -> int:
        last, self._last_pts = self._last_pts, pts
        undecoded = [each for each in self._pending if each < pts and (last is None or each > last)]
        self._pending = [each for each in self._pending if each > pts]
        by_rate = 0 if last is None else round((pts - last) * self._frames_per_tick) - 1
        if self._format == "mpegts" and 0 < by_rate == len(undecoded):  # MPEG-2's decoder drops some without an error
            self._since_error = 0
        self._given_up = self._given_up + undecoded if self._is_recent() else []
        # Skipped packets took their timestamps with them, and interlaced video may have two packets to a frame.
        is_plausible = 0 < by_rate <= max(self._longest_dropout, self._longest_stride / _TS_PACKET)
        if is_plausible and (self._since_skip < _WINDOW or (is_interlaced and self._is_recent())):
            self.is_estimate |= by_rate != len(undecoded)
            return by_rate
        return len(undecoded)

    def _follows_skipped_bytes(self, packet: av.Packet) -> bool:
        """FFmpeg's demuxers pass over what they can't parse without raising an error."""
        position, previous, end = packet.pos, self._position, self._end
        is_transport = self._format == "mpegts"
        if position is None or position < previous or (is_transport and packet.stream is not self._stream):
            return False
        # Laced packets share one position, and an alpha plane travels as side data.
        size = packet.size + sum(side.data_size for side in packet.iter_sidedata())
        self._position, self._end = position, (end if position == previous else position) + size
        self._longest_stride = max(self._longest_stride, position - previous)
        if previous < 0:
            self.is_start_unknown = self._format in ("mpegts", "flv") and _BLANK in self._read(0, position)
            if self._format == "avi":
                self._find_index_shift(position)
            return self._format.startswith("matroska") and self._find_skipped_start()
        if is_transport:  # FFmpeg checks its counter of packets, which has four bits and so misses one loss in 16
            return _BLANK in self._read(previous, position)
        return self._format.startswith(("matroska", "flv")) and position - end > _BLOCK_HEADERS

    def _read(self, start: int, end: int) -> bytes:
        if not self._path:
            return b""
        with self._path.open("rb") as file:
            file.seek(start)
            return file.read(min(end - start, _LONGEST_READ))

    def _find_skipped_start(self) -> bool:
        """Whether a Matroska file's cues list a key frame before the first one that could be read."""
        start = self._stream.start_time
        if not self._path or not start or not self._frames_per_tick:
            return False
        with av.open(f"file:{self._path}", "r") as container:
            with suppress(av.FFmpegError):
                container.seek(0)  # which loads the cues, if there are any
            cues = container.streams[self._stream.index].index_entries
            first = cues[0].timestamp if len(cues) else start
        if first < start:
            self._last_pts = first - round(1 / self._frames_per_tick)
        return first < start

    def _find_index_shift(self, position: int) -> None:
        """FFmpeg aligns an AVI's index with the first chunk that it finds, even if that is not the file's first."""
        skipped = self._read(0, position - _CHUNK_HEADER).partition(b"movi")[2]
        if skipped.startswith(bytes(_CHUNK_HEADER)):
            self._index_shift = len(skipped)

    def _count_skipped_chunks(self, packet: av.Packet) -> None:
        """An AVI's timestamps only count the chunks that were read, but its index lists them all."""
        index, first = self._stream.index_entries, self._next_chunk
        position = packet.pos or 0
        while self._next_chunk < len(index) and index[self._next_chunk].pos <= position + self._index_shift:
            self._next_chunk += 1
        if (skipped := self._next_chunk - first - 1) > 0:
            self._pending += [0] * skipped
            self._skipped_chunks, self._since_skip = self._skipped_chunks + skipped, 0
        if self._skipped_chunks and packet.dts is not None:
            packet.pts = packet.dts = packet.dts + self._skipped_chunks
