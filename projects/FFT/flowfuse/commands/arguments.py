"""Reading the command line's words, where argparse alone would misread them."""

import argparse
import math
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from ..errors import InputError


class Parser(argparse.ArgumentParser):
    """Raises ``InputError``, and names an unknown option before its value can be taken for something else."""

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        for word in args:
            if word == "--" or (self._subparsers and not word.startswith("-")):  # the rest is the subcommand's
                break
            name = word.partition("=")[0]
            if re.match(r"--|-[a-zA-Z]", name) and name not in self._option_string_actions:
                self.error(f"unrecognised option {name}")
        return super().parse_known_args(args, namespace)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}; see {self.prog} --help")


def split_settings(argv: Sequence[str]) -> tuple[list[str], list[str]]:
    """The other words, and the ``FFT.KEY VALUE`` pairs, wherever they stand."""
    words: list[str] = []
    settings: list[str] = []
    for word in argv:
        is_key = re.fullmatch(r"FFT(\.[A-Z][A-Z_0-9]*)+", word) and not Path(word).exists()
        (settings if is_key or len(settings) % 2 else words).append(word)
    return words, settings


def add_config_options(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "KEY VALUE pairs at the end change single settings, as in: FFT.THREADS 2"
    parser.add_argument("--preset", default="fast", metavar="NAME", help="fast (default), flow or paper")
    parser.add_argument("--config-file", type=path, metavar="FILE", help="YAML settings, applied over the preset")


def read_config(args: argparse.Namespace) -> Any:
    from ..config import load_config

    return load_config(args.preset, args.config_file, args.settings)


def from_environment(text: str) -> str:
    """The source that ``env:NAME`` stands for; any other stays as it is."""
    if not text.startswith("env:"):
        return text
    if not (value := os.environ.get(text[4:])):
        raise InputError(f"{text}: that environment variable is not set")
    return value


def names(words: Sequence[str]) -> tuple[str, ...]:
    """Names separated by spaces or commas."""
    return tuple(name.strip() for word in words for name in word.split(",") if name.strip())


def path(text: str) -> Path:
    if "://" in text:
        raise argparse.ArgumentTypeError("expected a path, not a URL")
    return Path(text).expanduser()


def seconds(text: str) -> float:
    """Seconds, with either decimal mark, or minutes:seconds, or hours:minutes:seconds."""
    if not re.fullmatch(r"(\d{1,9}|\d{1,6}(:[0-5]?\d){1,2})([.,]\d*)?|[.,]\d+", text.strip()):
        raise argparse.ArgumentTypeError(f"expected a time such as 90, 1:30 or 0:01:30.5, not {text}")
    return sum(float(part) * 60**power for power, part in enumerate(reversed(text.replace(",", ".").split(":"))))


def frame_rate(text: str) -> float:
    """A number, with either decimal mark, or a ratio such as 30000/1001."""
    numerator, _, denominator = text.replace(",", ".").partition("/")
    try:
        rate = float(numerator) / float(denominator or 1)
    except (ValueError, ZeroDivisionError):
        rate = math.nan
    if not 0.001 <= rate <= 10_000:
        raise argparse.ArgumentTypeError(f"expected a number from 0.001 to 10000, not {text}")
    return rate
