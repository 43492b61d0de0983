"""What the flow, the camera estimate, the refiner and the appearance would say of a world, each with random faults."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from ... import boxes as geometry
from ...boxes import from_state, to_state, units
from ...runtime.mover import MEDIAN_SPREAD
from .chance import Chance
from .detector import Truth, jitter
from .world import TARGET, World

DIMENSIONS = 64  # of an appearance embedding
VARIATIONS = 28  # the directions in which pose and light change it


class Senses:
    """A ``Mover``, a ``Refiner`` and a ``Describer`` for whichever ``frame`` is set."""

    def __init__(self, world: World, truth: Truth, chance: Chance) -> None:
        self.frame, self.class_names = 0, ["1", "2", "3"]
        self._world, self._truth, self._chance = world, truth, chance
        self._solid = (truth.inside > 0) * truth.visible
        self._draw_flow()
        self._draw_refiner()
        self._draw_appearance()

    def _draw_flow(self) -> None:
        world, chance, shape = self._world, self._chance, self._world.depth.shape
        pixel = world.size[0] / chance.between(150, 450)  # of the small frame on which flow is estimated
        self._camera = world.camera.copy()
        self._camera[..., 2] += chance.normal(0, pixel * chance.between(0.01, 0.2), (shape[0], 2))
        self._camera[..., 2] *= 1 + chance.normal(0, chance.between(0.01, 0.2), (shape[0], 1))
        is_fast = abs(world.camera[..., 2]).max(axis=1) > world.size[0] * chance.uniform(0.08, 0.3)
        self._camera[is_fast | chance.happens(chance.choice([0, 0, 0.03]), shape[0])] = np.eye(2, 3)

        states = to_state(world.boxes.reshape(-1, 4)).reshape(*shape, 4)
        self._steps = np.diff(states, axis=0, prepend=states[:1])
        centres = np.roll(states[..., :2], 1, axis=0)
        still = centres @ world.camera[..., :2].transpose(0, 2, 1) + world.camera[:, None, :, 2] - centres
        narrowest = geometry.sizes(world.boxes).min(axis=-1)
        pace = np.linalg.norm(self._steps[..., :2] - still, axis=-1) / narrowest
        # Flow holds an object that is large and slow enough. Any other seems to stay with the background.
        grip = 2.5 * np.log(narrowest / pixel / chance.between(0.8, 4)) - chance.between(0.7, 4) * pace
        grip += chance.normal(size=shape[1]) + chance.wander(shape, world.fps) + 0.5 * chance.normal(size=shape)
        self._grip, self._pixel = expit(grip), pixel
        self._least_spread, self._spread_scale = chance.between(0.002, 0.04), chance.between(0.5, 2.5)
        self._kind = chance.choice(["head", "points", "median"], p=[0.22, 0.72, 0.06])

    def camera(self, targets: np.ndarray) -> np.ndarray:
        return self._camera[self.frame]

    def move(self, boxes: np.ndarray, ages: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        t, state, camera = self.frame, to_state(boxes), self._world.camera[self.frame]
        overlaps = geometry.pairwise_iou(boxes, self._world.boxes[t - 1]) * self._solid[t - 1]
        owner = overlaps.argmax(axis=1)
        grip = (self._grip[t, owner] * (overlaps.max(axis=1) * 2.2 - 0.2).clip(0, 1))[:, None]
        still = np.zeros_like(state)
        still[:, :2] = state[:, :2] @ camera[:, :2].T + camera[:, 2] - state[:, :2]
        own = (self._steps[t, owner] - still) / units(state)
        noise = 0.12 * np.minimum(abs(own), 1) + 0.06 * self._pixel / units(state) * (1, 1, 0, 0) + 0.003
        noise += self._dazzle[t] * self._chance.between(0.03, 1, (len(boxes), 1))
        step = grip * own.clip(-2, 2) * (1, 1, 0.3, 0.3) + noise * self._chance.rng.standard_t(4, state.shape)
        spreads = np.tile(MEDIAN_SPREAD, (len(boxes), 1))
        if self._kind != "median":  # it knows, roughly, how sure it is
            told = 4 if self._kind == "head" else 2
            doubt = noise + (1 - grip) * 0.4 * abs(own) + self._least_spread
            spreads[:, :told] = (doubt * self._spread_scale * self._chance.between(0.4, 2.5, state.shape))[:, :told]
        step[:, 2:] *= self._kind == "head"
        return from_state(state + still + step * units(state)), spreads

    def _draw_refiner(self) -> None:
        world, truth, chance = self._world, self._truth, self._chance
        shape, knows = truth.visible.shape, chance.happens(0.72)
        sizes = geometry.sizes(truth.boxes) * chance.between(330, 520) / min(world.size)  # in the backbone's pixels
        tiny = expit(4 * np.log(chance.between(10, 24) / np.sqrt(sizes.prod(axis=-1))))
        usual = chance.uniform(0.5, 6.5) if knows else chance.uniform(-4, 0.5)
        doubt = chance.choice([chance.uniform(0, 1.5), chance.uniform(1.5, 7)]) * knows  # clutter may fool it too
        opinion = usual - doubt * (world.roles != TARGET)
        opinion = opinion - 7 * chance.happens(chance.choice([0, 0, 0.1]), shape[1])  # targets of another kind
        opinion = opinion + chance.normal(size=shape[1]) + chance.wander(shape, world.fps * 0.5)
        self._opinions = opinion - 4 * tiny - chance.uniform(3, 7) * (1 - truth.visible) ** 2 - 3 * (1 - truth.inside)
        errors = 0.75 * chance.wander(truth.boxes.shape, world.fps * 0.4) + 0.6 * chance.normal(size=truth.boxes.shape)
        tall = np.log(geometry.sizes(truth.boxes)[truth.inside > 0]).mean(axis=0) @ (-1, 1)
        noise = (
            chance.between(0.015, 0.045)
            * (1 if knows else 2.5)
            * np.array([1, 1, 2, 2])
            * np.exp(0.4 * tall * np.array([1, -1, 1, -1]))
        )
        noise = np.hypot(noise, chance.between(0.4, 1.2) * np.tile(1 / sizes, 2) * (1, 1, 2, 2)).clip(0, 0.25)
        trouble = 0.8 + 0.7 * tiny + 2 * (1 - truth.visible)
        self._refined = jitter(truth.boxes, (errors + chance.normal(0, 0.5, 4)) * noise * trouble[..., None])
        self._gullibility, self._ripples = chance.uniform(-7, -2), chance.normal(size=(4, 3)) / [[40], [40], [1], [1]]
        self._pull, self._content = chance.uniform(0.7, 1), chance.uniform(0.75, 1)

    def refine(self, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        t, chance = self.frame, self._chance
        overlaps = geometry.pairwise_iou(boxes, self._truth.boxes[t]) * (self._truth.inside[t] > 0)
        owner = (overlaps * (0.4 + self._solid[t])).argmax(axis=1)  # it slides onto whoever is in front
        overlap = overlaps[np.arange(len(boxes)), owner]
        opinion = self._opinions[t, owner] - 12 * np.maximum(0.72 - overlap, 0)
        # It can't reach an object that is far off, and it leaves alone a box that it is content with.
        reach, target = (expit(12 * (overlap - 0.3)) * expit(opinion + 2))[:, None], self._refined[t, owner]
        pull = self._pull * reach * expit(25 * (self._content - geometry.iou(boxes, target)))[:, None]
        refined = jitter(boxes + pull * (target - boxes), chance.normal(0, 0.07, boxes.shape) * (1 - reach))
        # Some patches of the background fool it, for as long as a box stays on them.
        opinion = np.maximum(opinion, self._gullibility + 1.5 * np.sin(to_state(boxes) @ self._ripples).sum(axis=1))
        return refined, expit(opinion + 0.7 * chance.normal(size=len(boxes))), np.zeros(len(boxes), np.int64)

    def _draw_appearance(self) -> None:
        world, chance, (length, count) = self._world, self._chance, self._world.depth.shape
        spectrum = np.arange(1, DIMENSIONS + 1) ** -chance.uniform(0.4, 0.7)
        spectrum /= np.linalg.norm(spectrum)

        def directions(*shape: int) -> np.ndarray:
            return chance.normal(size=(*shape, DIMENSIONS)) * spectrum

        # Each part's length is relative to what all objects have in common. Rigid things in steady light change little.
        steadiness = chance.between(0.03, 1) if chance.happens(0.35) else 1
        level = steadiness * chance.between(0.5, 0.9)
        variety = chance.between(0.7, 1.2) if chance.happens(0.9) else chance.between(0.35, 0.7)
        own = 1.15 * variety * directions(count)
        # Next in the cast is often a companion, or one who comes in where this one left. Some look much the same.
        likeness = chance.uniform(0, 0.85, (count, 1)) * chance.happens(0.6, (count, 1))
        own = np.sqrt(1 - likeness**2) * own + likeness * np.roll(own, 1, axis=0)
        if world.alike:
            kits = chance.choice([1, 2, 2, 3])
            own = own[chance.choice(kits, count) % count] + directions(count) * chance.between(0.1, 0.6) * steadiness
            own = np.where(chance.happens(0.15, (count, 1)) | (world.roles != TARGET)[:, None], directions(count), own)
        own += 0.4 * variety * directions(3)[chance.choice(3, count)]  # dark coats are alike, and so are white cars
        pose = chance.wander((length, count, VARIATIONS), world.fps * chance.between(0.1, 0.8))
        light = chance.wander((length, count, VARIATIONS), world.fps * chance.between(2, 15))
        strengths = np.arange(1, VARIATIONS + 1) ** -chance.uniform(0.1, 0.6)
        variations = level * directions(VARIATIONS) * strengths[:, None] / np.linalg.norm(strengths)
        changes = (chance.uniform(0.5, 1) * pose + chance.uniform(0.5, 1.3) * light) @ variations
        self._looks = own + changes * np.exp(chance.normal(0, 0.2, (count, 1)))
        self._looks += (
            (1 - self._truth.inside[..., None]) * directions(count) * chance.uniform(0.2, 0.9) * steadiness**0.5
        )
        self._noise = level * chance.between(0.45, 0.9) * np.exp(chance.normal(0, 0.12, count))
        self._opacity = 1 - steadiness * chance.uniform(0.05, 0.4)  # the share of a box that is the object
        self._background = chance.between(0.4, 1.2) * directions(4)
        self._draw_light(directions)

    def _draw_light(self, directions: Callable[..., np.ndarray]) -> None:
        """A change of light changes how everything looks. The whole picture shows it, but drifts without it too."""
        world, chance, (length, count) = self._world, self._chance, self._world.depth.shape
        self._tint = np.ones((length, 1, DIMENSIONS)) / DIMENSIONS**0.5
        is_still = not world.camera[..., 2].any()
        drift = chance.between(0.003, 0.04) if is_still else chance.between(0.02, 0.15)
        self.light = drift * (chance.wander((length, 4), 4 * world.fps) + 0.2 * chance.normal(size=(length, 4)))
        self.light_changes = chance.choice(length, chance.choice([0, 1, 3], p=[0.45, 0.2, 0.35]))
        self._dazzle = np.zeros(length)  # of the flow, which may take the change for motion
        for change in self.light_changes:
            self._dazzle[change : change + 3] = chance.happens(0.3, length)[change : change + 3]
            strength, is_infrared = chance.between(0.3, 2), chance.happens(0.5)
            self._tint[change:] += directions() * strength
            self._tint[change:] /= np.linalg.norm(self._tint[change])
            if is_infrared:
                self._looks[change:] *= chance.uniform(0, 1)
                self._looks[change:] += directions(count) * chance.between(0.2, 1)
            self.light[change:] += chance.between(0.1, 0.6) * (strength + is_infrared) * chance.normal(size=4)

    def describe(self, boxes: np.ndarray, rows: np.ndarray) -> np.ndarray:
        t, chance = self.frame, self._chance
        middles = geometry.from_centres(geometry.centres(boxes), 0.75 * geometry.sizes(boxes))
        shares = geometry.intersection(middles[:, None], self._world.boxes[t]) / geometry.areas(middles)[:, None]
        order = self._world.depth[t].argsort()
        shares = (shares * np.isfinite(self._world.depth[t]))[:, order]
        behind = np.cumprod(1 - self._opacity * shares, axis=1)
        shown = -np.diff(behind, axis=1, prepend=1)
        place = geometry.centres(boxes) / self._world.size * 6
        looks = shown @ self._looks[t, order] + behind[:, -1:] * (
            np.sin(np.hstack([place, place + 2])) @ self._background
        )
        noise = self._noise[order][shown.argmax(axis=1), None] * np.exp(chance.normal(0, 0.12, (len(boxes), 1)))
        looks += self._tint[t] + noise * chance.normal(0, DIMENSIONS**-0.5, looks.shape)
        return (looks / np.linalg.norm(looks, axis=1, keepdims=True)).astype(np.float32)
