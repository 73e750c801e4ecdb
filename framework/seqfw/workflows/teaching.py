"""A teacher's answers as examples. They are kept on disk as they come, so that a killed job loses little."""

import json
import logging
import re
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from pathlib import Path

from seqfw.data.source import Example
from seqfw.data.stored import as_line
from seqfw.prediction.answers import Row
from seqfw.prediction.predictor import Predictor
from seqfw.system import files
from seqfw.system.progress import progress
from seqfw.tasks.task import Task
from seqfw.workflows.students import HasStudentExample

log = logging.getLogger(__name__)

_CHUNK, _PADDED_CHUNK = 256, 16
"""Rows that are answered at once. A model of spans pads them all to the longest, and others group them again."""
_TOKEN = re.compile(r"\w+|\S")


def taught_examples(teacher: Predictor, task: Task, rows: Sequence[Row], cache: Path) -> list[Example]:
    """An example for each row. `cache` belongs to this teacher, and holds an input and its example on each line.

    The inputs of an earlier job are removed from it, unless they are among these.
    """
    stored = _read_cache(cache)
    known = {line: stored[line] for line in map(as_line, rows) if line in stored}
    if len(known) < len(stored):
        files.write(cache, b"".join(as_line([json.loads(line), example]) for line, example in known.items()))
    waiting = _by_length([row for row in rows if as_line(row) not in known])
    if len(waiting) < len(rows):
        log.info(f"{len(rows) - len(waiting):,} of the teacher's answers are cached.")
    if waiting:
        known |= _ask(teacher, task, waiting, cache)
    examples = [known[as_line(row)] for row in rows]
    if isinstance(task, HasStudentExample):
        return [task.student_example(teacher.description, example) for example in examples]
    return examples


def _ask(teacher: Predictor, task: Task, rows: list[Row], cache: Path) -> dict[bytes, Example]:
    size = _PADDED_CHUNK if any(field.kind == "spans" for field in task.fields) else _CHUNK
    done = list(accumulate(1 + sum(map(len, row.values())) for row in rows))  # the longest come last
    found = {}
    with cache.open("ab") as file, progress(f"The teacher answers {len(rows):,} texts") as show:
        for first in range(0, len(rows), size):
            chunk = rows[first : first + size]
            for row, answer in zip(chunk, teacher.answer(chunk, {}), strict=True):
                found[as_line(row)] = example = task.as_example(row, answer)
                file.write(as_line([row, example]))
            file.flush()
            show(done[first + len(chunk) - 1] / done[-1])
    return found


def _by_length(rows: list[Row]) -> list[Row]:
    """By their likely number of pieces, so that little is padded. A word that is rare here is likely to be cut."""
    split = [_TOKEN.findall(" ".join(row.values())) for row in rows]
    counts = Counter(word for words in split for word in words)
    lengths = [sum(1 + len(word) / (5 * counts[word] ** 0.5) for word in words) for words in split]
    return [rows[index] for index in sorted(range(len(rows)), key=lengths.__getitem__)]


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
