"""The framework's own log."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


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


@contextmanager
def keeping_warnings(kept: list[str]) -> Iterator[None]:
    """Adds each new warning to `kept`. A handler would not do: Python prints warnings only while there is none."""
    make = logging.getLogRecordFactory()

    def make_and_keep(*arguments: Any, **named: Any) -> logging.LogRecord:
        record = make(*arguments, **named)
        is_ours = record.levelno == logging.WARNING and record.name.startswith("seqfw")
        if is_ours and record.getMessage() not in kept:
            kept.append(record.getMessage())
        return record

    logging.setLogRecordFactory(make_and_keep)
    try:
        yield
    finally:
        logging.setLogRecordFactory(make)
