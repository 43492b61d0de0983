"""Cameras and live streams: always the newest frame, and a new connection after a drop."""

import logging
import threading
import time
from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import Any, Protocol

import cv2
import numpy as np

from ...errors import InputError
from .timeline import Timeline

logger = logging.getLogger(__name__)


class Stop(Protocol):
    def is_set(self) -> bool: ...


class Reader(Protocol):
    label: str
    fps: float | None
    length: int | None
    estimated_length: int | None
    is_live: bool
    comes_in_bursts: bool

    def frames(self) -> Iterator[tuple[Any, float | None]]: ...
    def to_image(self, frame: Any) -> np.ndarray: ...
    def close(self) -> None: ...


class Camera:
    """A webcam, by OpenCV's number for it."""

    def __init__(self, number: int) -> None:
        self.label, self.is_live, self.comes_in_bursts = f"camera {number}", True, False
        self._capture = cv2.VideoCapture(number)
        if not self._capture.isOpened():
            raise InputError(f"{self.label}: cannot open it; is it connected, allowed and not in use?")
        rate = self._capture.get(cv2.CAP_PROP_FPS)
        self.fps: float | None = rate if rate > 0 else None
        self.length: int | None = None
        self.estimated_length: int | None = None

    def frames(self) -> Iterator[tuple[np.ndarray, float | None]]:
        while (capture := self._capture.read())[0]:
            milliseconds = self._capture.get(cv2.CAP_PROP_POS_MSEC)  # 0 or -1 where the driver has no timestamps
            yield capture[1], milliseconds / 1000 if milliseconds > 0 else None

    def to_image(self, frame: np.ndarray) -> np.ndarray:
        return frame

    def close(self) -> None:
        self._capture.release()


class LiveFeed:
    """Reads in a thread of its own, which owns the connection, and keeps only the newest frame."""

    def __init__(self, reader: Reader, connect: Callable[[], Reader], timeline: Timeline, patience: float) -> None:
        self._reader, self._connect, self._timeline, self._patience = reader, connect, timeline, patience
        self._newest: tuple[Reader, Any, float] | None = None
        self._error: Exception | None = None
        self._changed, self._closed = threading.Condition(), threading.Event()
        self._last_arrival = time.monotonic()

    def frames(self, stop: Stop) -> Generator[tuple[Callable[[], np.ndarray], float]]:
        """For each frame, a function that gives its image, and its time."""
        thread = threading.Thread(target=self._run, daemon=True)
        thread.start()
        try:
            while not stop.is_set():
                with self._changed:
                    self._changed.wait_for(lambda: self._newest or self._error, timeout=0.1)
                    newest, error, self._newest = self._newest, self._error, None
                if newest:
                    reader, frame, seconds = newest
                    yield partial(reader.to_image, frame), seconds
                elif error:
                    raise error
        finally:
            self._closed.set()
            thread.join(timeout=1)  # it may be waiting for a silent server

    def _run(self) -> None:
        try:
            self._receive(self._reader, outage=None)
            while not self._closed.wait(0.5):
                outage = time.monotonic() - self._last_arrival  # before connecting, which buffers frames
                if outage > self._patience:
                    raise InputError(f"{self._reader.label}: lost, and not back within {self._patience:g} seconds")
                try:
                    reader = self._connect()
                except InputError:
                    continue
                self._receive(reader, outage)
        except Exception as error:
            self._error = error

    def _receive(self, reader: Reader, outage: float | None) -> None:
        """Pass frames on until the connection ends. The first connection follows no ``outage``."""
        started = None  # the clock's reading at time 0
        try:
            for frame, stamp in reader.frames():
                if started is None and outage is not None:
                    logger.info("%s is back", reader.label)
                    self._timeline.skip(outage)  # the new connection's timestamps don't include it
                seconds = self._timeline.advance(stamp)
                started = time.monotonic() - seconds if started is None else started
                # HLS sends a segment all at once. Pace its frames, or only the last would be tracked.
                if self._closed.wait(min(started + seconds - time.monotonic(), 1) if reader.comes_in_bursts else 0):
                    return
                with self._changed:
                    self._newest, self._last_arrival = (reader, frame, seconds), time.monotonic()
                    self._changed.notify()
        except InputError:
            if outage is None and started is None:
                raise
        finally:
            reader.close()
        if outage is None or started is not None:
            logger.warning("%s dropped; reconnecting", reader.label)
