"""A scene's truth: things on a ground plane, seen by a pinhole camera that may drive, pan, zoom and shake."""

from dataclasses import dataclass

import numpy as np

from ... import boxes as geometry
from .chance import Chance, lag
from .movers import KINDS, Cast, players

TARGET, CLUTTER, OCCLUDER = range(3)  # clutter looks a little like a target; an occluder only hides things
FRAME_RATES = (1.5, 2.5, 2.5, 5, 5, 7, 10, 10, 15, 25, 25, 30, 60)
POOL = 300  # objects drawn, of which some come into view
RELAY = 3  # of them take turns on a path that leaves the view and returns


@dataclass
class World:
    fps: float
    size: tuple[int, int]
    boxes: np.ndarray  # (T, N, 4), whole, even where hidden or out of the frame
    depth: np.ndarray  # (T, N); infinite where the object isn't there
    roles: np.ndarray  # (N,)
    camera: np.ndarray  # (T, 2, 3): the background's motion into each frame
    alike: bool
    is_rigid: bool
    is_closed: bool


@dataclass
class _Camera:
    position: np.ndarray  # (T, 2)
    height: float
    pitch: float
    focal: np.ndarray  # (T,), in pixels
    turn: np.ndarray  # (T, 2): pan and tilt, in radians
    size: np.ndarray


def make_world(chance: Chance) -> World:
    fps = float(chance.choice(FRAME_RATES))
    kind = list(KINDS)[chance.choice(len(KINDS), p=list(KINDS.values()))]
    longest = chance.uniform(90, 280) * (1.6 if kind is players else 1)  # they need time to leave and return
    length = int(np.clip(fps * chance.uniform(6, 40), 40, longest))
    cast = kind(chance, length, POOL, fps)
    size = np.array([1280, chance.choice([400, 720, 720, 960])])
    focal = size[0] * (chance.between(0.55, 1.2) if cast.drive is not None else chance.between(0.7, 3))
    distance = focal * cast.shape[:, 2].mean() / (cast.apparent * size[1])
    camera = _film(chance, cast, fps, focal, distance, size)

    clutter = chance.choice([0, chance.uniform(0, 0.2), chance.uniform(0.2, 0.6), 1], p=[0.21, 0.34, 0.3, 0.15])
    roles = np.where(chance.happens(clutter, POOL), CLUTTER, OCCLUDER * chance.happens(chance.choice([0, 0.08]), POOL))
    is_still = (roles == OCCLUDER) | ((roles == CLUTTER) & chance.happens(chance.uniform(0.4, 1), POOL))
    cast.velocity[:, is_still] = 0
    cast.shape[roles != TARGET] *= np.exp(chance.normal(0, 0.3, (POOL, 3)))[roles != TARGET]
    cast.shape[roles == CLUTTER] *= chance.between(0.35, 1.1)
    # Few are in view, so little is known of the stream when one of them returns.
    is_quiet = chance.happens(0.4) and not cast.is_closed
    paths, exists = _place(chance, cast, camera, fps, distance, is_quiet)
    boxes, depth = _project(chance, cast, camera, paths, fps, is_still)

    doors = chance.happens(chance.choice([0.03, 0.15, 0.4]), (2, POOL)) * chance.uniform(0, length, (2, POOL))
    frames = np.arange(length)[:, None]
    doors *= not cast.is_closed
    depth[~exists | (frames < doors[0]) | (frames >= length - doors[1])] = np.inf
    in_view = np.isfinite(depth) & (geometry.inside_shares(boxes, tuple(size)) > 0)
    crowd = chance.uniform(0.5, 2.5) if is_quiet else chance.uniform(0.12, 1) * cast.crowd
    kept = _select(cast, paths, in_view, roles, crowd)
    world = World(
        fps,
        (int(size[0]), int(size[1])),
        boxes[:, kept],
        np.where(in_view, depth, np.inf)[:, kept],
        roles[kept],
        _background_motion(camera, distance * chance.between(1, 4)),
        chance.happens(cast.alike),
        cast.is_rigid,
        cast.is_closed,
    )
    if chance.happens(0.15):  # so that the network leans on no direction
        world.size, world.boxes = world.size[::-1], world.boxes[..., [1, 0, 3, 2]]
        world.camera = world.camera[:, ::-1][..., [1, 0, 2]]
    return world


def _film(chance: Chance, cast: Cast, fps: float, focal: float, distance: float, size: np.ndarray) -> _Camera:
    length, view = len(cast.velocity), size[0] / focal
    rate = cast.pan * view * lag(chance.wander((length, 2), fps * chance.between(1, 5)), 0.5 * fps) * (1, 0.15)
    turn = lag(rate, 8 * fps) * 8 - rate[0] * 8 * np.exp(-np.arange(length) / (8 * fps))[:, None]  # it drifts back
    if cast.pan or chance.happens(0.15):
        shake = chance.between(0.0003, 0.004) if chance.happens(0.8) else chance.between(0.004, 0.02)
        turn += shake * view * chance.wander((length, 2), max(fps * chance.between(0.03, 0.5), 0.5))
    if chance.happens(0.08):
        swings = chance.happens(0.3 / fps, (length, 1)) * chance.normal(0, (0.12, 0.03), (length, 2))
        turn += view * lag(swings.cumsum(axis=0), 0.15 * fps)
    zoom = chance.happens(0.3 if cast.pan else 0.03) * 0.25 * lag(chance.wander((length,), 8 * fps), 2 * fps)
    position = np.zeros((length, 2)) if cast.drive is None else cast.drive.cumsum(axis=0) / fps
    height = max(distance * np.sin(cast.elevation), cast.shape[:, 2].mean() * chance.uniform(0.5, 1.2))
    return _Camera(position, height, cast.elevation, focal * np.exp(zoom * (cast.drive is None)), turn, size)


def _place(
    chance: Chance, cast: Cast, camera: _Camera, fps: float, distance: float, is_quiet: bool
) -> tuple[np.ndarray, np.ndarray]:
    """(T, N, 2) paths, each of which passes before the camera at a moment of its own, and when each object exists."""
    length = len(cast.velocity)
    moment, reach = chance.choice(length, POOL), distance * camera.size / camera.focal[0] / 2
    away = chance.uniform(-1, 1, POOL)
    away *= np.minimum(reach[1] / max(np.sin(camera.pitch), 0.01), np.where(away < 0, 0.8, 1.5) * distance)
    spread = (distance + away * np.cos(camera.pitch)) / distance
    across = (chance.uniform(-1.1, 1.1, POOL) * reach[0] + distance * camera.turn[moment, 0]) * spread
    spots = np.column_stack([across, away])
    if cast.lanes is not None:
        normal = np.array([np.cos(cast.road), -np.sin(cast.road)])
        spots += np.nan_to_num(cast.lanes + chance.normal(0, 0.25, POOL) - spots @ normal)[:, None] * normal
    if not cast.is_rigid:  # companions
        follows = np.flatnonzero(chance.happens(chance.uniform(0, 0.4), POOL) & cast.velocity.any(axis=(0, 2)))[1:]
        share = chance.uniform(0.6, 1)
        cast.velocity[:, follows] += share * (cast.velocity[:, follows - 1] - cast.velocity[:, follows])
        spots[follows] = spots[follows - 1] + chance.normal(0, 1.3, (len(follows), 2)) * cast.shape[follows, :1]
        moment[follows] = moment[follows - 1]

    # Some go out of view, wait and come back. Often it is another that comes back in their place.
    exists, leaving = np.ones((length, POOL), bool), 0.9 if is_quiet else chance.choice([0, 0.3, 0.7])
    leaving *= cast.drive is None and not cast.is_closed
    for first in np.flatnonzero(chance.happens(leaving, POOL // RELAY)) * RELAY:
        relay, velocity = slice(first, first + RELAY), cast.velocity[:, first]
        wait, stay = chance.between(0.1, 6), chance.between(1, 4) if is_quiet else length / fps
        if is_quiet:  # again and again, as through a gate
            velocity = np.tile([chance.choice([-1, 1]), chance.normal(0, 0.1)], (length, 1)) * abs(velocity).max()
        visit, since = np.divmod((np.arange(length) - moment[first]) / fps, wait + 2 * stay)
        inwards = np.interp(since, [wait, wait + stay, wait + 2 * stay], [0, stay, 0])
        goes = lag(-fps * np.diff(inwards, prepend=inwards[0]), fps * chance.between(0.02, 0.4))
        side = np.sign(velocity[moment[first], 0])
        edge = (side * reach[0] + distance * camera.turn[moment[first], 0]) * spread[first]
        spots[relay] = edge + side * cast.shape[first, 0] * chance.between(0.1, 1.5), away[first]
        spots[relay, 1] += chance.normal(0, chance.uniform(0, 0.7), RELAY)
        cast.velocity[:, relay], moment[relay] = (velocity * goes[:, None])[:, None], moment[first]
        is_another = chance.happens(0.35 if wait > 1 else 0.8, length)  # turning round takes time
        turn = (is_another & (np.diff(visit, prepend=visit[0]) > 0)).cumsum()
        exists[:, relay] = (turn[:, None] % RELAY == np.arange(RELAY)) & (since > wait)[:, None]
    paths = cast.velocity.cumsum(axis=0) / fps
    ahead = camera.position[moment] + (0, distance * np.cos(camera.pitch))
    return paths - paths[moment, np.arange(POOL)] + spots + ahead, exists


def _project(
    chance: Chance, cast: Cast, camera: _Camera, paths: np.ndarray, fps: float, is_still: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    (x, z), (long, wide, tall) = np.moveaxis(paths - camera.position[:, None], -1, 0), cast.shape.T
    below, sine, cosine = camera.height - tall / 2, np.sin(camera.pitch), np.cos(camera.pitch)
    depth = z * cosine + below * sine
    is_ahead, depth = depth > 0.7 * long, np.maximum(depth, 0.7 * long)
    angles = np.arctan(np.stack([x, below * cosine - z * sine], axis=-1) / depth[..., None]) - camera.turn[:, None]
    centres = camera.size / 2 + camera.focal[:, None, None] * np.tan(angles.clip(-1.4, 1.4))

    forward = lag(cast.velocity + 1e-3 * np.array([np.sin(cast.road), np.cos(cast.road)]), 0.3 * fps)
    heading = np.arctan2(forward[..., 0], forward[..., 1]) - np.arctan(x / depth) * cosine
    side_on, end_on, elevation = abs(np.sin(heading)), abs(np.cos(heading)), np.arctan2(abs(below), abs(z))
    extent = [long * side_on + wide * end_on, long * end_on + wide * side_on]
    if not cast.is_rigid:  # a person is about as wide from every side
        extent = [wide + 0 * x, wide + 0 * x]
    sizes = np.stack([extent[0], tall * np.cos(elevation) + extent[1] * np.sin(elevation)], axis=-1)
    sizes *= (camera.focal[:, None] / depth)[..., None]

    # Limbs swing, so a box's edges move on their own.
    stride = np.sin(np.arange(len(x))[:, None] / fps * chance.uniform(9, 16, POOL) + chance.uniform(0, 7, POOL))
    pose = lag(chance.wander((*x.shape, 4), fps * chance.between(0.1, 1)), fps * chance.between(0.01, 0.08))
    pose[..., 2] += (not cast.is_rigid) * chance.uniform(0, 1) * stride * side_on
    pose *= (
        cast.pose
        * np.array([0.3, 0.3 if cast.is_rigid else 0.06, 1, 1 if cast.is_rigid else chance.uniform(0.1, 0.35)])
        * np.where(is_still, 0.1, 1)[:, None]
    )
    boxes = geometry.from_centres(centres + pose[..., :2] * sizes, sizes * np.exp(pose[..., 2:]))
    return boxes, np.where(is_ahead & (sizes.min(axis=-1) > 4), depth, np.inf)


def _select(cast: Cast, paths: np.ndarray, in_view: np.ndarray, roles: np.ndarray, crowd: float) -> list[int]:
    """Objects that don't walk through each other, until ``crowd`` of them are in view on average."""
    kept: list[int] = []
    for each in np.flatnonzero(in_view.any(axis=0)).tolist():
        gaps = np.linalg.norm(paths[:, kept] - paths[:, [each]], axis=-1)[in_view[:, kept] & in_view[:, [each]]]
        if gaps.min(initial=np.inf) >= cast.personal_space * cast.shape[each, :2].mean():
            kept.append(each)
            crowd -= in_view[:, each].mean() * (1 if roles[each] == TARGET else 0.4)
        if crowd <= 0 or len(kept) == 80:
            break
    return kept


def _background_motion(camera: _Camera, distance: float) -> np.ndarray:
    moved, turned = (np.diff(each, axis=0, prepend=each[:1]) for each in (camera.position, camera.turn))
    zoom = camera.focal / np.append(camera.focal[0], camera.focal[:-1]) * (1 + (moved[:, 1] / distance).clip(0, 0.3))
    shift = -camera.focal[:, None] * (turned + moved * (1, 0) / distance) + (1 - zoom[:, None]) * camera.size / 2
    return np.concatenate([zoom[:, None, None] * np.eye(2), shift[..., None]], axis=-1)
