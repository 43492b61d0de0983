"""How each kind of thing moves over the ground, and where a camera would stand to film it. Metres and seconds."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .chance import Chance, lag


@dataclass
class Cast:
    velocity: np.ndarray  # (T, N, 2): across the view, and away from the camera
    shape: np.ndarray  # (N, 3): length, width, height
    elevation: float  # of the camera, in radians
    apparent: float  # a typical object's height, as a share of the frame's
    pose: float  # how much a box's width changes with the object's pose, on a log scale
    crowd: float  # objects in view, at most
    pan: float = 0.0  # in frame widths a second
    drive: np.ndarray | None = None  # (T, 2): the camera's own velocity
    lanes: np.ndarray | None = None  # (N,): where each object is across the ``road``; NaN for anywhere
    road: float = 0.0  # its direction
    personal_space: float = 0.0  # in object sizes
    is_rigid: bool = False
    is_closed: bool = False  # the same few come and go, and hardly anyone is new
    alike: float = 0.1  # how likely it is that the objects look the same


def _along(heading: np.ndarray | float) -> np.ndarray:
    return np.stack([np.sin(heading), np.cos(heading)], axis=-1)


def _people(chance: Chance, count: int) -> np.ndarray:
    return np.array([0.6, 0.6, 1.7]) * np.exp(chance.normal(0, 0.07, (count, 1)) + chance.normal(0, 0.06, (count, 3)))


def _vehicles(chance: Chance, count: int) -> np.ndarray:
    return np.array([4.3, 1.8, 1.5]) * np.exp(
        chance.normal(0, 0.08, (count, 3)) + 0.5 * chance.happens(0.1, (count, 1))
    )


def walkers(chance: Chance, length: int, count: int, fps: float) -> Cast:
    """They stroll, stop and turn back, some in groups. The camera is fixed, or carried among them."""
    road = chance.choice([np.pi / 2, 0, chance.uniform(0, np.pi)])
    main = road + np.pi * chance.happens(0.5, count)
    spread = chance.choice([0.1, 0.3, 3])
    heading = main + spread * chance.normal(size=count)
    turns = chance.happens(1 / (fps * chance.between(2.5, 60)), (length, count)) * chance.uniform(
        -4, 4, (length, count)
    )
    heading = heading + turns.cumsum(axis=0) + chance.between(0.05, 0.5) * chance.wander((length, count), 2 * fps)
    walks = chance.spells(chance.happens(chance.uniform(0.6, 1), (length, count)), fps * chance.between(3, 20))
    speed = walks * chance.between(0.8, 1.6) * np.exp(chance.normal(0, 0.2, count))
    velocity = lag(speed[..., None] * _along(heading), fps * chance.uniform(0.2, 0.8))
    cast = Cast(velocity, _people(chance, count), 0, chance.between(0.07, 0.4), chance.between(0.015, 0.16), 22)
    cast.personal_space, cast.elevation = 0.6, chance.choice([0.02, chance.between(0.1, 0.7), 1.3], p=[0.4, 0.55, 0.05])
    if spread < 1 and chance.happens(0.7):  # along a path, so that some come in just where others have left
        cast.lanes, cast.road = chance.normal(0, chance.between(0.5, 3), count), road
    cast.apparent = max(cast.apparent, chance.uniform(0.15, 0.4) * (cast.elevation < 0.1))
    if cast.elevation < 0.1 and (cast.lanes is None or road == 0) and chance.happens(0.6):
        cast.drive = np.tile(chance.between(0.5, 3) * _along(chance.normal(0, 0.1)), (length, 1))
    cast.pan = chance.between(0.005, 0.2) * chance.happens(0.2 if cast.drive is None else 1)
    return cast


def players(chance: Chance, length: int, count: int, fps: float) -> Cast:
    """They sprint, swerve and follow the play, in two kits. The camera pans."""
    own = chance.spells(chance.normal(size=(length, count, 2)), fps * chance.between(0.7, 4)) * chance.uniform(0.8, 2.5)
    play = lag(chance.wander((length, 1, 2), 4 * fps), fps) * (chance.uniform(0, 3), 0.5)
    velocity = lag(own + play, fps * chance.uniform(0.25, 0.9))
    velocity -= lag(np.concatenate([0 * velocity[:1], velocity]), fps * chance.between(4, 12))[1:]  # back into position
    cast = Cast(velocity, _people(chance, count), chance.uniform(0.1, 0.5), chance.between(0.05, 0.3), 0, 24)
    cast.shape[:, :2] *= 1.2
    cast.is_closed = True
    cast.pose, cast.pan, cast.alike = chance.uniform(0.1, 0.28), chance.between(0.04, 0.3), 0.8
    return cast


def _stop_and_go(chance: Chance, length: int, count: int, fps: float) -> np.ndarray:
    goes = chance.spells(chance.happens(0.8, (length, count)) * chance.uniform(0.6, 1.2, (length, count)), 8 * fps)
    return lag(goes, 2.5 * fps)


def driving(chance: Chance, length: int, count: int, fps: float) -> Cast:
    """Seen from a car: traffic both ways, parked cars, and some that cross."""
    lane, top = chance.choice(np.arange(-4, 4), count), chance.between(3, 25)
    own = top * _stop_and_go(chance, length, 1, fps)
    speed = own + 0.2 * top * lag(chance.wander((length, count), 6 * fps), fps) * (own > 0.1 * top)
    speed = np.where(lane < chance.choice([0, -1, -9]), -top * _stop_and_go(chance, length, 8, fps)[:, lane], speed)
    speed *= ~((lane >= chance.choice([1, 2, 9])) | (lane <= chance.choice([-2, -3, -9])))
    crosses = chance.happens(chance.choice([0, 0.1, 0.6]), count)
    velocity = np.stack([0.03 * speed * lag(chance.wander((length, count), 3 * fps), fps), speed], axis=-1)
    velocity[:, crosses] = (chance.normal(0, 7, (count, 1)) * (1, 0))[crosses]
    cast = Cast(velocity, _vehicles(chance, count), 0.0, chance.between(0.04, 0.13), chance.between(0.005, 0.07), 26)
    cast.drive, cast.lanes, cast.personal_space = own * (0, 1), np.where(crosses, np.nan, 3.4 * lane), 0.7
    cast.pan, cast.is_rigid = chance.between(0.005, 0.25), True
    return cast


def traffic(chance: Chance, length: int, count: int, fps: float) -> Cast:
    """A fixed camera over lanes of vehicles, parked ones among them; or over a conveyor."""
    lanes, road = chance.choice([1, 2, 4, 6]), chance.choice([np.pi / 2, 0, chance.uniform(0, np.pi)])
    lane, is_conveyor = chance.choice(lanes, count), chance.happens(0.25)
    directions = chance.choice([-1, 1], lanes) * chance.happens(chance.choice([0.9, 0.5]), lanes)  # or parked
    speed = chance.between(2, 25) * (directions * _stop_and_go(chance, length, lanes, fps))[:, lane]
    if not is_conveyor:
        speed *= 1 + 0.1 * chance.wander((length, count), 10 * fps)
    shape = np.full((count, 3), 2.0) if is_conveyor else _vehicles(chance, count)
    cast = Cast(
        speed[..., None] * _along(road), shape, chance.uniform(0.12, 1.5), chance.between(0.025, 0.16), 0.01, 20
    )
    cast.lanes, cast.road = chance.uniform(1, 3.6) * (lane - lanes / 2 + 0.5), road
    cast.is_rigid, cast.personal_space, cast.alike = True, 0.6, 0.9 if is_conveyor else 0.1
    return cast


def anything(chance: Chance, length: int, count: int, fps: float) -> Cast:
    """Balls, animals and swarms: any shape, any speed, and turns as sharp as a bounce."""
    speed = min(chance.between(0.2, 70), 3 * fps) * np.exp(chance.normal(0, chance.uniform(0, 0.7), (count, 1)))
    legs = chance.spells(_along(chance.uniform(0, 2 * np.pi, (length, count))), fps * chance.between(0.5, 10))
    flock = chance.choice([0, 0, 2]) * lag(chance.wander((length, 1, 2), 3 * fps), fps)
    velocity = lag(speed * (legs + flock) / (1 + flock.any()), fps * chance.between(0.01, 1))
    shape = np.exp(
        chance.normal(0, chance.choice([0.3, 0.8]), 3) + chance.normal(0, chance.uniform(0, 0.4), (count, 1))
    )
    apparent = min(chance.between(0.02, 0.6), 1.2 / float(np.median(speed)))
    cast = Cast(velocity, shape, chance.uniform(0.6, 1.57), apparent, chance.between(0.005, 0.15), 20, alike=0.5)
    cast.crowd = 4 if np.median(speed) > fps / 2 else 20
    cast.pan = chance.between(0.01, 0.3) * chance.happens(0.3)
    return cast


KINDS: dict[Callable[[Chance, int, int, float], Cast], float] = {
    walkers: 0.34,
    players: 0.2,
    driving: 0.2,
    traffic: 0.16,
    anything: 0.1,
}
