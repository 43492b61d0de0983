"""Drawn scenes with known motion: walkers and vehicles before a textured world, under a still or moving camera."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from .. import boxes as geometry
from .photometric import degrade

SIZES = ((400, 300), (448, 252), (252, 448))  # width, height; about twice the size at which flow is estimated
_SUBPIXEL_BITS = 4
_NOISE_SIDE = 1024  # grain is cut from one sheet, which is faster than drawing it


@dataclass(frozen=True)
class Sprite:
    """Strokes of (x1, y1, x2, y2, thickness), in heights from the middle of the feet, drawn in order."""

    strokes: np.ndarray
    swing: np.ndarray  # how far each stroke's far end swings with the gait
    colours: np.ndarray
    aspect: float

    def draw(self, image: np.ndarray, foot: np.ndarray, height: float, phase: float) -> None:
        ends = self.strokes[:, :4] + np.outer(self.swing * np.sin(phase), (0, 0, 1, 0))
        ends = np.rint((ends * height + [*foot - 0.5] * 2) * 2**_SUBPIXEL_BITS).astype(int).tolist()
        widths = (self.strokes[:, 4] * height).tolist()
        for (x1, y1, x2, y2), width, colour in zip(ends, widths, self.colours.tolist(), strict=True):
            cv2.line(image, (x1, y1), (x2, y2), colour, max(1, round(width)), cv2.LINE_AA, _SUBPIXEL_BITS)

    def box(self, foot: np.ndarray, height: float) -> np.ndarray:
        return foot[[0, 1, 0, 1]] + height * np.array([-self.aspect / 2, -1, self.aspect / 2, 0])


def draw_pair(
    interval: int, rng: np.random.Generator, still: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Two frames ``interval`` apart and each object's box in both. ``still`` replaces the drawn background."""
    size = np.array(SIZES[rng.choice(3, p=[0.5, 0.42, 0.08])])
    seconds = interval / rng.choice([7, 10, 15, 25, 30])
    world = _background(size * 3 // 2, rng) if still is None else cv2.resize(still, tuple(size * 3 // 2))
    camera, advance = _camera(size, seconds, rng)
    views = [np.eye(3), camera]
    frames = [_film(world, view, size) for view in views]

    count = int(rng.integers(3, 12))
    feet, heights, horizon = _place(count, size, rng)
    heading = rng.uniform(0, 2 * np.pi, count)
    if advance:  # a camera that walks along a street meets people who do the same
        heading = np.where(rng.random(count) < 0.8, rng.choice([-1, 1], count) * np.pi / 2 + heading / 30, heading)
    distance = rng.uniform(0.4, 0.95, count) * (rng.random(count) > 0.2) * seconds  # in heights
    for follower in np.flatnonzero(rng.random(count - 1) < 0.2) + 1:  # people walk in groups
        feet[follower] = feet[follower - 1] + heights[follower - 1] * rng.normal(
            (float(rng.choice([-0.4, 0.4])), 0.0), (0.1, 0.03)
        )
        heading[follower], distance[follower], heights[follower] = (
            a[follower - 1] for a in (heading, distance, heights)
        )
    # Walking towards the camera, or the camera's own advance, scales a person about the vanishing point.
    growth = np.exp(((distance * np.sin(heading) + advance) * heights / size.max()).clip(-0.7, 0.7))
    vanishing = np.array([size[0] / 2, horizon])
    later_feet = vanishing + (feet - vanishing) * growth[:, None]
    later_feet[:, 0] += distance * np.cos(heading) * heights
    later_feet = (
        later_feet + cv2.perspectiveTransform(vanishing[None, None].clip(0, None), camera)[0] - vanishing.clip(0)
    )
    later_heights = heights * growth

    are_people = rng.random() < 0.88
    sprites = [_walker(h, d > 0, rng) if are_people else _vehicle(rng) for h, d in zip(heading, distance, strict=True)]
    phases = rng.uniform(0, 2 * np.pi, count)
    poles = [(rng.random(2) * size, size[1] * rng.uniform(0.2, 0.7), _pole(rng)) for _ in range(rng.integers(3))]
    states = [(feet, heights, phases), (later_feet, later_heights, phases + 7 * distance)]
    boxes = []
    for frame, view, (foot, height, phase) in zip(frames, views, states, strict=True):
        for index in np.argsort(foot[:, 1]):
            # The figure bobs with its gait, but its box doesn't, as in real labels.
            bob = height[index] * np.array([0.008 * np.sin(phase[index]), 0.014 * np.cos(2 * phase[index])])
            sprites[index].draw(frame, foot[index] + bob, height[index], phase[index])
        for base, tall, pole in poles:
            pole.draw(frame, cv2.perspectiveTransform(base[None, None], view)[0, 0], tall, 0)
        boxes.append(np.array([sprite.box(*place) for sprite, *place in zip(sprites, foot, height, strict=True)]))
    in_view = np.all([geometry.areas(geometry.clip(b, *size)) > 0.5 * geometry.areas(b) for b in boxes], axis=0)
    in_view &= geometry.hidden_shares(boxes[0], boxes[0]) < 0.7
    if not in_view.any():
        return draw_pair(interval, rng, still)
    first, second = (_photograph(frame, rng) for frame in frames)
    return first, second, boxes[0][in_view], boxes[1][in_view]


def _film(world: np.ndarray, view: np.ndarray, size: np.ndarray) -> np.ndarray:
    left, top = size // 4
    if np.array_equal(view, np.eye(3)):
        return world[top : top + size[1], left : left + size[0]].copy()
    crop = np.array([[1, 0, -left], [0, 1, -top], [0, 0, 1]], float)
    return cv2.warpPerspective(world, view @ crop, tuple(size), borderMode=cv2.BORDER_REFLECT)


def _place(count: int, size: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, float]:
    """Feet and heights, and the horizon's row, for a camera at eye level or above the crowd."""
    x = rng.uniform(0, size[0], count)
    if rng.random() < 0.5:
        horizon = size[1] * rng.uniform(0.35, 0.55)
        heights = size.min() * np.exp(rng.uniform(np.log(0.1), np.log(0.85), count))
        return np.column_stack([x, horizon + heights * rng.uniform(0.55, 0.9)]), heights, horizon
    horizon, y = -size[1] * rng.uniform(0.05, 0.8), size[1] * rng.uniform(0.2, 1.05, count)
    return np.column_stack([x, y]), (y - horizon) / (size[1] - horizon) * size.min() * rng.uniform(0.1, 0.35), horizon


def _camera(size: np.ndarray, seconds: float, rng: np.random.Generator) -> tuple[np.ndarray, float]:
    """The background's homography, and how far the camera advanced, in people's heights."""
    if rng.random() < 0.45:
        return np.eye(3), 0.0
    advance = rng.uniform(-0.3, 1.0) * seconds * (rng.random() < 0.6)
    pan = size.max() * (rng.normal(0, (0.1, 0.02)) * seconds * rng.random() + rng.normal(0, 0.004, 2))
    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) * size
    zoom = advance * rng.uniform(0.01, 0.08) * np.array([[1], [1], [2], [2]])  # the ground is nearer than the sky
    moved = corners + (corners - size / 2) * zoom + pan + rng.normal(0, 0.4, (4, 2))
    return cv2.getPerspectiveTransform(corners.astype(np.float32), moved.astype(np.float32)), advance


def _colours(count: int, rng: np.random.Generator) -> np.ndarray:
    return (255 * rng.random((count, 1)) ** 2 + rng.normal(0, 12, (count, 3))).clip(0, 255)


def _walker(heading: float, walks: bool, rng: np.random.Generator) -> Sprite:
    torso, stride = rng.uniform(0.16, 0.25), 0.17 * abs(np.cos(heading)) * walks + 0.01
    side = 0.02 + 0.1 * abs(np.sin(heading))
    body = [
        (-side / 3, -0.5, -side / 2, -0.04, 0.09),
        (side / 3, -0.5, side / 2, -0.04, 0.09),
        (0, -0.74, 0, -0.55, torso),
        (-side, -0.78, -side, -0.5, 0.06),
        (side, -0.78, side, -0.5, 0.06),
        (0, -0.93, 0, -0.9, 0.11),
    ]
    marks = rng.uniform((-0.07, -0.8, -0.07, -0.8, 0.01), (0.07, -0.4, 0.07, -0.4, 0.08), (rng.integers(5), 5))
    trousers, coat, head = _colours(3, rng)
    colours = np.vstack([trousers, trousers, coat, coat, coat, head, (coat + _colours(len(marks), rng)) / 2])
    swing = stride * np.array([1, -1, 0, -0.6, 0.6, 0] + [0] * len(marks))
    return Sprite(
        np.vstack([body, marks]), swing, colours + rng.normal(0, 5, (len(colours), 1)), rng.uniform(0.3, 0.46)
    )


def _vehicle(rng: np.random.Generator) -> Sprite:
    aspect = rng.uniform(0.8, 2.5)
    reach = max(aspect / 2 - 0.25, 0.05)
    body = [(-reach, -0.3, reach, -0.3, 0.55), (-reach / 2, -0.72, reach / 2, -0.72, 0.55)]
    marks = rng.uniform((-reach, -0.8, -reach, -0.8, 0.02), (reach, -0.1, reach, -0.1, 0.2), (rng.integers(2, 8), 5))
    return Sprite(np.vstack([body, marks]), np.zeros(len(marks) + 2), _colours(len(marks) + 2, rng), aspect)


def _pole(rng: np.random.Generator) -> Sprite:
    strokes = np.array([(0, 0, 0, -1, 0.02), (-0.05, -0.6, 0.05, -0.6, rng.uniform(0.01, 0.15))])
    return Sprite(strokes, np.zeros(2), _colours(2, rng), 0)


def _background(size: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Flat shapes of every size under grain: some regions are rich in texture, and some have none."""
    image = cv2.resize(rng.uniform(50, 210, (4, 4, 1)).repeat(3, axis=2).astype(np.uint8), tuple(size))
    count = rng.integers(10, 140)
    starts = rng.random((count, 2)) * size * (1, rng.uniform(0.5, 1))
    spans = np.exp(rng.uniform(0.5, 4.8, (count, 2))) * rng.choice([-1, 1], (count, 2))
    greys = (rng.normal(130, rng.uniform(15, 60), (count, 1)) + rng.normal(0, 8, (count, 3))).clip(0, 255)
    for number, ((x1, y1, x2, y2), colour) in enumerate(
        zip(np.hstack([starts, starts + spans]).astype(int).tolist(), greys.tolist(), strict=True)
    ):
        if number % 3:
            cv2.rectangle(image, (x1, y1), (x2, y2), colour, cv2.FILLED)
        else:
            cv2.line(image, (x1, y1), (x2, y2), colour, 1 + number % 4, cv2.LINE_AA)
    return _add_grain(image, rng.uniform(0, 9), int(rng.integers(3, 12)), rng)


def _add_grain(image: np.ndarray, strength: float, cell: int, rng: np.random.Generator) -> np.ndarray:
    height, width = image.shape[:2]
    top, left = rng.integers(_NOISE_SIDE // 2, size=2)
    grain = cv2.convertScaleAbs(_noise()[top : top + height // cell, left : left + width // cell], None, strength, 128)
    layer = cv2.cvtColor(cv2.resize(grain, (width, height)), cv2.COLOR_GRAY2BGR)
    return cv2.addWeighted(image, 1, layer, 1, -128)


@cache
def _noise() -> np.ndarray:
    return np.random.default_rng(0).standard_normal((_NOISE_SIDE, _NOISE_SIDE), np.float32)


def _photograph(frame: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    exposed = cv2.convertScaleAbs(frame, alpha=np.exp(rng.normal(0, 0.015)))
    return degrade(_add_grain(exposed, rng.uniform(0, 2.5), 2, rng), rng)
