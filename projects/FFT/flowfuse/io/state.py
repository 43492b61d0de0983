"""An object's state is its public attributes, and theirs in turn, under dotted names."""

from copy import copy
from typing import Any

State = dict[str, dict[str, Any]]  # for each part of the predictor, its values by name


def state_of(attributes: dict[str, Any]) -> dict[str, Any]:
    """``attributes`` are an object's ``vars``."""
    values = {}
    for name, value in _public(attributes):
        if hasattr(value, "__dict__"):
            values.update({f"{name}.{inner}": each for inner, each in state_of(vars(value)).items()})
        else:
            values[name] = list(value.items()) if isinstance(value, dict) else value  # JSON's keys are only text
    return values


def restore(attributes: dict[str, Any], values: dict[str, Any], prefix: str = "") -> None:
    """Give a newly made object the ``state_of`` another."""
    for name, fresh in _public(attributes):
        if hasattr(fresh, "__dict__"):
            value = copy(fresh)
            restore(vars(value), values, f"{prefix}{name}.")
        else:
            value = copy(values[prefix + name])
            value = dict(value) if isinstance(fresh, dict) else tuple(value) if isinstance(value, list) else value
        attributes[name] = value


def _public(attributes: dict[str, Any]) -> list[tuple[str, Any]]:
    return [(name, value) for name, value in attributes.items() if not name.startswith("_")]
