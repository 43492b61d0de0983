"""The appearance that the tracker compares: colour, joined with the caller's embeddings or a model's."""

from functools import partial

import numpy as np

from .. import boxes as geometry
from ..errors import InputError
from ..structures import Detections
from ..tracking.protocols import Describer as Describe
from ..tracking.protocols import Mover
from . import appearance
from .embedding_noise import EmbeddingNoise
from .reid import ReidModel

SAME_IOU = 0.3  # a box that overlaps none of the last detections by this is new, or has returned
MARGIN = 0.25  # of IoU; with a smaller lead over its rivals, the link to the last detection is contested
REFRESH, REFRESH_CONTESTED = 1.0, 0.19  # seconds for which an embedding is carried over


class Describer:
    """An embedding is carried over from the last detection of its object, so that few crops need a new one."""

    def __init__(self, has_colour: bool, model: ReidModel | None) -> None:
        self._has_colour, self._model = has_colour, model
        self.width = model.width if model else None  # of the embeddings; the first detections settle it
        self.crops = 0  # that the model has seen
        self.noise = EmbeddingNoise()
        self.forget()

    def forget(self) -> None:
        """Carry nothing over, as after a cut."""
        self.boxes, self.embeddings = np.empty((0, 4)), np.empty((0, 0), np.float32)
        self.times, self.is_contested = np.empty(0), np.empty(0, bool)  # of each embedding, and since then

    def accept(self, detections: Detections) -> None:
        """Refuse embeddings that can't be compared with the earlier ones."""
        width = 0 if detections.embeddings is None else detections.embeddings.shape[1]
        if width and self._model:
            raise InputError("detections: they have embeddings, and FFT.MATCH.REID is set too; use one or the other")
        if self.width is None:
            self.width = width
        if width not in (0, self.width):
            earlier = f"theirs were {self.width} long" if self.width else "they had none"
            raise InputError(f"detections: embeddings of length {width}, but for this video's first boxes {earlier}")

    def follow(self, mover: Mover) -> None:
        """Move the last detections into the current frame."""
        if len(self.boxes):
            self.boxes, _ = mover.move(self.boxes, np.ones(len(self.boxes), np.int64))

    def for_frame(self, frame: np.ndarray | None, found: Detections | None, time: float) -> Describe | None:
        """What the tracker calls, if there is any appearance to compare."""
        if found is not None and not len(found):  # it won't be called, and whatever comes next has returned
            self.forget()
        if not self.width and (frame is None or not self._has_colour):
            return None
        return partial(self._describe, frame, found.embeddings if found else None, time)

    def _describe(
        self, frame: np.ndarray | None, given: np.ndarray | None, time: float, boxes: np.ndarray, rows: np.ndarray
    ) -> np.ndarray:
        """A unit vector for each box, in which a noisy embedding counts for less. ``rows`` index ``given``."""
        colours = np.zeros((len(boxes), appearance.LENGTH * self._has_colour), np.float32)
        if self._has_colour and frame is not None:
            colours = appearance.describe(frame, boxes)
        self.width = self.width or 0  # colours alone, from here on
        if not self.width:
            return colours
        is_due = self._carry_over(boxes, time, self.width)
        if given is not None:
            is_known = given[rows].any(axis=1)
            self._renew(is_known, given[rows[is_known]], time)
        elif self._model and frame is not None:
            self._renew(is_due, self._model(frame, boxes[is_due]), time)
            self.crops += int(is_due.sum())
        return _normalised(np.hstack([colours, self._imputed(time, self.width) * self.noise.reliability]))

    def _imputed(self, time: float, width: int) -> np.ndarray:
        """The embeddings, with a stand-in for each that is not of this frame."""
        # Zeros would set an unknown one apart from every track. The others' mean favours none.
        is_known = self.embeddings.any(axis=1, keepdims=True)
        usual = self.embeddings.sum(axis=0) / is_known.sum() if is_known.any() else width**-0.5
        embeddings, is_old = np.where(is_known, self.embeddings, usual), self.times < time
        # Exact repeats would teach the tracker that nothing ever changes, and that each new embedding is a stranger's.
        embeddings[is_old] += self.noise.draw(int(is_old.sum()), seed=round(abs(time) * 1000))
        return _normalised(embeddings)

    def _carry_over(self, boxes: np.ndarray, time: float, width: int) -> np.ndarray:
        """Give each box the embedding of the last detection that it overlaps most. Says which need a new one."""
        # The last row and column stand for no box.
        overlaps = np.pad(geometry.pairwise_iou(boxes, self.boxes), (0, 1))
        rows, links = np.arange(len(boxes)), overlaps[:-1].argmax(axis=1)
        best, in_row, in_column = overlaps[rows, links], overlaps[rows], overlaps[:, links]
        in_row[rows, links] = in_column[rows, rows] = 0
        lead = best - np.maximum(in_row.max(axis=1), in_column.max(axis=0))
        links[best < SAME_IOU] = -1

        self.boxes = boxes.copy()
        self.embeddings = np.pad(self.embeddings.reshape(-1, width), ((0, 1), (0, 0)))[links]
        self.times = np.append(self.times, -np.inf)[links]
        self.is_contested = np.append(self.is_contested, False)[links] | (lead < MARGIN)
        return time - self.times >= np.where(self.is_contested, REFRESH_CONTESTED, REFRESH)

    def _renew(self, rows: np.ndarray, embeddings: np.ndarray, time: float) -> None:
        new = _normalised(embeddings)
        self.noise.learn(new, self.embeddings[rows])
        self.embeddings[rows], self.times[rows], self.is_contested[rows] = new, time, False


def _normalised(vectors: np.ndarray) -> np.ndarray:
    """A row that is zero, or not finite, becomes zeros."""
    lengths = np.linalg.norm(vectors.astype(float), axis=1, keepdims=True)
    is_usable = (lengths > 0) & (lengths < np.inf)
    return np.divide(vectors, lengths, out=np.zeros(vectors.shape, np.float32), where=is_usable)
