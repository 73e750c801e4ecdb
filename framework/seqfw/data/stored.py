"""Examples as seqfw itself writes them down: JSON Lines that need no guessing, whatever `[data]` says."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from seqfw.data.reader import Reader
from seqfw.data.source import Example, Source
from seqfw.system import files

SUFFIX = ".examples"


def as_line(value: object) -> bytes:
    return json.dumps(value, default=lambda array: array.tolist()).encode() + b"\n"


def write_examples(path: Path, examples: Iterable[Example]) -> Path:
    """`path` must end in `SUFFIX`."""
    with files.drafting(path) as draft, draft.open("wb") as file:
        file.writelines(map(as_line, examples))
    return path


class StoredReader(Reader):
    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        return 2 * (source.suffix() == SUFFIX)

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        series = [field for field, kind in zip(fields, source.kinds(fields), strict=True) if kind == "series"]
        for number, line in source.numbered():
            try:
                example = json.loads(line)
            except ValueError:
                raise source.error("the file is damaged.", number) from None
            yield example | {field: np.array(example[field]) for field in series}
