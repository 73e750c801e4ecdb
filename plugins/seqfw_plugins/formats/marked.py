"""Texts with marks, `Fly to [Paris](city)`, in any file that holds texts."""

from collections.abc import Collection, Iterator

from seqfw import SeqfwError
from seqfw.data import Example, Query, Reader, Source, line_of
from seqfw_plugins.formats.by_label import ByLabelReader
from seqfw_plugins.formats.cells import open_table
from seqfw_plugins.formats.columns import JSON_SUFFIXES, TABLE_SUFFIXES
from seqfw_plugins.formats.fasttext import FastTextReader
from seqfw_plugins.formats.jsonl import RecordReader, lacks_spans
from seqfw_plugins.formats.marks import unmark
from seqfw_plugins.formats.records import looks_like_json
from seqfw_plugins.formats.spans import Rows, fits_records, spanned_examples, unmarked, without_spans
from seqfw_plugins.formats.table import TableReader
from seqfw_plugins.formats.text import TextReader

_READERS: list[type[Reader]] = [ByLabelReader, RecordReader, FastTextReader, TextReader, TableReader]


class MarkedReader(Reader):
    """The marks in a task's text are its spans. The file's own reader finds the text and the other fields."""

    toy_files = {"toy.txt": "[Zoë](PER) sings\n"}
    toy_fields = ("text", "spans")

    @classmethod
    def claim(cls, source: Source, fields: tuple[str, ...]) -> int:
        others = without_spans(source, fields)
        if others == fields or not fits_records(source, fields):
            return 0
        if not source.model:
            return 2 if has_marks(source) else int(len(others) > 1)
        # It outbids the reader that it wraps. Text that only looks marked, such as Markdown, keeps its offsets.
        known = {label[2:] for label in source.model.labels if label.startswith("B-")}
        is_marked = has_marks(source, known) and lacks_spans(source, fields)
        return is_marked and 1 + _reader(source, others).claim(source, others)

    def read(self, source: Source, fields: tuple[str, ...]) -> Iterator[Example]:
        return spanned_examples(source, fields, lambda: _rows(source, fields), typed=True)

    def queries(self, source: Source, fields: tuple[str, ...]) -> Iterator[Query]:
        others, name = without_spans(source, fields), source.inputs[fields[source.kinds(fields).index("text")]]
        for query in _reader(source, others).queries(source, others):
            if isinstance(query.inputs[name], str):
                query.inputs[name] = unmark(query.inputs[name])[0]
            yield query


def has_marks(source: Source, types: Collection[str] = ()) -> bool:
    """A few will do in a table or in JSON. Other files may be CoNLL's columns, where a token can look like a mark."""
    try:
        texts = ["\t".join(row) for _, row in open_table(source).sample] if source.is_binary() else source.sample()
    except SeqfwError:
        return False
    found = (unmark(text.replace('""', '"').replace('\\"', '"'))[1] for text in texts if "]" in text)
    marked = sum(any(name in types or not types for *_, name in spans) for spans in found)
    return marked > (0 if source.suffix() in TABLE_SUFFIXES + JSON_SUFFIXES or source.is_binary() else len(texts) / 50)


def _reader(source: Source, fields: tuple[str, ...]) -> Reader:
    best, lines = max(_READERS, key=lambda reader: reader.claim(source, fields)), source.sample()
    if best is TextReader and not source.model and (looks_like_json(source) or all("\t" in line for line in lines)):
        best = RecordReader if looks_like_json(source) else TableReader
    return best(best.Options())


def _rows(source: Source, fields: tuple[str, ...]) -> Rows:
    others, field = without_spans(source, fields), fields[source.kinds(fields).index("text")]
    for number, example in enumerate(_reader(source, others).read(source, others), 1):
        line = line_of(example) or number
        if example[field].strip():  # plain text has its empty lines
            example[field], spans = unmarked(source, example[field].strip(), line)
            yield line, [example.get(name, spans) for name in fields]
