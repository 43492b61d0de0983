"""How alike two embeddings are, in a metric that each stream teaches: colour, a user's model or infrared alike.

What all its objects share is taken off, and so are the directions in which one object varies from view to view, such as
pose and light. That is within-class whitening, with the stream's own matches as the classes.
"""

import numpy as np

from .scores import STREAM_MEMORY

DIRECTIONS = 16  # of variation that are kept; more add little, and the update's cost grows with their cube
CENTRING = 0.85  # of the mean is taken off, and not all, or nothing would be left of a stream's only object
RIDGE = 0.004  # a direction with less than this share of the variation is hardly shrunk
_TINY = 1e-5  # far above the rounding errors of unit vectors' squares


class AppearanceMetric:
    def __init__(self) -> None:
        self.mean: np.ndarray = np.zeros(1, np.float32)
        self.directions = np.empty((0, 0), np.float32)  # each as long as the standard deviation along it
        self.changes = np.empty((0, 0), np.float32)  # waiting for the next update
        self.count, self.variance, self.samples = 0, 0.0, 0

    def learn(self, embeddings: np.ndarray, changes: np.ndarray) -> None:
        """From matched detections, and the differences of those in clear view from their tracks' means."""
        if not self.count:
            self.directions = self.changes = changes[:0]
        self.count = min(self.count, STREAM_MEMORY) + len(embeddings)
        self.mean = self.mean + (embeddings.sum(axis=0) - len(embeddings) * self.mean) / self.count
        self.changes = np.concatenate([self.changes, changes[:DIRECTIONS]])
        if len(self.changes) < DIRECTIONS:
            return
        # Incremental PCA.
        self.samples = min(self.samples, STREAM_MEMORY) + len(self.changes)
        kept, changes = 1 - len(self.changes) / self.samples, self.changes / self.samples**0.5
        rows = np.concatenate([self.directions * kept**0.5, changes])
        self.directions = np.linalg.eigh(rows @ rows.T)[1][:, -DIRECTIONS:].T @ rows
        self.variance, self.changes = kept * self.variance + float(np.vdot(changes, changes)), changes[:0]

    def distances(self, known: np.ndarray, found: np.ndarray, neighbours: np.ndarray) -> np.ndarray:
        """From (N, views, D) embeddings to the (N, K) ``neighbours`` among (M, D) others, as (N, K, 2 * views).

        First by their angles, which hold up in a crowd. Then by the logs of their differences: a stream's only object
        lies at its centre, where angles say nothing.
        """
        whitened = self._whiten(np.concatenate([found, known.reshape(-1, found.shape[1])]))
        squares = np.vecdot(whitened, whitened) + _TINY
        own, other = squares[len(found) :].reshape(len(known), 1, -1), squares[neighbours, None]
        products = whitened[neighbours] @ whitened[len(found) :].reshape(known.shape).transpose(0, 2, 1)
        angles, differences = np.sqrt(abs(1 - products / np.sqrt(own * other))), abs(own + other - 2 * products)
        return np.concatenate([4.5 * angles, np.log1p(differences / _TINY) / 2], axis=2)

    def _whiten(self, embeddings: np.ndarray) -> np.ndarray:
        """In place."""
        embeddings -= CENTRING * self.mean
        if self.variance:
            variances, ridge = np.vecdot(self.directions, self.directions), RIDGE * self.variance
            totals = variances + ridge  # each direction is scaled by the root of ridge / total
            embeddings -= (embeddings @ self.directions.T / (totals + np.sqrt(totals * ridge))) @ self.directions
        return embeddings
