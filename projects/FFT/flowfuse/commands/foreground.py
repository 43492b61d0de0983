"""The main process's control of its jobs: signals and the progress bar."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from tqdm import tqdm

SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Foreground:
    """Its bar appears at the first frame, so that a refusal stands alone."""

    def __init__(self) -> None:
        self.signal, self.total = 0, 0
        self._bar: tqdm | None = None
        self._lock = threading.Lock()

    def is_set(self) -> bool:
        return bool(self.signal)

    def set(self) -> None:
        self.signal = signal.SIGINT

    def expect(self, frames: int) -> None:
        with self._lock:
            self.total += frames

    def advance(self, frames: int = 1) -> None:
        with self._lock:
            if self._bar is None:
                self._bar = tqdm(unit=" frames", dynamic_ncols=True, disable=None, leave=False)
            self._bar.total = self.total or None
            self._bar.update(frames)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


@contextmanager
def stopping_on_signals(control: Foreground) -> Iterator[None]:
    """The first Ctrl-C or SIGTERM ends the run after the frame in hand. Another Ctrl-C ends it at once."""

    def handle(number: int, _: object) -> None:
        control.signal = number
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    previous = {number: signal.signal(number, handle) for number in SIGNALS}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
