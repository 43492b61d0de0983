"""Multiple object tracking by flowing and fusing."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .analytics import Ground, Line, TrackCounter, Zone
    from .config import add_fft_config, get_config
    from .errors import InputError
    from .interop.ultralytics_tracker import replace_tracker
    from .predictor import FFTPredictor
    from .structures import Detections, Tracks

__all__ = [
    "Detections",
    "FFTPredictor",
    "Ground",
    "InputError",
    "Line",
    "TrackCounter",
    "Tracks",
    "Zone",
    "add_fft_config",
    "get_config",
    "replace_tracker",
]

_MODULES = {
    "Detections": "structures",
    "FFTPredictor": "predictor",
    "Ground": "analytics",
    "InputError": "errors",
    "Line": "analytics",
    "TrackCounter": "analytics",
    "Tracks": "structures",
    "Zone": "analytics",
    "add_fft_config": "config",
    "get_config": "config",
    "replace_tracker": "interop.ultralytics_tracker",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that ``flowfuse --help`` loads no library."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES[name]}", __name__), name)
