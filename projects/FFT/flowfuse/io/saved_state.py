"""A predictor's state on disk: safetensors, with arrays as tensors and the rest as JSON in its header."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from ..errors import InputError

FORMAT_VERSION = 3
State = dict[str, dict[str, Any]]  # for each part of the predictor, its values by name


def write_state(path: Path, state: State) -> None:
    """Replace ``path`` at once, so that a failure leaves an earlier state whole."""
    values = {f"{part}/{name}": value for part, named in state.items() for name, value in named.items()}
    arrays = {key: np.ascontiguousarray(value) for key, value in values.items() if isinstance(value, np.ndarray)}
    header = {"version": FORMAT_VERSION, "values": {key: value for key, value in values.items() if key not in arrays}}
    partial = path.with_name(f"{path.name}.partial")
    partial.write_bytes(safetensors.numpy.save(arrays, {"flowfuse_state": json.dumps(header)}))
    partial.replace(path)


@contextmanager
def reading_state(path: Path) -> Iterator[State]:
    """The stored state. If it lacks what the block looks for, the error names the file."""
    try:
        with safetensors.safe_open(path, "np") as file:
            header = json.loads(file.metadata()["flowfuse_state"])
        if header["version"] > FORMAT_VERSION:
            raise InputError(f"{path}: written by a newer flowfuse; upgrade to read it")
        state: State = {}
        for key, value in {**header["values"], **safetensors.numpy.load_file(path)}.items():
            part, name = key.split("/")
            state.setdefault(part, {})[name] = value.copy() if isinstance(value, np.ndarray) else value
        for migrate in (_from_version_1, _from_version_2)[header["version"] - 1 :]:
            state = migrate(state)
        yield state
    except InputError:
        raise
    except (OSError, safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a readable flowfuse state: {error}") from None


def _from_version_1(state: State) -> State:
    """It had no key frame, no ground plane and no doubts."""
    tracker = {**state["tracker"], "ground": np.empty((0, 2)), "heed": np.ones(len(state["tracker"]["ids"]))}
    return {**state, "tracker": tracker, "refiner": {"key": np.empty(0), "age": 0.0, "drift": np.empty(0)}}


def _from_version_2(state: State) -> State:
    """It didn't record how well the detector and the refiner agree."""
    return {**state, "tracker": {**state["tracker"], "overlaps": np.empty(0)}}
