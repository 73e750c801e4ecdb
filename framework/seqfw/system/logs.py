"""The framework's own log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def only_errors() -> Iterator[None]:
    """For models that are trained and thrown away, whose progress and warnings would confuse."""
    logger = logging.getLogger("seqfw")
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        logger.setLevel(level)
