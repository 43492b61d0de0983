"""Copies of a caller's arrays, tensors and lists, as NumPy arrays."""

from typing import Any

import numpy as np

from ..errors import InputError


def as_numpy(values: Any) -> Any:
    """A tensor as an array, which may share its memory. Anything else as it is."""
    if not hasattr(values, "detach"):
        return values
    values = values.detach().cpu()
    is_narrow = values.is_floating_point() and values.element_size() < 4  # NumPy has no bfloat16
    return (values.float() if is_narrow else values).numpy()


def as_numbers(values: Any, dtype: type = np.float64, name: str = "detections") -> np.ndarray:
    try:
        return np.array(as_numpy(values), dtype)
    except (TypeError, ValueError):
        raise InputError(f"{name}: expected an array of numbers, got {type(values).__name__}") from None


def as_column(values: Any) -> np.ndarray:
    """One value for each detection. What is no array becomes an array of objects."""
    values = as_numpy(values)
    if isinstance(values, np.ndarray) and values.dtype != object:
        return values.copy()
    return np.fromiter((unshared(values[row]) for row in range(len(values))), object, len(values))


def unshared(value: Any) -> Any:
    """An array is copied, because a view, such as a crop, keeps its whole frame alive."""
    if hasattr(value, "detach"):
        return value.detach().cpu().clone()
    return value.copy() if isinstance(value, np.ndarray) else value
