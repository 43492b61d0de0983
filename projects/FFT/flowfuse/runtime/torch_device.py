"""The PyTorch device that a setting means."""

import torch

from ..errors import InputError


def check_device(device: str, key: str) -> None:
    """Refuse a GPU that isn't there. ``key`` is the setting that asked for it."""
    kind, _, index = device.partition(":")
    if kind == "cuda" and int(index or 0) >= (count := torch.cuda.device_count()):
        raise InputError(f"{key} is {device}, but PyTorch finds {f'only {count}' if count else 'no GPU'}")


def torch_device(setting: str, threads: int) -> str:
    """The device that ``FFT.DEVICE`` means. PyTorch is held to ``threads`` from here on."""
    check_device(setting, "FFT.DEVICE")
    torch.set_num_threads(min(threads, torch.get_num_threads()))
    return setting if setting != "auto" else "cuda" if torch.cuda.is_available() else "cpu"
