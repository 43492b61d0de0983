"""From deep pixels to 8 bits. Thermal and scientific cameras use a narrow part of 16 bits, which must be stretched."""

import numpy as np

Levels = tuple[float, float]  # the values that become black and white

_FULL = 65535
_WIDE = 0.25  # a picture that spans this share of 16 bits is meant to be seen as it is
_OUTLIERS = 0.1  # per cent of the pixels at each end, such as dead ones
_DRIFT = 0.005  # of their span: how far a video's levels move in one frame, at most


def sample(image: np.ndarray) -> np.ndarray:
    """Enough of an image's values to find its levels."""
    values = image[:: max(len(image) // 128, 1), :: max(image.shape[1] // 128, 1)]
    return values[np.isfinite(values)]


def find_levels(values: np.ndarray) -> Levels:
    low, high = np.percentile(values, [_OUTLIERS, 100 - _OUTLIERS]).tolist() if values.size else (0, 0)
    if values.dtype == np.uint16 and high - low >= _WIDE * _FULL:
        return 0, _FULL
    least = 1e-6 if values.dtype.kind == "f" else 255  # or a blank picture's noise would fill the range
    return low, max(high, low + least)


def follow_levels(levels: Levels | None, image: np.ndarray) -> Levels:
    """A video's levels at its next frame. They move slowly, so that a hot object's arrival makes nothing flicker."""
    values = sample(image)
    target = find_levels(values)
    if levels is None or ((values < levels[0]) | (values > levels[1])).mean() > 0.5:  # another scene
        return target
    step = _DRIFT * (levels[1] - levels[0])
    low, high = np.clip(target, np.subtract(levels, step), np.add(levels, step)).tolist()
    return low, high


def to_8_bits(image: np.ndarray, levels: Levels) -> np.ndarray:
    low, high = levels
    scaled = (np.nan_to_num(image.astype(np.float32), nan=low) - low) * (255 / (high - low))
    return scaled.clip(0, 255).round().astype(np.uint8)
