"""The random numbers and processes that scenes are made of."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.signal import lfilter


class Chance:
    def __init__(self, seed: int | None = None) -> None:
        self.rng = np.random.default_rng(seed)
        self.uniform, self.normal = self.rng.uniform, self.rng.normal
        self.choice: Callable[..., Any] = self.rng.choice

    def happens(self, probability: float | np.ndarray, shape: Any = None) -> Any:
        return self.rng.random(shape) < probability

    def between(self, low: float, high: float, shape: Any = None) -> Any:
        """Uniform on a log scale."""
        return np.exp(self.rng.uniform(np.log(low), np.log(high), shape))

    def wander(self, shape: tuple[int, ...], frames: float) -> np.ndarray:
        """Noise of unit variance, correlated over so many ``frames`` along the first axis."""
        kept = np.exp(-1 / frames)
        noise = self.rng.standard_normal(shape)
        noise[1:] *= np.sqrt(1 - kept**2)
        return lfilter([1], [1, -kept], noise, axis=0)

    def spells(self, values: np.ndarray, frames: float) -> np.ndarray:
        """(T, N, ...) ``values``, each held for a random time of so many ``frames`` on average."""
        length, count = values.shape[:2]
        changes = self.happens(1 - np.exp(-1 / frames), (length, count))
        return values[np.maximum.accumulate(changes * np.arange(length)[:, None]), np.arange(count)]


def lag(values: np.ndarray, frames: float) -> np.ndarray:
    """``values`` as something with inertia would follow them."""
    kept = np.exp(-1 / frames)
    return values[0] + lfilter([1 - kept], [1, -kept], values - values[0], axis=0)
