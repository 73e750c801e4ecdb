"""A teacher's answers as examples. They are kept on disk as they come, so that a killed job loses little."""

import json
import logging
import time
from collections.abc import Sequence
from pathlib import Path

from seqfw.data.source import Example
from seqfw.data.stored import as_line
from seqfw.prediction.answers import Row
from seqfw.prediction.predictor import Predictor
from seqfw.tasks.task import Task

log = logging.getLogger(__name__)

_CHUNK = 256
_REPORT_SECONDS = 10


def taught_examples(teacher: Predictor, task: Task, rows: Sequence[Row], cache: Path) -> list[Example]:
    """An example for each row. `cache` belongs to this teacher, and holds an input and its example on each line."""
    known = _read_cache(cache)
    # Rows of like length share a chunk, so that little is padded.
    waiting = sorted((row for row in rows if as_line(row) not in known), key=lambda row: sum(map(len, row.values())))
    if len(waiting) < len(rows):
        log.info(f"{len(rows) - len(waiting):,} of the teacher's answers are cached.")
    reported = time.monotonic() - _REPORT_SECONDS
    with cache.open("ab") as file:
        for first in range(0, len(waiting), _CHUNK):
            chunk = waiting[first : first + _CHUNK]
            for row, answer in zip(chunk, teacher.answer(chunk, {}), strict=True):
                known[as_line(row)] = example = task.as_example(row, answer)
                file.write(as_line([row, example]))
            file.flush()
            if time.monotonic() - reported > _REPORT_SECONDS or first + _CHUNK >= len(waiting):
                reported = time.monotonic()
                log.info(f"The teacher has answered {first + len(chunk):,} of {len(waiting):,} texts.")
    return [known[as_line(row)] for row in rows]


def _read_cache(cache: Path) -> dict[bytes, Example]:
    """A line that was cut short is removed, with all after it."""
    known, whole = {}, 0
    cache.touch()
    with cache.open("r+b") as file:
        for line in file:
            try:
                row, example = json.loads(line if line.endswith(b"\n") else b"")
            except ValueError:
                break
            known[as_line(row)], whole = example, whole + len(line)
        file.truncate(whole)
    return known
