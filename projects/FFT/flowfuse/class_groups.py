"""The classes that a user asks for, where several labels may count as one: ``person;vehicle=car,bus,truck``."""

import unicodedata
from collections.abc import Mapping

import numpy as np

from . import boxes as geometry
from .errors import InputError

GROUP_IOU = 0.6  # from which two boxes with different labels of one group are one object


def class_key(name: str) -> str:
    """A class name without the differences that don't count: case, and how Unicode composes its accents."""
    return unicodedata.normalize("NFC", name).lower()


class ClassGroups:
    """Labels are names or numbers. A group takes the labels from its ``=`` to the next group or semicolon."""

    def __init__(self, text: str) -> None:
        self._groups: dict[str, str | None] = {}  # by label
        for part in text.split(";"):
            group = None
            for item in filter(str.strip, part.split(",")):
                *name, label = map(str.strip, item.split("="))
                if len(name) > 1 or not all([*name, label]):
                    raise InputError(f"classes: a group is written as vehicle=car,bus, not {part.strip()}")
                group = name[0] if name else group
                if self._groups.setdefault(class_key(label), group) != group:
                    raise InputError(f"classes: {label} is given twice, and can count as only one class")

    @property
    def labels(self) -> list[str]:
        return list(self._groups)

    def missing(self, names: Mapping[int, str]) -> list[str]:
        known = {*map(str, names), *map(class_key, names.values())}
        return [label for label in self._groups if label not in known]

    def check(self, names: Mapping[int, str], owner: str) -> None:
        if missing := self.missing(names):
            known = sorted(set(names.values()) - {"N/A"})
            raise InputError(f"{owner} has no class {missing[0]!r}; it has {', '.join(known[:100])}")

    def resolve(self, names: Mapping[int, str]) -> tuple[dict[int, int], dict[int, str]]:
        """The number that each wanted class is tracked under, and their names. A group takes its first label's."""
        numbers, renamed, firsts = {}, {}, dict[str, int]()
        for label, group in self._groups.items():
            named = [number for number, name in names.items() if class_key(name) == label]
            for number in named or ([int(label)] if label.isdecimal() else []):
                numbers[number] = firsts.setdefault(group, number) if group else number
                if name := group or names.get(number):
                    renamed[numbers[number]] = name
        return numbers, renamed


def regroup(
    boxes: np.ndarray, scores: np.ndarray, labels: np.ndarray, numbers: Mapping[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """One frame's wanted rows and their new classes. Detectors suppress within a label, so this does within a group."""
    (rows,) = np.isin(labels, list(numbers)).nonzero()
    labels = labels[rows]
    classes = np.array([numbers[label] for label in labels.tolist()], np.int64)
    if (classes == labels).all():
        return rows, classes
    rivals = (classes[:, None] == classes) & (labels[:, None] != labels)
    kept = geometry.nms(boxes[rows], scores[rows], np.where(rivals, GROUP_IOU, 1))
    return rows[kept], classes[kept]
