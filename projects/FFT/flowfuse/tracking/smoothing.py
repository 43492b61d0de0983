"""A track's path with hindsight: the constant-velocity model of the online filters, solved over all frames at once."""

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import uniform_filter1d

from .. import boxes as geometry
from .features import RESOLUTION

ACCELERATION_SHARE = 0.6  # of what a filtered path shows; the rest is noise that the filter let through


def smooth(
    times: np.ndarray,
    at: np.ndarray,
    measurements: np.ndarray,
    filtered: np.ndarray,
    cameras: np.ndarray,
    seconds: float,
) -> tuple[np.ndarray, np.ndarray]:
    """A state for each of ``times``, from the measurements and the filtered states ``at`` some of them.

    ``cameras`` are the transforms into each frame. Errors closer in time than ``seconds`` count as one.
    Also gives the object's ``_agility`` at each time.
    """
    path = _interpolate(times, times[at], filtered)
    if len(times) < 3 or len(at) < 2 or not seconds:
        return path, np.zeros_like(path)
    units, drift = geometry.units(path), _camera_drift(path, cameras)
    measured, filtered, steps = measurements["state"] - drift[at], filtered - drift[at], np.gradient(times[at])
    agility = _agility(times, at, filtered, units, lag=max(seconds, np.median(steps)))

    noise = np.maximum(measurements["noise"], RESOLUTION, dtype=float)
    weights, targets = np.zeros((2, *path.shape))
    weights[at], targets[at] = np.minimum(steps / seconds, 1)[:, None] / (noise * units[at]) ** 2, measured
    columns = zip(targets.T, weights.T, (agility * units**2).T, strict=True)
    states = np.column_stack([_spline(times, *each) for each in columns])
    # A box moves by two standard deviations at most. Those of a detector that is mostly exact come out as they went in.
    reach, is_exact = 2 * noise * units[at], np.median(noise.max(axis=1)) <= 2 * RESOLUTION
    states[at] = measured if is_exact else states[at].clip(filtered - reach, filtered + reach)
    return states + drift, agility


def gap_deviation(agility: np.ndarray, seconds: float) -> float:
    """How far, in box sizes, an object may stray from the smoothed path in the middle of a gap."""
    return float(agility[:, :2].sum(axis=1).mean() * seconds**3 / 48) ** 0.5


def _agility(times: np.ndarray, at: np.ndarray, filtered: np.ndarray, units: np.ndarray, lag: float) -> np.ndarray:
    """The variance that the velocity gains in a second, from the second differences of the path nearby."""
    before, after = (_interpolate(times[at] + offset, times[at], filtered) for offset in (-lag, lag))
    bends = _interpolate(times, times[at], np.minimum(((before - 2 * filtered + after) / units[at]) ** 2, 1))
    bends = uniform_filter1d(bends, 2 * int(2 * lag / np.diff(times).mean()) + 1, axis=0)
    return ACCELERATION_SHARE**2 * (bends + RESOLUTION**2) / (2 / 3 * lag**3)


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
