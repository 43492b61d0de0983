"""The Associator's batches. It learns from its own runs, so they are made as it trains, and kept for a while."""

from collections import defaultdict, deque
from collections.abc import Iterator
from copy import deepcopy
from itertools import count

import numpy as np
import torch
from detectron2.config import CfgNode
from torch.utils.data import DataLoader, IterableDataset

from .rollouts import SAMPLES_PER_SCENE, Rollout, Sample
from .simulation.chance import Chance

Batch = dict[str, list[list[torch.Tensor]]]  # for each part of the network, its inputs and its targets


class _Rollouts(IterableDataset):
    def __init__(self, cfg: CfgNode, player: torch.nn.ModuleDict) -> None:
        self._cfg, self._player = cfg, player

    def __iter__(self) -> Iterator[dict[str, list[Sample]]]:
        chance = Chance(int(torch.randint(2**62, ())))
        guided = 0 if self._cfg.MODEL.WEIGHTS else self._cfg.INPUT.ROLLOUTS.GUIDED_SCENES
        for scene in count():
            yield Rollout(self._cfg.FFT, self, chance, guidance=1 - (scene + 1) / (guided + 1)).play()

    @torch.inference_mode()
    def run(self, graph: str, *inputs: np.ndarray) -> list[np.ndarray]:
        return [output.numpy() for output in self._player[graph](*map(torch.from_numpy, inputs))]


def replay_batches(cfg: CfgNode, model: torch.nn.ModuleDict) -> Iterator[Batch]:
    settings, size = cfg.INPUT.ROLLOUTS, cfg.SOLVER.IMS_PER_BATCH
    player = deepcopy(model).cpu().eval().share_memory()  # the loader's processes see its weights change
    player.load_state_dict(model.state_dict())
    scenes = DataLoader(_Rollouts(cfg, player), None, num_workers=cfg.DATALOADER.NUM_WORKERS, collate_fn=dict)
    memory: dict[str, deque[Sample]] = defaultdict(lambda: deque(maxlen=settings.MEMORY * SAMPLES_PER_SCENE))
    for number, samples in enumerate(scenes):
        for graph, each in samples.items():
            memory[graph].extend(each)
        # One scene's frames are much alike, so training waits for a few.
        for _ in range(settings.STEPS_PER_SCENE * (number >= settings.MEMORY // 16)):
            yield {g: collate(g, [s[i] for i in np.random.randint(len(s), size=size)]) for g, s in memory.items()}
        player.load_state_dict(model.state_dict())


def collate(graph: str, samples: list[Sample]) -> list[list[torch.Tensor]]:
    """Stack the frames' rows, and add an input that says which frame each row is from."""
    inputs, targets = ([list(column) for column in zip(*part, strict=True)] for part in zip(*samples, strict=True))
    if graph == "match":  # its last two inputs index the tracks and the detections
        for indices, table in ((inputs[-2], inputs[1]), (inputs[-1], inputs[2])):
            indices[:] = map(np.add, indices, np.cumsum([0, *map(len, table[:-1])]))
    inputs.append([np.repeat(np.arange(len(samples)), list(map(len, inputs[1])))])
    return [[torch.from_numpy(np.concatenate(column)) for column in part] for part in (inputs, targets)]
