"""CoNLL columns: a token on each line, with its tag last."""

import re
from collections import Counter
from collections.abc import Iterator
from unicodedata import east_asian_width

from seqfw.data import Example, Reader, Source
from seqfw_plugins.readers.schemes import TAGGED, entities, has_prefix, join_tokens

_SPACES = re.compile(" +")
_FORMAT = "Write a token and its tag on each line, and an empty line after each sentence."


class ConllReader(Reader):
    """A token and its tag on each line, in any tag scheme."""

    toy_files = {"toy.conll": "Zoë B-PER\nsings O\n"}
    toy_fields = TAGGED

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        return int(source.kinds(fields) == TAGGED and not source.is_workbook())

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        prefixed, by_character = _survey(source)
        for document, sentence in _sentences(source):
            # `1 .` is two words in an English file, whereas wide characters are never spaced.
            glued = all(len(form) == 1 for _, form, _ in sentence) and (
                by_character or any(form.isalpha() and east_asian_width(form) == "W" for _, form, _ in sentence)
            )
            text, spans = join_tokens((form, tag, not glued) for _, form, tag in sentence)
            if prefixed:
                for line, _, tag in sentence:
                    if tag != "O" and not has_prefix(tag):
                        raise source.error(f"the tag '{tag}' is neither O nor like B-PER, as the others are.", line)
                spans = entities(spans)
            yield {
                fields[0]: text,
                fields[1]: spans,
                "tagging": "entities" if prefixed else "words",
                "document": document,
            }


def _survey(source: Source) -> tuple[bool, bool]:
    """Whether the file's tags mark entities, and whether its tokens are characters."""
    tags: Counter[str] = Counter()
    characters = phrases = swapped = 0
    for _, sentence in _sentences(source):
        tags.update(tag for _, _, tag in sentence)
        characters += sum(len(form) == 1 for _, form, _ in sentence)
        phrases += sum(" " in form.strip() or " " in tag or len(form + tag) > 30 for _, form, tag in sentence)
        swapped += sum(form == "O" or has_prefix(form) for _, form, _ in sentence)
    total = tags.total()
    marked = sum(count for tag, count in tags.items() if has_prefix(tag))
    prefixed = tags["O"] == total or (marked > 0 and 2 * (marked + tags["O"]) > total)
    if not prefixed and 2 * swapped > total:
        raise source.error(f"the tags stand before the tokens. Swap the columns. {_FORMAT}")
    if not prefixed and (2 * phrases > total or 2 * len(tags) > total > 100):
        raise source.error(f"this holds whole texts, not tagged tokens. {_FORMAT}")
    return prefixed, characters >= 0.9 * total


def _sentences(source: Source) -> Iterator[tuple[int, list[tuple[int, str, str]]]]:
    """Each sentence's document, and the line, form and tag of its tokens."""
    sample = [_cells(line) for line in source.sample() if not line.startswith("-DOCSTART-")]
    widths = Counter(map(len, sample))
    width = max(2, max(widths, key=lambda size: (widths[size], size), default=2))
    numbered = width > 2 and all(cells[0].isdecimal() for cells in sample)
    document = 0
    sentence: list[tuple[int, str, str]] = []
    for number, line in source.numbered():
        if not line.strip() or line.startswith("-DOCSTART-"):
            if sentence:
                yield document, sentence
            sentence = []
            document += line.startswith("-DOCSTART-")
            continue
        cells = _cells(line)
        if len(cells) == width - 1 and line[0] == " ":  # The token is a space.
            cells.insert(0, " ")
        if len(cells) != width or not cells[numbered]:
            fault = "no tag" if len(cells) < width else "no token" if len(cells) == width else "too many columns"
            raise source.error(f"'{line[:40]}' has {fault}. {_FORMAT}", number)
        sentence.append((number, cells[numbered], cells[-1].strip()))
    if sentence:
        yield document, sentence


def _cells(line: str) -> list[str]:
    # Only ASCII divides columns: U+3000 and a no-break space belong to tokens.
    line = line.rstrip()
    if "\t" not in line:
        return _SPACES.split(line.lstrip(" "))
    first, *rest = line.split("\t")
    return [first.strip(" ") or first[:1], *filter(None, rest)]
