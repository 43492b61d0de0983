"""How much one object's embedding changes from view to view, beside how much all of a stream's differ."""

import numpy as np

KEPT = 64  # of the latest errors; enough to draw from
PRIOR = 20  # errors that it takes to outweigh the first guess, which is that the embeddings have none
LEAST_RELIABILITY = 0.25  # or a stream's only object would make them seem worthless


class EmbeddingNoise:
    def __init__(self) -> None:
        self.errors, self.squared_error, self.pairs = np.empty((0, 0), np.float32), 0.0, 0
        self.total, self.count = np.zeros(1), 0

    def learn(self, new: np.ndarray, old: np.ndarray) -> None:
        """From unit vectors, and their objects' last ones. Zeros are unknown."""
        is_known = new.any(axis=1)
        errors = (new - old)[is_known & old.any(axis=1)] / 2**0.5  # each of the two has its own
        self.errors = np.vstack([errors, self.errors.reshape(-1, new.shape[1])])[:KEPT]
        self.squared_error, self.pairs = self.squared_error + float(np.vdot(errors, errors)), self.pairs + len(errors)
        self.total, self.count = self.total + new.sum(axis=0), self.count + int(is_known.sum())

    @property
    def reliability(self) -> float:
        """The share of their variance that lies between objects."""
        variance = 1 - np.square(self.total / max(self.count, 1)).sum()
        return max(1 - self.squared_error / (self.pairs + PRIOR) / max(float(variance), 1e-6), LEAST_RELIABILITY)

    def draw(self, count: int, seed: int) -> np.ndarray | float:
        """Some of the latest errors, each with either sign."""
        if not len(self.errors):
            return 0.0
        choice = np.random.default_rng(seed).choice
        return choice(self.errors, count) * choice([-1, 1], (count, 1))
