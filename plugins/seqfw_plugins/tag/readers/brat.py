"""brat's standoff format: `a.txt`, and its entities in `a.ann`."""

import re
from collections.abc import Iterator
from pathlib import Path

from seqfw.data import Example, Reader, Source, files_in
from seqfw_plugins.formats.schemes import TAGGED, Span
from seqfw_plugins.formats.spans import from_utf16, tidied

_ENTITY = re.compile(r"T\S*\t(\S+) (\d{1,18}) ((?:\d+;\d+ )*)(\d{1,18})\t(.*)")


class BratReader(Reader):
    """Either file of a pair, or a folder of pairs. Each line of a text is an example."""

    folders = True
    toy_files = {"toy/a.txt": "Zoë sings\n", "toy/a.ann": "T1\tPER 0 3\tZoë\n"}
    toy_fields = TAGGED

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        return 3 * (source.kinds(fields) == TAGGED and bool(_annotations(source.paths[0])))

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        for document, path in enumerate(_annotations(source.paths[0])):
            text = "\n".join(source.beside(path.with_suffix(".txt")).lines())
            spans = tidied(source, text, _entities(source, path, text), path.name)
            start = 0
            for end in [*(found.start() for found in re.finditer("\n", text)), len(text)]:
                if any(first <= end < last for first, last, _ in spans):  # an entity goes on in the next line
                    continue
                inside = [(first - start, last - start, label) for first, last, label in spans if start <= first < end]
                if text[start:end].strip():
                    example = {fields[0]: text[start:end], fields[1]: inside, "tagging": "entities"}
                    yield from source.located(example | {"document": document}, path.name)
                start = end + 1


def _annotations(path: Path) -> list[Path]:
    if path.is_dir():
        return [file for file in files_in(path) if file.suffix == ".ann"]
    is_pair = path.suffix == ".ann" or (path.suffix == ".txt" and path.with_suffix(".ann").is_file())
    return [path.with_suffix(".ann")] if is_pair else []


def _entities(source: Source, path: Path, text: str) -> Iterator[Span]:
    """Each entity quotes its text, which shows what its offsets count."""
    file, with_returns = source.beside(path), text.replace("\n", "\r\n")
    for number, line in file.numbered():
        if not line.startswith("T"):  # a relation, an event or a note
            continue
        if not (found := _ENTITY.fullmatch(line)):
            raise file.error("an entity is written as T1, a tab, PER 0 3, a tab, and its text.", number)
        label, start, gaps, end, quoted = found.groups()
        given = (int(start), int(end), label)
        candidates = [given, _without_returns(with_returns, given)]
        if not any(_quotes(text, span, quoted) for span in candidates):
            candidates = from_utf16(text, candidates)
        if span := next((span for span in candidates if _quotes(text, span, quoted)), None):
            yield span
        else:
            reason = "in several parts" if gaps else "whose offsets miss their text"
            source.note(f"Entities {reason} are left out", f"{path.name} line {number}")


def _without_returns(text: str, span: Span) -> Span:
    start, end, label = span
    return start - text.count("\r", 0, start), end - text.count("\r", 0, end), label


def _quotes(text: str, span: Span, quoted: str) -> bool:
    return text[span[0] : span[1]].replace("\n", " ") == quoted
