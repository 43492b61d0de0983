"""A predictor's state on disk: safetensors, with arrays as tensors and the rest as JSON in its header."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import safetensors
import safetensors.numpy

from ..errors import InputError
from .migration import from_version_3
from .state import State

FORMAT_VERSION = 4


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
    """The stored state, in the current format. If it lacks what the block looks for, the error names the file."""
    try:
        with safetensors.safe_open(path, "np") as file:
            header = json.loads(file.metadata()["flowfuse_state"])
        if header["version"] > FORMAT_VERSION:
            raise InputError(f"{path}: written by a newer flowfuse; upgrade to read it")
        state: State = {}
        for key, value in {**header["values"], **safetensors.numpy.load_file(path)}.items():
            part, name = key.split("/")
            state.setdefault(part, {})[name] = value
        yield from_version_3(state) if header["version"] == 3 else state
    except InputError:
        raise
    except (OSError, safetensors.SafetensorError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path}: not a readable flowfuse state: {error}") from None
