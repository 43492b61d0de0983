"""Each track's guesses of where it is: three Kalman filters, its last box, that box moved by the flow, and its last
detection. The camera's motion carries them all, and the Associator mixes them."""

import math

import numpy as np
from scipy.spatial import KDTree

from .. import boxes as geometry
from .protocols import Mover
from .table import DETECTED, FILTERS, FLOWED, LAST, TrackTable

# Constant-velocity filters, each coordinate apart: one for a steady walk, one for traffic, and one for sport.
# In box sizes a second, how much the velocity changes over a second.
ACCELERATION = np.array([0.15, 0.8, 5.0])[:, None] * (1, 1, 0.4, 0.4)  # a size changes less than a position does
START_SECONDS = 30.0  # a new track's velocity is as unknown as if nobody had seen it for so long
# How long a view of an object holds. Later, the flow and the refiner would only find whatever hides it.
RECENT_SECONDS = 1.0


def is_recent(tracks: TrackTable) -> np.ndarray:
    return (tracks.time_since_update <= RECENT_SECONDS) | (tracks.misses == 0)


def predict(tracks: TrackTable, seconds: float, mover: Mover | None) -> tuple[np.ndarray, np.ndarray]:
    """Bring the guesses to this frame.

    Gives the camera's transform and, for each track, its shift by that and the flow's deviation, or 0 without one.
    """
    camera, moves = np.eye(2, 3), np.zeros((len(tracks), 6))
    if mover is not None and len(tracks):
        (flowing,) = is_recent(tracks).nonzero()
        boxes, centres = geometry.from_state(tracks.guesses[flowing, FLOWED]), tracks.guesses[:, LAST, :2].copy()
        camera = mover.camera(boxes)
        flowed, deviations = mover.move(boxes, np.ones(len(boxes), np.int64))
        transform(tracks.guesses, camera)
        tracks.guesses[flowing, FLOWED] = geometry.to_state(flowed)
        moves[:, :2] = tracks.guesses[:, LAST, :2] - centres
        moves[flowing, 2:] = np.where(deviations < np.inf, deviations, 0)
    extrapolate(tracks.guesses[:, :FILTERS], tracks.velocity, tracks.covariance, seconds)
    return camera, moves


def transform(states: np.ndarray, camera: np.ndarray) -> None:
    """Apply a 2x3 similarity transform, in place."""
    states[..., :2] = states[..., :2] @ camera[:, :2].T + camera[:, 2]
    states[..., 2:] += np.log(np.hypot(*camera[0, :2]))


def extrapolate(states: np.ndarray, velocity: np.ndarray, covariance: np.ndarray, seconds: float) -> None:
    """The filters' prediction step, in place."""
    fading = math.exp(-seconds / RECENT_SECONDS)  # of a change of size, lest a lost box grow without bound
    growth = RECENT_SECONDS * (1 - fading)
    reach, kept = np.array([[seconds, seconds, growth, growth], [1, 1, fading, fading]])
    position, shared, speed = covariance.swapaxes(0, 1)
    change = ACCELERATION**2 * seconds
    states += velocity * reach
    velocity *= kept
    position += reach * (2 * shared + reach * (speed + change / 3))
    shared[:] = kept * (shared + reach * (speed + change / 2))
    speed[:] = kept**2 * (speed + change)


def start(tracks: TrackTable, states: np.ndarray, others: TrackTable) -> None:
    """Place new tracks. Neighbours often move alike, so the calmer filters borrow the nearest one's velocity."""
    tracks.state, tracks.guesses[:] = states, states[:, None]
    tracks.deviation += 1
    tracks.covariance[:, 0] = 1e6  # as good as infinite, so that the first measurement sets the position
    tracks.covariance[:, 2] = ACCELERATION**2 * START_SECONDS
    (known,) = ((others.ids > 0) & (others.misses == 0) & (others.hits > 1)).nonzero()
    if len(known):
        nearest = known[KDTree(others.state[known, :2]).query(states[:, :2])[1]]
        tracks.velocity[:, :-1, :2] = others.velocity[nearest, 1:-1, :2]


def correct(tracks: TrackTable, is_measured: np.ndarray, measured: np.ndarray, noise: np.ndarray) -> None:
    """The filters' update step. The other guesses start again from the tracks' corrected states."""
    filters, where = tracks.guesses[:, :FILTERS], is_measured[:, None, None]
    position, shared, speed = tracks.covariance.swapaxes(0, 1)
    weight, innovation = where / (position + noise[:, None] ** 2), measured[:, None] - filters
    gain, velocity_gain = position * weight, shared * weight
    filters += gain * innovation
    tracks.velocity += velocity_gain * innovation
    speed -= velocity_gain * shared
    tracks.covariance[:, :2] *= 1 - gain[:, None]
    np.copyto(tracks.guesses[:, LAST:DETECTED], tracks.state[:, None], where=where)
    np.copyto(tracks.guesses[:, DETECTED], measured, where=where[:, 0])
    np.copyto(tracks.noise, noise, where=where[:, 0])
    tracks.time_since_update[is_measured] = 0


def rescale(tracks: TrackTable, factors: np.ndarray) -> None:
    for states in (tracks.state, tracks.guesses):
        states[..., :2] *= factors
        states[..., 2:] += np.log(factors)
    tracks.velocity[..., :2] *= factors
    tracks.strides[:, :2] *= factors
