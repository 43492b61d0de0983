"""Decoding and encoding beside the tracking, a few frames apart at most."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any

DEPTH = 6  # frames queued: enough to keep the codecs busy through the slow frames, on which the network runs


def read_ahead[T](items: Iterable[T]) -> Generator[T]:
    """Iterate over ``items``, none of them None, while a thread fetches the next few."""
    iterator = iter(items)
    with ThreadPoolExecutor(1) as pool:
        pending = deque(pool.submit(next, iterator, None) for _ in range(DEPTH))
        while (item := pending.popleft().result()) is not None:
            pending.append(pool.submit(next, iterator, None))
            yield item


class Worker:
    """Runs calls in order on another thread. One that fails raises from a later ``submit``, or from ``close``."""

    def __init__(self) -> None:
        self._pool = ThreadPoolExecutor(1)
        self._pending: deque[Future] = deque()

    def submit(self, function: Callable[..., None], *args: Any) -> None:
        self._pending.append(self._pool.submit(function, *args))
        if len(self._pending) > DEPTH:
            self._pending.popleft().result()

    def close(self) -> None:
        self._pool.shutdown()
        while self._pending:
            self._pending.popleft().result()
