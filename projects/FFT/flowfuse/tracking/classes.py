"""What a stream's class numbers mean."""

from collections.abc import Mapping

import numpy as np

PERSON_NAMES = {"person", "people", "pedestrian", "human"}


def is_person(classes: np.ndarray, names: Mapping[int, str]) -> np.ndarray:
    """Without names, class 0 is a person."""
    return is_among(classes, names, ["person"])


def is_among(classes: np.ndarray, names: Mapping[int, str], wanted: list[str]) -> np.ndarray:
    """Whether each class is one of the ``wanted``. Without names, the numbers count through that list."""
    if not names:
        return (classes >= 0) & (classes < len(wanted))
    accepted = {name.lower() for name in wanted}
    accepted |= PERSON_NAMES if "person" in accepted else set()
    return np.array([names.get(number, "").lower() in accepted for number in classes.tolist()], bool)
