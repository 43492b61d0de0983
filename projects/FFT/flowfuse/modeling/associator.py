"""The Associator: four small MLPs that weigh the default tracker's cues. ``tracking/features.py`` makes their inputs.

Each also sees its stream's running means. In training many frames share a batch, and ``frames`` says whose each row is.
"""

from typing import Any, cast

import torch
from detectron2.config import CfgNode, configurable
from detectron2.modeling import META_ARCH_REGISTRY
from torch import Tensor, nn
from torch.nn import functional as F

from ..tracking.table import DETECTION_FEATURES, GUESSES, TRACK_FEATURES

STREAM, PAIR, CONTEXT, MEASUREMENT = 92, 61, 12, 89  # how many features each has
MIN_DEVIATION = 0.008  # in box sizes
LOGIT_LIMIT = 10.0
FEATURE_LIMIT = 8.0  # larger values are all alike, so that a stream may run for days
CALIBRATION_BATCHES = 100
LEAST_VARIANCE = 0.1  # a feature that hardly varies in simulation may do so in real footage
STREAM_BLUR = 0.12


class Embed(nn.Linear):
    """Sees each feature twice: as it is, and magnified about 0, where small errors differ as much as large ones.

    Both are standardised, by their moments over the first batches of training.
    """

    def __init__(self, features: int, width: int) -> None:
        super().__init__(2 * features, width)
        self.mean, self.variance = nn.Buffer(torch.zeros(2 * features)), nn.Buffer(torch.zeros(2 * features))
        self.batches = nn.Buffer(torch.zeros(()))

    def forward(self, values: Tensor) -> Tensor:
        views = torch.cat([(8 * values).tanh(), values.clamp(-FEATURE_LIMIT, FEATURE_LIMIT)], dim=1)
        if self.training and self.batches < CALIBRATION_BATCHES:
            share = 1 / self.batches.add_(1)
            self.mean.lerp_(views.detach().float().mean(dim=0), share)
            self.variance.lerp_(((views.detach() - self.mean) ** 2).mean(dim=0), share)
        weight = self.weight / (self.variance + LEAST_VARIANCE).sqrt()  # ONNX Runtime works this out once
        return F.linear(views, weight, self.bias - weight @ self.mean)


class Block(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU(), nn.Linear(width, width))

    def forward(self, hidden: Tensor) -> Tensor:
        return hidden + super().forward(hidden)


def _head(width: int, blocks: int, outputs: int) -> nn.Sequential:
    last = nn.Linear(width, outputs)
    nn.init.normal_(last.weight, std=0.01)
    nn.init.zeros_(last.bias)
    return nn.Sequential(nn.ReLU(), *(Block(width) for _ in range(blocks)), last)


def _each(per_frame: Tensor, frames: Tensor | None) -> Tensor:
    return per_frame if frames is None else per_frame.index_select(0, frames)


def _mix(logits: Tensor, offsets: Tensor) -> Tensor:
    """For each coordinate, a weighted mean of the offsets and of 0. So a box that stands still is never moved."""
    return (logits.reshape(-1, GUESSES + 1, 4).softmax(dim=1)[:, :GUESSES] * offsets).sum(dim=1)


def _deviation(raw: Tensor) -> Tensor:
    return MIN_DEVIATION + 0.1 * raw.clamp(max=6).exp()


def _box_loss(errors: Tensor) -> Tensor:
    """Like IoU, it rewards precision and cares little how far off a lost box is."""
    return torch.log1p(errors.abs() / 0.06).sum(dim=1)


def _deviation_loss(errors: Tensor, deviations: Tensor) -> Tensor:
    """Student's t."""
    return (2.5 * torch.log1p((errors.detach() / deviations) ** 2 / 4) + (deviations / MIN_DEVIATION).log()).mean(dim=1)


def _mean(losses: Tensor, weights: Tensor) -> Tensor:
    return (losses * weights).sum() / (weights.sum() + 1)


def _chance_loss(logits: Tensor, truth: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, truth, reduction="none")


class Weigh(nn.Module):
    """For each detection: the refiner's share in each coordinate, and whether it is the best box of a real object."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.stream, self.detections = Embed(STREAM, width), Embed(2 * (DETECTION_FEATURES - 1), width)
        self.head = _head(width, 1, 5)

    def logits(self, stream: Tensor, detections: Tensor, frames: Tensor | None = None) -> Tensor:
        return self.head(_each(self.stream(stream), frames) + self.detections(detections))

    def forward(self, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        chances = self.logits(*inputs).sigmoid()
        return chances[:, :4], chances[:, 4]

    def losses(self, inputs: list[Tensor], errors: Tensor, moves: Tensor, real: Tensor) -> dict[str, Tensor]:
        logits = self.logits(*inputs)
        refined = _mean(_box_loss(errors + logits[:, :4].sigmoid() * moves), real)
        return {"loss_refined": refined, "loss_real": _chance_loss(logits[:, 4], real).mean()}


class Predict(nn.Module):
    """For each track: where it should be, and the standard deviation of its next detection about that."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.stream, self.tracks = Embed(STREAM, width), Embed(TRACK_FEATURES, width)
        self.head = _head(width, 2, 4 * (GUESSES + 1) + 4)

    def forward(
        self, stream: Tensor, tracks: Tensor, offsets: Tensor, frames: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        output = self.head(_each(self.stream(stream), frames) + self.tracks(tracks))
        return _mix(output[:, 4:], offsets), _deviation(output[:, :4])

    def losses(
        self, inputs: list[Tensor], true: Tensor, alive: Tensor, detected: Tensor, hit: Tensor
    ) -> dict[str, Tensor]:
        offset, deviation = self(*inputs)
        return {
            "loss_predicted": _mean(_box_loss(offset - true), alive),
            "loss_deviation": _mean(_deviation_loss(offset - detected, deviation), hit),
        }


class _Context:
    """What each pair learns from the verdicts on the others. All that no round changes is worked out once."""

    def __init__(
        self, shifts: Tensor, spans: Tensor, detections: Tensor, rows: Tensor, columns: Tensor, frames: Tensor | None
    ) -> None:
        self._sides = [(0 * spans[:, :1], rows, rows[:, None]), (0 * detections[:, :1], columns, columns[:, None])]
        self._shifts, self._frames = shifts, None if frames is None else frames[rows]
        self._sizes, deviations = spans.index_select(0, rows).split(2, dim=1)
        self._margins, self._powers = 3 * deviations, torch.cat([shifts, shifts * shifts], dim=1)

    def __call__(self, verdicts: Tensor) -> Tensor:
        logit, trust = verdicts.clamp(-LOGIT_LIMIT, LOGIT_LIMIT).split(1, dim=1)
        odds = logit.exp()
        # The odds of no match, and of the other pairs with the same track, or with the same detection.
        in_row, in_column = (
            zeros.scatter_add(0, column, odds).index_select(0, index) - odds + 1 for zeros, index, column in self._sides
        )
        weight = odds / (odds + in_row + in_column - 1) * trust.sigmoid()
        support = self._over_others(weight) + 0.05
        common, square = (self._over_others(weight * self._powers) / support).split(2, dim=1)
        scatter = ((square - common * common).relu() + 1e-7).sqrt()
        left, common, scatter = (each / self._sizes for each in (self._shifts - common, common, scatter))
        shared = torch.cat([support, left, left / self._margins, common, scatter], dim=1).abs()
        return torch.cat([torch.cat([odds, in_row, in_column], dim=1).log() / 3, shared], dim=1)

    def _over_others(self, values: Tensor) -> Tensor:
        """For each pair, the sum over the other pairs of its frame."""
        if self._frames is None:
            return values.sum(dim=0, keepdim=True) - values
        return torch.zeros_like(values).index_add(0, self._frames, values).index_select(0, self._frames) - values


class Match(nn.Module):
    """For each pair of track and detection, the probability that they are one object.

    A pair is first judged alone. In each later round it also sees its rivals for the same track and for the same
    detection, and how much error is left once the shift that the frame's other likely pairs share is taken off.
    """

    def __init__(self, width: int, rounds: int = 2) -> None:
        super().__init__()
        self.stream, self.tracks = Embed(STREAM, width), Embed(TRACK_FEATURES, width)
        self.detections, self.pairs = Embed(DETECTION_FEATURES, width), Embed(PAIR, width)
        self.track_block = nn.Sequential(nn.ReLU(), Block(width))
        self.contexts = nn.ModuleList(Embed(CONTEXT, width) for _ in range(rounds))
        self.blocks = nn.ModuleList(Block(width) for _ in range(rounds + 1))
        self.heads = nn.ModuleList(nn.Linear(width, 2) for _ in range(rounds + 1))

    def logits(
        self,
        stream: Tensor,
        tracks: Tensor,
        detections: Tensor,
        pairs: Tensor,
        shifts: Tensor,
        spans: Tensor,
        rows: Tensor,
        columns: Tensor,
        frames: Tensor | None = None,
    ) -> list[Tensor]:
        """``shifts`` are the pairs', and ``spans`` the tracks' sizes in the same unit and their deviations."""
        of_tracks = self.track_block(_each(self.stream(stream), frames) + self.tracks(tracks))
        hidden = of_tracks.index_select(0, rows) + self.detections(detections).index_select(0, columns)
        hidden = self.blocks[0]((hidden + self.pairs(pairs)).relu())
        outputs = [self.heads[0](hidden)]
        context = _Context(shifts, spans, detections, rows, columns, frames)
        for embed, block, head in zip(self.contexts, self.blocks[1:], self.heads[1:], strict=True):
            hidden = block(hidden + embed(context(outputs[-1])))
            outputs.append(head(hidden))
        return [output[:, 0] for output in outputs]

    def forward(self, *inputs: Tensor) -> tuple[Tensor]:
        return (self.logits(*inputs)[-1].sigmoid(),)

    def losses(self, inputs: list[Tensor], same: Tensor, weights: Tensor) -> dict[str, Tensor]:
        each = [10 * (_chance_loss(logits, same) * weights).sum() / (same.sum() + 1) for logits in self.logits(*inputs)]
        return {"loss_match": each[-1], "loss_early_rounds": 0.3 * torch.stack(each[:-1]).sum()}


class Correct(nn.Module):
    """For each track: its box, its measurement's noise, whether to report it, and whether it is in clear view."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.stream, self.tracks, self.measurements = (Embed(n, width) for n in (STREAM, TRACK_FEATURES, MEASUREMENT))
        self.head = _head(width, 2, 4 * (GUESSES + 1) + 6)

    def logits(
        self, stream: Tensor, tracks: Tensor, measurements: Tensor, offsets: Tensor, frames: Tensor | None = None
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        output = self.head(_each(self.stream(stream), frames) + self.tracks(tracks) + self.measurements(measurements))
        return _mix(output[:, 6:], offsets), _deviation(output[:, :4]), output[:, 4], output[:, 5]

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        offset, noise, shown, clear = self.logits(*inputs)
        return offset, noise, shown.sigmoid(), clear.clamp(min=-LOGIT_LIMIT).sigmoid()

    def losses(
        self, inputs: list[Tensor], true: Tensor, near: Tensor, measured: Tensor, right: Tensor, visible: Tensor
    ) -> dict[str, Tensor]:
        offset, noise, shown, clear = self.logits(*inputs)
        return {
            "loss_corrected": 2 * _mean(_box_loss(offset - true), near),
            "loss_noise": _mean(_deviation_loss(true, noise), measured * near),
            "loss_shown": 6 * _chance_loss(shown, right).mean(),
            "loss_clear": _mean(_chance_loss(clear, visible), measured),
        }


def examples() -> dict[str, tuple[dict[str, Tensor], list[str]]]:
    """For export: each part's inputs by name, and the names of its outputs."""
    stream, tracks, index = torch.ones(1, STREAM), torch.ones(3, TRACK_FEATURES), torch.tensor([0, 1, 2, 2])
    given = {"stream": stream, "tracks": tracks}
    pairs = {"pairs": torch.ones(4, PAIR), "shifts": torch.ones(4, 2), "spans": torch.ones(3, 4)}
    pairs |= {"rows": index, "columns": index}
    return {
        "weigh": ({"stream": stream, "detections": torch.ones(3, 2 * (DETECTION_FEATURES - 1))}, ["shares", "real"]),
        "predict": ({**given, "guesses": torch.ones(3, GUESSES, 4)}, ["offset", "deviation"]),
        "match": ({**given, "detections": torch.ones(3, DETECTION_FEATURES), **pairs}, ["chances"]),
        "correct": (
            {**given, "measurements": torch.ones(3, MEASUREMENT), "guesses": torch.ones(3, GUESSES, 4)},
            ["offset", "noise", "shown", "clear"],
        ),
    }


@META_ARCH_REGISTRY.register()
class Associator(nn.ModuleDict):
    @configurable
    def __init__(self, *, width: int, pair_width: int) -> None:
        parts = {
            "weigh": Weigh(pair_width),
            "predict": Predict(width),
            "match": Match(pair_width),
            "correct": Correct(width),
        }
        super().__init__(parts)

    @classmethod
    def from_config(cls, cfg: CfgNode) -> dict:
        return {"width": cfg.MODEL.ASSOCIATOR.WIDTH, "pair_width": cfg.MODEL.ASSOCIATOR.PAIR_WIDTH}

    def forward(self, batch: dict[str, tuple[list[Tensor], list[Tensor]]]) -> dict[str, Tensor]:
        """The losses, from each part's inputs and targets."""
        device, losses = next(self.parameters()).device, {}
        for name, (inputs, targets) in batch.items():
            stream, *others = (each.to(device) for each in inputs)
            # A stream's means are like a fingerprint of its scene. Blurred, they can't be learned by heart.
            stream = stream + STREAM_BLUR * stream.std(dim=0, correction=0) * torch.randn_like(stream)
            losses.update(cast(Any, self[name]).losses([stream, *others], *(each.to(device) for each in targets)))
        return losses
