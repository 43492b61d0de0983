"""Tables that are a set of arrays, with one row per object."""

from typing import Self

import numpy as np


class Columns:
    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self, rows: np.ndarray) -> Self:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    def __add__(self, other: Self) -> Self:
        return self.concatenate([self, other])

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0])})
