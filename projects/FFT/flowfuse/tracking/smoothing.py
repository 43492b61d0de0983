"""A track's path with hindsight: the constant-velocity model of the online filters, solved over all frames at once."""

import numpy as np
from scipy.linalg import solveh_banded

from .. import boxes as geometry
from .features import RESOLUTION

ACCELERATION_SHARE = 0.4  # of what a filtered path shows; the rest is noise that the filter let through
NOISE_PER_CORRECTION = 3.0  # the online tracker takes about a third of a box's error off


def smooth(
    times: np.ndarray,
    at: np.ndarray,
    measurements: np.ndarray,
    filtered: np.ndarray,
    cameras: np.ndarray,
    seconds: float,
) -> np.ndarray:
    """A state for each of ``times``, from the measurements and the filtered states ``at`` some of them.

    ``cameras`` are the transforms into each frame. Errors closer in time than ``seconds`` count as one.
    """
    path = _interpolate(times, times[at], filtered)
    if len(times) < 3 or len(at) < 2 or not seconds:
        return path
    units, drift = geometry.units(path), _camera_drift(path, cameras)
    measured, filtered, steps = measurements["state"] - drift[at], filtered - drift[at], np.gradient(times[at])

    # How agile this object is, from the second differences of its filtered path.
    lag = max(seconds, np.median(steps))
    before, after = (_interpolate(times[at] + offset, times[at], filtered) for offset in (-lag, lag))
    bends = np.minimum(((before - 2 * filtered + after) / units[at]) ** 2, 1).mean(axis=0) + RESOLUTION**2
    variance_rate = ACCELERATION_SHARE**2 * bends / (2 / 3 * lag**3) * units**2

    correction = np.sqrt((((filtered - measured) / units[at]) ** 2).mean(axis=0))
    noise = np.minimum(measurements["noise"], NOISE_PER_CORRECTION * correction + RESOLUTION) * units[at]
    weights, targets = np.zeros((2, *path.shape))
    weights[at], targets[at] = np.minimum(steps / seconds, 1)[:, None] / noise**2, measured
    columns = zip(targets.T, weights.T, variance_rate.T, strict=True)
    states = np.column_stack([_spline(times, *each) for each in columns])
    # Boxes that the online tracker passed on nearly as they came are exact, and stay so.
    states[at] = np.where(correction < NOISE_PER_CORRECTION * RESOLUTION, filtered, states[at])
    return states + drift


def velocities(times: np.ndarray, path: np.ndarray, cameras: np.ndarray, seconds: float) -> np.ndarray:
    """Of the centres, against the background. From one frame to the next, a pixel's error would be a large speed."""
    centres, reach = (path - _camera_drift(path, cameras))[:, :2], np.maximum(seconds / 2, np.gradient(times))
    before, after = np.maximum(times - reach, times[0]), np.minimum(times + reach, times[-1])
    return (_interpolate(after, times, centres) - _interpolate(before, times, centres)) / (after - before)[:, None]


def _camera_drift(path: np.ndarray, cameras: np.ndarray) -> np.ndarray:
    """How much of a path's motion so far was the camera's."""
    drift = np.zeros_like(path)
    carried = np.einsum("nij,nj->ni", cameras[1:, :, :2], path[:-1, :2]) + cameras[1:, :, 2]
    drift[1:, :2] = (carried - path[:-1, :2]).cumsum(axis=0)
    return drift


def _interpolate(times: np.ndarray, known: np.ndarray, states: np.ndarray) -> np.ndarray:
    return np.column_stack([np.interp(times, known, column) for column in states.T])


def _spline(times: np.ndarray, targets: np.ndarray, weights: np.ndarray, variance_rate: np.ndarray) -> np.ndarray:
    """Least squares on the targets and on the changes of velocity, which is what a Kalman smoother gives."""
    steps = np.diff(times)
    terms = 1 / steps[:-1], -1 / steps[:-1] - 1 / steps[1:], 1 / steps[1:]
    stiffness = 2 / (variance_rate[1:-1] * (steps[:-1] + steps[1:]))
    bands = np.zeros((3, len(times)))
    bands[0] = weights
    for first in range(3):
        for second in range(first, 3):
            bands[second - first, first : len(times) - 2 + first] += stiffness * terms[first] * terms[second]
    return solveh_banded(bands, weights * targets, lower=True)
