"""CoNLL columns: a token on each line, with its tag last."""

import re
from collections import Counter
from collections.abc import Iterator

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.records import looks_like_json
from seqfw_plugins.formats.schemes import TAGGED, has_prefix, is_entity_tag, with_prefixes
from seqfw_plugins.tag.readers.sentences import Sentences, Token, tagged_examples

_SPACES = re.compile(" +")
_CHUNKS = {"NP", "VP", "PP", "NC", "VC"}
"""The types of phrases, which stand before the entities in CoNLL-2003."""
_JOINED = re.compile(r".+[/_][A-Z][-A-Z$]*")
_FORMAT = "Write a token and its tag on each line, and an empty line after each sentence."


class ConllReader(Reader):
    """A token and its tag on each line, in any tag scheme."""

    toy_files = {"toy.conll": "Zoë B-PER\nsings O\n"}
    toy_fields = TAGGED

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        return int(source.kinds(fields) == TAGGED and not source.is_binary() and not looks_like_json(source))

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        if "".join(source.sample()[:1]).startswith("#FORMAT=WebAnno"):
            raise source.error("this is WebAnno TSV, which seqfw does not read. Export it as CoNLL 2002.")
        _check_columns(source, fields[1])
        return tagged_examples(source, fields, lambda: _sentences(source, fields[1]))


def _check_columns(source: Source, field: str) -> None:
    tags: Counter[str] = Counter()
    phrases = swapped = joined = 0
    for _, sentence in _sentences(source, field):
        tags.update(tag for _, _, tag, _ in sentence)
        phrases += sum(" " in form.strip() or " " in tag or len(form + tag) > 30 for _, form, tag, _ in sentence)
        swapped += sum(is_entity_tag(form) for _, form, _, _ in sentence)
        joined += sum(bool(_JOINED.fullmatch(form) and _JOINED.fullmatch(tag)) for _, form, tag, _ in sentence)
        if tags.total() > 20_000:
            break
    if 2 * joined > tags.total():
        raise source.error(f"each token is joined to its tag, as in Ann/B-PER. {_FORMAT}")
    if with_prefixes(tags):
        return
    if 2 * swapped > (total := tags.total()):
        raise source.error(f"the tags stand before the tokens. Swap the columns. {_FORMAT}")
    if 2 * phrases > total or 2 * len(tags) > total > 100:
        raise source.error(f"this holds whole texts, not tagged tokens. {_FORMAT} Or mark entities: [Paris](city).")


def _sentences(source: Source, field: str) -> Sentences:
    lines = [line for line in source.sample() if not line.startswith("-DOCSTART-")]
    sample = [_cells(line) for line in [line for line in lines if not line.startswith("#")] or lines]
    widths = Counter(map(len, sample))
    width = max(2, max(widths, key=lambda size: (widths[size], size), default=2))
    numbered = width > 2 and all(cells[0].isdecimal() for cells in sample)
    rows = [cells for cells in sample if len(cells) == width]
    column = _tag_column(source, field, rows, first=1 + numbered, width=width)
    has_entities = all(is_entity_tag(cells[column]) for cells in rows)
    document = 0
    sentence: list[Token] = []
    for number, line in source.numbered():
        if not line.strip() or line.startswith("-DOCSTART-"):
            if sentence:
                yield {"document": document}, sentence
            sentence = []
            document += line.startswith("-DOCSTART-")
            continue
        cells = _cells(line)
        is_token = len(cells) == width and (not has_entities or is_entity_tag(cells[column]))
        if line.startswith("#") and not sentence and not is_token:  # a comment
            continue
        if len(cells) == width - 1 and line[0] == " ":  # The token is a space.
            cells.insert(0, " ")
        if len(cells) != width or not cells[numbered]:
            fault = "no tag" if len(cells) < width else "no token" if len(cells) == width else "too many columns"
            raise source.error(f"'{line[:40]}' has {fault}. {_FORMAT}", number)
        sentence.append(Token(number, cells[numbered], cells[column].strip()))
    if sentence:
        yield {"document": document}, sentence


def _tag_column(source: Source, field: str, rows: list[list[str]], first: int, width: int) -> int:
    """The last, unless it only nests entities inside those of the column before it."""
    if named := source.columns.get(field):
        if not named.isdecimal() or not first < int(named) <= width:
            raise source.error(f"data.{field} must be the number of a column of tags, from {first + 1} to {width}.")
        return int(named) - 1
    if width - first < 2 or not all(is_entity_tag(cells[-2]) for cells in rows):
        return width - 1
    outer, inner = (Counter(cells[i][2:] for cells in rows if has_prefix(cells[i])) for i in (-2, -1))
    are_chunks = not inner.keys() & outer.keys() and bool(outer.keys() & _CHUNKS)
    if inner.total() >= outer.total() or are_chunks:
        return width - 1
    both = f"Columns {width - 1} and {width} both hold entities, and the first is read"
    source.note(f"{both}. data.{field}={width} reads the other", "the whole file")
    return width - 2


def _cells(line: str) -> list[str]:
    # Only ASCII divides columns: U+3000 and a no-break space belong to tokens.
    line = line.rstrip()
    if "\t" not in line:
        return _SPACES.split(line.lstrip(" "))
    first, *rest = line.split("\t")
    return [first.strip(" ") or first[:1], *filter(None, rest)]
