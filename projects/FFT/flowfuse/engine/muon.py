"""Muon (Jordan and others, 2024), which fits the Associator's small layers faster than AdamW does.

PyTorch's own takes no biases, and works in bfloat16, which most processors only emulate.
"""

from collections.abc import Iterable

import torch
from torch import Tensor

NEWTON_SCHULZ = 3.4445, -4.775, 2.0315
STEP_RMS = 0.2  # about that of AdamW's steps, so that a learning rate means the same


class Muon(torch.optim.Optimizer):
    """Nesterov's momentum, with each step equally long in all of a matrix's directions."""

    def __init__(self, parameters: Iterable[dict], momentum: float) -> None:
        super().__init__(parameters, {"momentum": momentum})

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            for parameter in (each for each in group["params"] if each.grad is not None):
                mean = self.state[parameter].setdefault("momentum_buffer", torch.zeros_like(parameter))
                mean.lerp_(parameter.grad, 1 - group["momentum"])
                step = orthogonalised(parameter.grad.lerp(mean, group["momentum"]))
                parameter.mul_(1 - group["lr"] * group["weight_decay"]).sub_(step, alpha=group["lr"] * STEP_RMS)


def orthogonalised(values: Tensor) -> Tensor:
    """With all singular values about equal, and a root mean square of about 1."""
    # A dead unit's momentum fades into denormal numbers, on which a processor is many times slower.
    values = torch.nn.functional.hardshrink(values / (values.norm() + 1e-12), 1e-8)
    if values.ndim == 1:
        return values * len(values) ** 0.5
    matrix, (a, b, c) = values.flatten(1), NEWTON_SCHULZ
    is_tall = matrix.shape[0] > matrix.shape[1]
    matrix = matrix.T if is_tall else matrix
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=b, alpha=c), matrix, beta=a)
    return (matrix.T if is_tall else matrix).reshape_as(values) * matrix.shape[1] ** 0.5
