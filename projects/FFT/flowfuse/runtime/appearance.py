"""What an object looks like: the colours of each horizontal band of its box."""

from functools import cache

import cv2
import numpy as np

from .patches import box_grid, sample

BANDS, ROWS_PER_BAND, COLUMNS = 5, 4, 8
SPAN = (0.6, 0.9)  # of the box; its rim is mostly background
_LUMA_BINS = np.linspace(0.15, 0.94, 7)  # on a root scale: clothes are mostly dark
_CHROMA_BINS = np.arange(-16, 17, 8)  # and mostly dull; anything brighter falls in the outer bins
_CHROMAS = np.arange(_CHROMA_BINS[0], _CHROMA_BINS[-1] + 1)
_CHROMA_ROWS = (np.arange(256) - 128 - _CHROMAS[0]).clip(0, len(_CHROMAS) - 1)
_DARK = 16  # under about this level, a change is mostly noise
LENGTH = BANDS * len(_LUMA_BINS) * len(_CHROMA_BINS) ** 2


@cache
def _soft_bins() -> tuple[np.ndarray, np.ndarray]:
    """Each brightness's share in the luma bins, and each pair of Cr and Cb's share in the chroma bins."""

    def shares(values: np.ndarray, centres: np.ndarray) -> np.ndarray:
        return np.stack([np.interp(values, centres, row) for row in np.eye(len(centres))], axis=-1).astype(np.float32)

    chroma = shares(_CHROMAS, _CHROMA_BINS)
    return shares(np.sqrt(np.arange(256) / 255), _LUMA_BINS), np.kron(chroma, chroma)


def describe(frame: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """A unit vector for each box. The dot product of two is their histograms' mean Bhattacharyya coefficient."""
    if not len(boxes):
        return np.empty((0, LENGTH), np.float32)
    pixels = sample(frame, *box_grid(boxes, COLUMNS, BANDS * ROWS_PER_BAND, SPAN))
    colours = cv2.cvtColor(pixels.reshape(len(boxes) * BANDS, -1, 3), cv2.COLOR_BGR2YCrCb).view(np.uint8)
    luma, chroma = _soft_bins()
    tints = _CHROMA_ROWS.take(colours[..., 1]) * len(_CHROMAS) + _CHROMA_ROWS.take(colours[..., 2])
    histograms = luma.take(colours[..., 0], axis=0).transpose(0, 2, 1) @ chroma.take(tints, axis=0)
    return np.sqrt(histograms.reshape(len(boxes), -1) / (BANDS * ROWS_PER_BAND * COLUMNS))


def light(frame: np.ndarray) -> np.ndarray:
    """The logs of the picture's mean blue, green, red and saturation. Infrared has none of the last."""
    thumbnail = cv2.resize(frame, (24, 16), interpolation=cv2.INTER_NEAREST)
    means = *cv2.mean(thumbnail)[:3], cv2.mean(cv2.cvtColor(thumbnail, cv2.COLOR_BGR2HSV))[1]
    return np.log(np.add(means, _DARK))
