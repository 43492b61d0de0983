"""Tables that are a set of arrays, with one row per object."""

from typing import TypeVar

import numpy as np

_Table = TypeVar("_Table", bound="Columns")


class Columns:
    def __len__(self) -> int:
        return len(next(iter(vars(self).values())))

    def __getitem__(self: _Table, rows: np.ndarray) -> _Table:
        return type(self)(**{name: column[rows] for name, column in vars(self).items()})

    def __add__(self: _Table, other: _Table) -> _Table:
        return self.concatenate([self, other])

    @classmethod
    def concatenate(cls: type[_Table], parts: list[_Table]) -> _Table:
        return cls(**{name: np.concatenate([getattr(part, name) for part in parts]) for name in vars(parts[0])})
