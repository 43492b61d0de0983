"""The Associator's training data: the tracker's own run through a simulated scene, with the right answers."""

from collections import defaultdict

import numpy as np
from fvcore.common.config import CfgNode

from .. import boxes as geometry
from ..structures import Detections
from ..tracking.online import OnlineTracker
from ..tracking.protocols import Associator, Cues
from ..tracking.step import Step
from ..tracking.table import LAST
from .simulation.chance import Chance
from .simulation.detector import detect, label
from .simulation.senses import Senses
from .simulation.world import make_world

Sample = tuple[tuple[np.ndarray, ...], tuple[np.ndarray, ...]]  # a part's inputs and targets, for one frame
SAMPLES_PER_SCENE = 60
IDENTITY_SECONDS = 1.5  # a track that strays is taught to go back to its object, until it has been away about so long
TENTATIVE_WEIGHT = 0.3  # of a match of a track that was never reported, where a mistake costs little
USURPER_WEIGHT = 3.5  # and of giving a lost id to another object, which spoils two identities
NEWCOMER_WEIGHT = 9.0  # and of that at the frame's edge, where it also hides one who left and one who came
RETURN_WEIGHT = 2.5  # and of failing to give it back to its own, which spoils one
STRAYED_WEIGHT = 0.5  # and of a track that has strayed: going back is a second switch, so it should be sure first
EDGE_GAP = 0.1  # in box sizes
RIGHT_IOU = (0.3, 0.6)  # a reported box is wrong under the first, and wholly right from the second on


class Rollout(OnlineTracker):
    """The tracker, noting each question that it asks its network. With chance ``guidance``, it is told the matches."""

    def __init__(self, settings: CfgNode, network: Associator, chance: Chance, guidance: float = 0) -> None:
        while not len((world := make_world(chance)).roles):
            pass
        truth = label(world, chance)
        super().__init__(settings, world.fps, self)
        self._player, self._chance, self._is_guided = network, chance, chance.happens(guidance)
        self._world, self._truth, self._states = world, truth, geometry.to_state(truth.boxes)
        self._votes: dict[int, dict[int, float]] = defaultdict(dict)  # for each track, whose detections it took
        self._latest: dict[int, int] = {}  # and whose it took last
        self._samples: dict[str, list[Sample]] = defaultdict(list)

    def play(self) -> dict[str, list[Sample]]:
        """Run through the scene with a random choice of cues, and give each part's samples."""
        world, chance, fps = self._world, self._chance, self._world.fps
        senses, frames = Senses(world, self._truth, chance), detect(world, self._truth, chance)
        has_pixels, refines_between = chance.happens(0.68), chance.happens(0.7)
        size = world.size if has_pixels or chance.happens(0.7) else None
        mover, describe, refiner = chance.happens(np.array([0.93, 0.93, 0.45]), 3) & has_pixels
        self._every = int(chance.choice(np.arange(2, min(fps, 10) + 1))) if fps > 4 and chance.happens(0.25) else 1
        seen: set[int] = set()
        for t, (detections, self._identities) in enumerate(frames):
            self._t, senses.frame, is_key = t, t, t % self._every == 0
            self._keeps = chance.happens(SAMPLES_PER_SCENE / len(frames) * (min(self._every, 3) if is_key else 0.7))
            since = t - senses.light_changes
            self._keeps |= ((since >= 0) & (since <= 2)).any()  # too rare to leave to chance
            if ((since >= 0) & (since < senses.light_changes % 3)).any():  # the detector may be dazzled at first
                detections = detections[np.arange(0)]
            cues = Cues(
                t / fps,
                min(t, 1) / fps,
                size,
                scene=0,
                mover=senses if mover else None,
                refiner=senses if refiner and (is_key or refines_between) else None,
                describe=senses.describe if describe else None,
                light=senses.light[t] if describe else None,
            )
            if is_key:  # as are the frames in which an object turns up, if few are in view
                before, seen = seen, set(self._identities[self._identities < len(world.roles)].tolist())
                self._keeps |= len(seen) < 4 and not seen <= before
                # And those with a stream's first boxes.
                self._keeps |= len(detections) > 0 and len(self.stream.score_scale.recent) < 4
            self.update(detections if is_key else None, cues)
        return dict(self._samples)

    def _begin(self, detections: Detections | None, cues: Cues) -> Step:
        self._step = super()._begin(detections, cues)
        self._asked: dict[str, tuple[np.ndarray, ...]] = {}
        return self._step

    def run(self, graph: str, *inputs: np.ndarray) -> list[np.ndarray]:
        outputs, self._asked[graph] = self._player.run(graph, *inputs), inputs
        if graph == "predict":
            self._owned, self._last = self._owners(self.tracks.misses), self.tracks.guesses[:, LAST].copy()
        elif graph == "match":
            rows, columns = inputs[-2:]
            same = self._owned[rows] == self._found_identities()[columns]
            is_long_lost = self.tracks.time_since_detection[rows] > 1
            has_left = ((self._owned >= 0) & (self.tracks.misses > 0) & ~self._look_up(self._owned)[2])[rows]
            gaps, *_ = self._step.frame.placement(self._last)
            usurping = np.where(gaps.min(axis=1) < EDGE_GAP, NEWCOMER_WEIGHT, USURPER_WEIGHT)[rows]
            if self._world.is_closed:  # nobody is new, so a new id is as wrong as another's
                usurping[:] = RETURN_WEIGHT / 2
            weights = np.where(is_long_lost | has_left, np.where(same, RETURN_WEIGHT, usurping), 1)
            latest = np.array([self._latest.get(serial, -1) for serial in self.tracks.serials.tolist()])
            weights = weights * np.where((self._owned >= 0) & (latest != self._owned), STRAYED_WEIGHT, 1)[rows]
            self._keep("match", same, np.where(self.tracks.ids[rows] > 0, weights, TENTATIVE_WEIGHT))
            if self._is_guided:
                outputs = [np.where(same, np.maximum(outputs[0], 0.9), np.minimum(outputs[0], 0.1))]
        elif graph == "correct":  # the frame's last question
            self._vote()
            if self._keeps:
                self._teach_weigh()
                self._teach_predict()
                self._teach_correct(outputs[0])
        return outputs

    def _keep(self, graph: str, *targets: np.ndarray) -> None:
        if self._keeps:
            self._samples[graph].append((self._asked[graph], tuple(each.astype(np.float32) for each in targets)))

    def _found_identities(self) -> np.ndarray:
        return self._identities[self._step.found.rows]

    def _vote(self) -> None:
        kept, identities = np.exp(-self._every / self._world.fps / IDENTITY_SECONDS), self._found_identities().tolist()
        for serial, column in zip(self.tracks.serials.tolist(), self._step.taken.tolist(), strict=True):
            if column >= 0:
                votes = self._votes[serial] = {each: kept * count for each, count in self._votes[serial].items()}
                self._latest[serial] = identities[column]
                is_false = identities[column] >= len(self._world.roles)
                votes[identities[column]] = votes.get(identities[column], 0) + (0.2 if is_false else 1)

    def _owners(self, misses: np.ndarray) -> np.ndarray:
        """Whom each track follows, or -1. Of several on one object, it goes to the latest seen confirmed one."""
        owned, serials, claimed = np.full(len(self.tracks), -1), self.tracks.serials.tolist(), set()
        for row in np.lexsort((serials, misses, self.tracks.ids == 0)).tolist():
            votes = self._votes[serials[row]]
            if votes and (identity := max(votes, key=votes.__getitem__)) not in claimed:
                owned[row] = identity
                claimed.add(identity)
        return owned

    def _look_up(self, identities: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each one's object, its true state, and whether it is an object in the frame at all."""
        is_object = (identities >= 0) & (identities < len(self._world.roles))
        objects = np.where(is_object, identities, 0)
        return objects, self._states[self._t, objects], is_object & (self._truth.inside[self._t, objects] > 0)

    def _teach_weigh(self) -> None:
        if "weigh" in self._asked:
            found, (objects, true, there) = self._step.found, self._look_up(self._found_identities())
            is_near = geometry.iou(found.boxes, self._truth.boxes[self._t, objects]) > np.mean(RIGHT_IOU)
            real, units = there & is_near & self._truth.is_target[objects], geometry.units(true)
            self._keep("weigh", (found.detected - true) / units, (found.refined - found.detected) / units, real)

    def _teach_predict(self) -> None:
        if "predict" in self._asked:
            (objects, true, there), scale = self._look_up(self._owned), self._step.frame.scale(self._last, self._last)
            is_own = np.append(self._found_identities(), -2) == self._owned[:, None]
            detected, hit = np.vstack([self._step.found.state, np.zeros(4)])[is_own.argmax(axis=1)], is_own.any(axis=1)
            alive = there & (hit | self._truth.in_view[self._t, objects])
            self._keep("predict", (true - self._last) * scale, alive, (detected - self._last) * scale, hit)

    def _teach_correct(self, offset: np.ndarray) -> None:
        step, truth, t = self._step, self._truth, self._t
        owned = self._owners(np.where(step.taken >= 0, 0, self.tracks.misses + step.detector_ran))
        objects, true, there = self._look_up(owned)
        overlaps = geometry.pairwise_iou(geometry.from_state(step.measured + offset / step.scale), truth.boxes[t])
        overlap = overlaps[np.arange(len(objects)), objects] * there
        right = np.interp(overlap, RIGHT_IOU, (0, 1)) * truth.labelled[t, objects]
        # A track on the wrong object still marks it, which is worth something unless the right track does.
        taken, _, is_object = self._look_up(np.append(self._found_identities(), -1)[step.taken])
        marks = (
            np.interp(overlaps[np.arange(len(taken)), taken], RIGHT_IOU, (0, 1)) * is_object * truth.labelled[t, taken]
        )
        marks *= 1 - np.bincount(objects, right, len(truth.is_target))[taken]
        right = np.maximum(right, marks * np.where(self.tracks.ids > 0, 0.8, 0.45))
        clear = (truth.visible[t, objects] * np.minimum(overlap / 0.7, 1)) ** 2
        self._keep("correct", (true - step.measured) * step.scale, overlap > 0.15, step.is_measured, right, clear)
