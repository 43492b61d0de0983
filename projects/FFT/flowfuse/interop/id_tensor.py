"""Track ids in the form that the ``ID`` field of Detectron2's ``Instances`` needs."""

from collections.abc import Iterator

import torch


class IdTensor(torch.Tensor):
    """A tensor whose items are plain ints.

    Detectron2's ``VideoVisualizer`` keys its colours by the items, and tensors hash by identity, not by value.
    A list would serve for that, but ``Instances`` can't filter a list with a mask.
    """

    def __iter__(self) -> Iterator[int]:
        return iter(self.tolist())

    def __deepcopy__(self, memo: dict) -> torch.Tensor:
        return self.clone()  # PyTorch's own refuses subclasses
