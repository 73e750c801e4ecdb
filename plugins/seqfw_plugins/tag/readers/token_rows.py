"""A table with a token on each row, and a column that tells the sentences apart."""

import re
from collections.abc import Iterator
from itertools import islice

from seqfw.data import Example, Reader, Source
from seqfw_plugins.formats.cells import Table, open_table
from seqfw_plugins.formats.columns import TABLE_SUFFIXES, find_column
from seqfw_plugins.formats.marked import has_marks
from seqfw_plugins.formats.schemes import TAGGED
from seqfw_plugins.tag.readers.sentences import Sentences, Token, tagged_examples

_SENTENCE = re.compile(r"sent(ence)?[ _]?(id|idx|index|number|no|#)?:?", re.IGNORECASE)
_DOCUMENT = re.compile(r"doc(ument)?[ _]?(id|idx|index|number|no|#)?", re.IGNORECASE)
_TOKENS, _TAGS = ("word", "words", "token", "tokens"), ("tag", "tags", "label", "labels", "ner", "ner_tag", "ner_tags")


class TokenRowsReader(Reader):
    """A sentence ends where that column changes. An empty cell there continues it."""

    toy_files = {"toy.csv": "sentence_id,words,labels\n0,Zoë,B-PER\n0,sings,O\n"}
    toy_fields = TAGGED

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        if source.kinds(fields) != TAGGED:
            return 0
        first = "".join(source.sample()[:1])
        if any(_SENTENCE.fullmatch(name.strip('" ')) for name in re.split("[,;\t]", first)[:-1]) and re.search(
            r"(?i)\b(words?|tokens?)\b", first
        ):
            return 3
        is_table = source.suffix() in TABLE_SUFFIXES and source.suffix() not in (".tsv", ".tab")  # CoNLL is often so
        has_columns = source.is_workbook() or first.count(",") + first.count(";") > 1
        return 2 * bool(source.settings.get("sentence_column") or (is_table and has_columns and not has_marks(source)))

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        table = open_table(source, [*_TOKENS, *_TAGS, *source.columns.values()])
        header = table.names
        wanted = source.settings.get("sentence_column")
        sentence = next(
            (i for i, name in enumerate(header) if (name == wanted if wanted else _SENTENCE.fullmatch(name))), None
        )
        token, tag = find_column(source, header, fields[0], _TOKENS), find_column(source, header, fields[1], _TAGS)
        if sentence is None or token is None or tag is None:
            raise source.error(
                f"it is not clear which columns hold the sentence, the token and the tag. "
                f"They are: {', '.join(header)[:200]}. "
                f"Name them with data.sentence_column, data.{fields[0]} and data.{fields[1]}."
            )
        return tagged_examples(source, fields, lambda: _sentences(source, table, (sentence, token, tag)))


def _sentences(source: Source, table: Table, columns: tuple[int, int, int]) -> Sentences:
    header = table.names
    documents = [i for i, name in enumerate(header) if _DOCUMENT.fullmatch(name)]
    current, width = [""], len(header)
    tokens: list[Token] = []
    for line, cells in islice(table.rows(), table.top + 1, None):
        if len(cells) > width:
            raise source.error("the row has more cells than the header. Put quotes around its token.", line)
        sentence, form, tag = (cells[i] if i < len(cells) else "" for i in columns)
        # Each document may number its sentences anew.
        if sentence and (key := [sentence, *(cells[i] for i in documents if i < len(cells))]) != current:
            if tokens:
                yield {}, tokens
            current, tokens = key, []
        if not tag:
            raise source.error(f"'{form[:40]}' has no tag.", line)
        if form:
            tokens.append(Token(line, form, tag))
        else:
            source.note("Rows with no token are left out", line)
    if tokens:
        yield {}, tokens
