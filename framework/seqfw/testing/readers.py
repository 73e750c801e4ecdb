"""Checks a reader on its toy files. Each check returns what to change, or None."""

import gzip
import random
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from seqfw.data import Reader
from seqfw.data.source import Example, Source
from seqfw.errors import SeqfwError
from seqfw.registry import Entry, Registry
from seqfw.spec import resolve

_SAVINGS: dict[str, Callable[[bytes], bytes]] = {
    "a byte order mark": lambda content: b"\xef\xbb\xbf" + content,
    "CRLF": lambda content: content.replace(b"\n", b"\r\n"),
    "no last line end": lambda content: content.removesuffix(b"\n"),
    "gzip": gzip.compress,
}


class ReaderTrial:
    def __init__(self, entry: Entry, options: Mapping[str, Any], registry: Registry, folder: Path) -> None:
        self.reader = resolve("reader", {"type": registry.name_of(entry), **options}, registry).create(Reader)
        self.fields, self.folder = self.reader.toy_fields, folder
        self.as_folder = self.reader.folders

    def checks(self) -> dict[str, Callable[[], str | None]]:
        return {"shapes": self.shapes, "files as people save them": self.savings, "damaged files": self.damage}

    def shapes(self) -> str | None:
        if not self.reader.toy_files:
            return "has no `toy_files`. Set it to a file's name and content, and `toy_fields` to the fields in it."
        self.as_folder = self.as_folder and bool(self.reader.claim(self._source(bytes), self.fields))  # or its files
        if not self.reader.claim(self._source(bytes), self.fields):
            return "does not claim its own `toy_files`. Make `claim` return 1 or more for them."
        examples = self._read(bytes)
        if not examples or any(field not in example for example in examples for field in self.fields):
            return f"must yield a dict with the keys {', '.join(self.fields)} for each example."
        return None

    def savings(self) -> str | None:
        for name, save in _SAVINGS.items():
            if repr(self._read(save)) != repr(self._read(bytes)):
                return f"reads a file with {name} otherwise. Take its text from `source.lines` or `source.numbered`."
        return None

    def damage(self) -> str | None:
        generator = random.Random(0)

        def damaged(content: bytes) -> bytes:
            start = generator.randrange(len(content))
            return content[:start] + generator.choice([b"", b"\n", b"\xff", b"x"]) + content[start + 5 :]

        for _ in range(60):
            try:
                with suppress(SeqfwError):
                    self._read(damaged)
            except Exception as error:
                return f"raises {error!r} on a damaged file. Raise `source.error(message, line)` instead."
        return None

    def _source(self, save: Callable[[bytes], bytes]) -> Source:
        for name, content in self.reader.toy_files.items():
            (self.folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / "data" / name).write_bytes(save(content.encode()))
        if self.as_folder:
            return Source([self.folder / "data"])
        return Source([self.folder / "data" / name for name in self.reader.toy_files])

    def _read(self, save: Callable[[bytes], bytes]) -> list[Example]:
        return list(self.reader.read(self._source(save), self.fields))
