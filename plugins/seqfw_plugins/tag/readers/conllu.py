"""CoNLL-U, the format of Universal Dependencies."""

import re
from collections.abc import Iterator
from itertools import groupby

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.schemes import TAGGED, join_tokens

_ID = re.compile(r"(\d{1,9})(?:([-.])(\d{1,9}))?")


class ConlluReader(Reader):
    """Words and their universal parts of speech, spaced as in the raw text."""

    toy_files = {"toy.conllu": "1\tZoë\t_\tPROPN\t_\t_\t_\t_\t_\t_\n"}
    toy_fields = TAGGED

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        if source.kinds(fields) != TAGGED:
            return 0
        cells = next((line for line in source.sample() if not line.startswith("#")), "").strip().split("\t")
        return 3 if len(cells) == 10 and _ID.fullmatch(cells[0]) else 2 * (source.suffix() == ".conllu")

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        for filled, group in groupby(source.numbered(), lambda item: bool(item[1].strip())):
            lines = list(group)
            if filled and (words := _words(source, lines)):
                text, spans = join_tokens(words)
                example = {fields[0]: text, fields[1]: spans, "tagging": "words", "document": 0}
                yield from source.located(example, lines[0][0])


def _words(source: Source, lines: list[tuple[int, str]]) -> list[tuple[str, str, bool]]:
    words: list[tuple[str, str, bool]] = []
    multiwords = []
    for number, line in lines:
        if line.lstrip().startswith("#"):
            continue
        cells = line.strip().split("\t")
        if len(cells) != 10 or not cells[1] or not (index := _ID.fullmatch(cells[0])):
            raise source.error("a CoNLL-U row has a word's number and nine more columns, divided by tabs.", number)
        spaced = "SpaceAfter=No" not in cells[9].split("|")
        if index[2] == "-":
            multiwords.append((int(index[1]) - 1, int(index[3]), cells[1], spaced))
        elif not index[2]:
            if cells[3] in ("", "_"):
                raise source.error(f"'{cells[1]}' has no tag. Give its part of speech in column 4.", number)
            if int(index[1]) != len(words) + 1:
                raise source.error(f"word {len(words) + 1} is due. End each sentence with an empty line.", number)
            words.append((cells[1], cells[3], spaced))
    for start, end, surface, spaced in multiwords:
        parts = words[start:end]
        # "don't" is "do" and "n't" side by side. "du" cannot be cut into "de" and "le", which stay apart.
        apart = "".join(form for form, _, _ in parts) != surface
        words[start:end] = [
            (form, tag, spaced if i == len(parts) else apart) for i, (form, tag, _) in enumerate(parts, 1)
        ]
    return words
