"""A world's labels, and a detector with faults of its own: noise, misses, merged boxes, duplicates and clutter."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ... import boxes as geometry
from ...structures import Detections
from .chance import Chance, lag
from .world import OCCLUDER, TARGET, World


@dataclass
class Truth:
    """Each array is (T, N, ...)."""

    boxes: np.ndarray  # as an annotator would draw them
    in_view: np.ndarray  # enough so for an annotator
    is_target: np.ndarray  # (N,)
    visible: np.ndarray  # the share that nothing hides
    inside: np.ndarray  # the share within the frame
    front: np.ndarray  # the object that hides most of it

    @property
    def labelled(self) -> np.ndarray:
        return self.in_view & self.is_target


def label(world: World, chance: Chance) -> Truth:
    boxes, depth, present = world.boxes.astype(np.float32), world.depth, np.isfinite(world.depth)
    covered = geometry.intersection(boxes[:, :, None], boxes[:, None]) / geometry.areas(boxes)[..., None]
    covered *= depth[:, None] < depth[..., None]
    visible, inside = (1 - covered).prod(axis=-1), geometry.inside_shares(world.boxes, world.size) * present
    drawn = world.boxes if chance.happens(0.25) else geometry.clip(world.boxes, *world.size)
    least_visible = chance.choice([0, 0.1, 0.15, 0.3] if world.is_rigid else [0, 0.05, 0.1, 0.2])  # conventions differ
    in_view = (inside > chance.uniform(0.1, 0.45)) & (visible >= least_visible)
    drawn = np.where((geometry.sizes(drawn) > 1).all(axis=-1, keepdims=True), drawn, world.boxes)
    return Truth(drawn, in_view, world.roles == TARGET, visible, inside, covered.argmax(axis=-1))


def detect(world: World, truth: Truth, chance: Chance) -> list[tuple[Detections, np.ndarray]]:
    """Each frame's detections, and whose they are: object n's own is n, and numbers from N on are false boxes."""
    length, count = truth.labelled.shape
    if chance.happens(0.14):  # an exact detector
        boxes, found = truth.boxes, truth.labelled
        scores = np.full(found.shape, chance.choice([1, chance.uniform(0.5, 1)]))
        if chance.happens(0.6):
            scores = chance.uniform(0.25, 0.95, count) + chance.uniform(-0.03, 0.03, found.shape)
            boxes = jitter(boxes, chance.normal(0, chance.between(0.001, 0.02), boxes.shape))
    else:
        unrest = _unrest(world, chance)
        confidence = _confidence(world, truth, unrest, chance)
        boxes = _drawn_boxes(world, truth, confidence, unrest, chance)
        extra_boxes, extra_confidence = _duplicates(world, boxes, truth, confidence, unrest, chance)
        boxes, confidence = np.hstack([boxes, extra_boxes]), np.hstack([confidence, extra_confidence])
        scores, found, chances = _scores(confidence, chance)
        _relabel(world, truth, chances[:, :count], found[:, :count], chance)
        if (truth.boxes[truth.labelled] >= 0).all():
            boxes = geometry.clip(boxes, *world.size)
        found &= (geometry.sizes(geometry.clip(boxes, *world.size)) > 2).all(axis=-1)
        found &= ~chance.happens(chance.choice([0, 0, 0, 0.02]), (length, 1))  # whole frames go missing
    kinds = chance.choice([1, 1, 3])
    classes = chance.choice(kinds, boxes.shape[1])
    mistaken = chance.happens(chance.between(0.005, 0.2), found.shape)
    classes = 1 + np.where(mistaken, chance.choice(kinds, found.shape), classes)
    return [
        (Detections(boxes[t, rows], scores[t, rows], classes[t, rows]), rows)
        for t, rows in enumerate(map(np.flatnonzero, found))
    ]


def jitter(boxes: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """``errors`` are of the centre, in box sizes, and of the log size."""
    sizes = geometry.sizes(boxes)
    return geometry.from_centres(geometry.centres(boxes) + errors[..., :2] * sizes, sizes * np.exp(errors[..., 2:]))


def _unrest(world: World, chance: Chance) -> np.ndarray:
    """(T, N), up to 1. The same pixels give the same box and score, so a detector is steady on what stands still."""
    states = geometry.to_state(world.boxes)
    paths = lag(states, world.fps / 2)
    speeds = np.linalg.norm(np.gradient(paths, axis=0) / geometry.units(states), axis=-1) * world.fps
    return np.minimum(chance.between(0.04, 0.6) + speeds / chance.between(0.2, 0.8), 1)


def _confidence(world: World, truth: Truth, unrest: np.ndarray, chance: Chance) -> np.ndarray:
    """How much each thing looks like a target: 0 is a toss-up, and 3 or so is plain."""
    shape, fps = truth.visible.shape, world.fps
    side = np.log(geometry.areas(truth.boxes)) / 2
    smallest = np.quantile(side[truth.inside > 0], 0.5) - chance.uniform(0.3, 2.5)
    confidence = chance.uniform(1.8, 4.5) - 3 * np.logaddexp(0, 3 * (smallest - side)) / 3
    confidence = np.where(world.roles == TARGET, confidence, chance.uniform(-2.8, -1.2))
    confidence += chance.uniform(0.3, 0.9) * chance.normal(size=shape[1])
    confidence -= chance.uniform(3, 10) * (1 - truth.visible) ** chance.uniform(1.3, 3)
    confidence -= chance.uniform(0, 5) * (1 - truth.inside) ** 2
    flicker = np.where(world.roles == TARGET, chance.between(0.1, 0.9), chance.between(0.15, 1))
    flicker = flicker * np.sqrt(unrest)
    confidence += flicker * (chance.wander(shape, fps * chance.between(0.3, 3)) + 0.6 * chance.normal(size=shape))
    in_front = np.take_along_axis(truth.boxes, truth.front[..., None], axis=1)
    suppressed = (geometry.iou(truth.boxes, in_front) > chance.uniform(0.35, 0.8)) & (truth.visible < 1)
    missed = chance.happens(chance.choice([0, 0.005, 0.03, 0.1]) * unrest, shape) | (truth.visible < 0.05)
    missed |= chance.wander(shape, 2 * fps) > chance.choice([9, 9, 9, 1.5])  # blind spells
    return np.where(suppressed | missed | (truth.inside < 0.15) | (world.roles == OCCLUDER), -np.inf, confidence)


def _drawn_boxes(world: World, truth: Truth, confidence: np.ndarray, unrest: np.ndarray, chance: Chance) -> np.ndarray:
    shape, level = truth.boxes.shape, chance.between(0.01, 0.11)
    tall = np.log(geometry.sizes(truth.boxes)[truth.inside > 0]).mean(axis=0) @ (-1, 1)
    narrow_side = np.exp(np.array([1, -1, 1, -1]) * tall * chance.uniform(0.2, 0.55))  # it errs more, in its own size
    noise = level * np.array([1, 1, 2, 2]) * narrow_side * np.exp(chance.normal(0, 0.2, 4))
    slow, white = chance.wander(shape, world.fps * chance.between(0.1, 1.5)), chance.rng.standard_t(4, shape) / 1.2
    steadiness = chance.uniform(0.3, 0.85)
    errors = (steadiness * slow + np.sqrt(1 - steadiness**2) * white) * unrest[..., None]
    errors += (1 - unrest[..., None]) * chance.normal(size=shape[1:]) + chance.uniform(0, 0.7) * chance.normal(size=4)
    trouble = 0.7 + chance.uniform(0.5, 2) * expit(1 - confidence) + chance.uniform(0, 1.5) * (1 - truth.visible)
    looseness = chance.happens(0.25) * (chance.normal(0.08, 0.12) + chance.normal(0, 0.07, 4)) * (0, 0, 1, 1)
    boxes = jitter(truth.boxes, (errors * noise * trouble[..., None] + looseness).clip(-0.8, 0.8))

    # One box may span two objects, or frame only the part of one that shows.
    frames, objects = np.nonzero((truth.visible < 0.9) & (truth.inside > 0))
    front = truth.front[frames, objects]
    back, ahead, often = boxes[frames, objects], boxes[frames, front], chance.uniform(-2.5, 0)
    spell = chance.wander(shape[:2], world.fps * 0.3)[frames, objects] + often
    union = np.hstack([np.minimum(back, ahead)[:, :2], np.maximum(back, ahead)[:, 2:]])
    merges = (spell > 0) & (geometry.iou(back, ahead) > 0.15) & (world.roles[front] == TARGET)
    boxes[frames[merges], front[merges]] += (chance.uniform(0.3, 1, (len(back), 1)) * (union - ahead))[merges]
    confidence[frames[merges], objects[merges]] -= 4
    peeks = np.sign(geometry.centres(back) - geometry.centres(ahead))
    axis = np.eye(2)[(abs(geometry.centres(back) - geometry.centres(ahead)) / geometry.sizes(back)).argmax(axis=1)]
    lost = chance.choice([0, 0.3, 0.7]) * (1 - truth.visible[frames, objects, None]) * axis
    boxes[frames, objects] = jitter(boxes[frames, objects], np.hstack([peeks * lost / 2, np.log1p(-lost)]))
    return boxes


def _duplicates(
    world: World, boxes: np.ndarray, truth: Truth, confidence: np.ndarray, unrest: np.ndarray, chance: Chance
) -> tuple[np.ndarray, np.ndarray]:
    """Second boxes on or beside the objects, and boxes that flash up on nothing."""
    shape, fps = confidence.shape, world.fps
    offsets = chance.spells(chance.normal(size=(*shape, 4)), fps * chance.between(0.1, 10))
    offsets *= chance.between(0.05, 0.35) * np.array([1, 0.6, 1.2, 1.2])
    is_twin = chance.happens(0.15)  # NMS within each class leaves a car that is also a lorry
    offsets *= 0.05 if is_twin else 1
    if not is_twin and chance.happens(0.55):  # a part, such as a person from the knees up, or the back of a car
        cuts = chance.uniform(0.15, 0.55, (shape[1], 2)) * chance.choice([(0, 1), (0, 1), (1, 0), (1, 1)])
        offsets = 0.3 * offsets + np.hstack([chance.choice([-1, -1, 1], cuts.shape) * cuts / 2, np.log1p(-cuts)])
    echoes = jitter(boxes, offsets + chance.normal(0, 0.008 if is_twin else 0.03, (*shape, 4)) * unrest[..., None])
    echo = chance.uniform(0.5, 1.4) * chance.wander(shape, fps * chance.between(0.05, 3)) + 1.5 * (1 - truth.visible)
    echo += (3 if is_twin else chance.uniform(0, 1)) * chance.normal(size=shape[1]) + 0.4 * unrest * chance.normal(
        size=shape
    )
    echo += chance.uniform(-5, -0.3)
    echo = np.where(confidence > -1, np.minimum(echo, confidence + chance.uniform(-1.5, 0.2, shape)), -np.inf)
    echo[geometry.iou(echoes, boxes) > (1 if is_twin else chance.choice([0.45, 0.6, 0.7, 0.7, 1]))] = -np.inf
    # Now and then the odd box is the only one.
    alone = (echo > 0) & (chance.wander(shape, fps * 0.15) > chance.uniform(0.8, 2.5))
    boxes[alone], confidence[alone], echo[alone] = echoes[alone], echo[alone], -np.inf

    # Those that last are faint, and some are of any size.
    slots, seconds = (shape[0], 6), chance.between(0.02, 0.5) if chance.happens(0.55) else chance.between(0.5, 10)
    like, odd = chance.choice(truth.boxes[truth.inside > 0], slots), chance.uniform(0, 0.9) * chance.normal(size=slots)
    errors = chance.normal(size=(*slots, 4)) * (3, 0.5, 0.4, 0.4) + odd[..., None] * (0, 0, 1, 1)
    draws = chance.spells(np.dstack([jitter(like, errors), chance.normal(size=slots)]), fps * seconds)
    flashes = jitter(draws[..., :4], chance.normal(0, chance.between(0.01, 0.06), (*slots, 4)))
    flash = chance.uniform(-5.5, -2) + (1.3 if seconds < 0.5 else 0.6) * draws[..., 4]
    flash += 0.4 * chance.wander(slots, fps * 0.5) + chance.normal(0, 0.3, slots)
    return np.hstack([echoes, flashes]), np.hstack([echo, flash])


def _scores(confidence: np.ndarray, chance: Chance) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Scores on a scale of this detector's own, which boxes pass its threshold, and the log-odds that they claim."""
    is_saturated = chance.happens(0.45)  # most two-stage detectors are all but certain
    is_strict = is_saturated and chance.happens(0.4)  # and some give only what is so
    floor = chance.uniform(*((0, 1.2) if is_strict else (-1.3, 0.2) if is_saturated else (-3, -0.5)))
    found, confidence = confidence > floor, np.maximum(confidence, floor)
    if chance.happens(0.04):
        return np.ones(found.shape), confidence > max(floor, -0.3), confidence + 2
    if chance.happens(0.14):  # a margin
        scores = (confidence - floor + chance.uniform(-0.5, 0.5)) * chance.between(0.4, 25)
        return scores, found, confidence + chance.uniform(-0.8, 0.7)
    if is_strict:
        return (
            expit(chance.between(1.3, 4) * (confidence - floor) + chance.uniform(-0.3, 1)),
            found,
            1.5 * confidence + 1,
        )
    if is_saturated:
        gain = chance.between(1.1, 4)
        log_odds = gain * confidence + chance.uniform(0, 2)
        return expit(log_odds), found, log_odds / gain**0.5 + 0.2
    log_odds = chance.uniform(0.6, 1.1) * confidence + chance.uniform(-0.8, 0.5)
    return chance.uniform(0.88, 1) * expit(log_odds), found, 1.4 * log_odds - 0.9


def _relabel(world: World, truth: Truth, log_odds: np.ndarray, found: np.ndarray, chance: Chance) -> None:
    """Scores mean something: what always scores low is seldom labelled, and what scores high nearly always is.

    Something that moves and looks like the targets gets the benefit of the doubt.
    """
    typical = np.array(
        [np.quantile(each[seen], 0.75) if seen.any() else 0 for each, seen in zip(log_odds.T, found.T, strict=True)]
    )
    belief = 1.5 * typical + np.where(world.roles == TARGET, 2.2, -1.2) + chance.normal(0, 0.8)
    truth.is_target = np.where(found.any(axis=0), chance.happens(expit(belief), len(belief)), truth.is_target)
