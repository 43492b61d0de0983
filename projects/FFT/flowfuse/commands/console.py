"""What the command line says, all of it on standard error."""

import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def logging_to_stderr() -> Iterator[None]:
    logger = logging.getLogger("flowfuse")
    before = logger.handlers, logger.level, logger.propagate
    logger.handlers, logger.propagate = [logging.StreamHandler()], False
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.handlers, level, logger.propagate = before
        logger.setLevel(level)


def report(error: object) -> None:
    print(f"flowfuse: {error}", file=sys.stderr)
