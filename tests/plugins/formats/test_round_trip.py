"""A table, however it is written, reads back as it was, or is refused with the name of a setting or a line."""

import csv
import io
import re

from hypothesis import HealthCheck, Phase, assume, given, settings
from hypothesis import strategies as st

from fields import typed_fields
from seqfw import SeqfwError
from seqfw.data.options import DataOptions
from seqfw.data.reading import read_examples

WORDS = st.sampled_from(
    ["a fine film", "so dull", "好看", "NA", "007", "text", "label", "a\tb\nc", *",;|\t\"'\n#\\", ", ", '""']
)
TEXTS = st.lists(WORDS, min_size=1, max_size=5).map("".join).map(str.strip).filter(bool)
SEEDED = settings(
    max_examples=150,
    phases=[Phase.generate],
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)


@st.composite
def tables(draw):
    """The rows of a text and a label, the file's name and content, and the settings that describe it."""
    labels = draw(st.sampled_from([("pos", "neg"), ("0", "1"), ("text", "image"), ("very good", "bad")]))
    texts = draw(st.lists(TEXTS, min_size=4, max_size=12, unique=True))
    rows = [
        (f"{text} was said {number}" if draw(st.booleans()) else text, labels[number % 2])
        for number, text in enumerate(texts)
    ]
    assume(("label", "text") not in rows)  # that is a header
    header, order = draw(st.booleans()), draw(st.sampled_from([1, -1]))
    delimiter, end = draw(st.sampled_from(",;\t|")), draw(st.sampled_from(["\n", "\r\n", "\r"]))
    quoting = draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    lines = []
    for row in [("text", "label")] * header + rows:
        csv.writer(line := io.StringIO(), delimiter=delimiter, quoting=quoting).writerow(row[::order])
        lines.append(line.getvalue().removesuffix("\r\n"))
    content = draw(st.sampled_from(["", "\ufeff"])) + end.join(lines) + draw(st.sampled_from(["", end]))
    columns = {} if header else dict(zip(("text", "label"), "12"[::order], strict=True))
    name = draw(st.sampled_from(["a.csv", "a.tsv", "a.txt"]))
    return rows, name, content, {"delimiter": delimiter, "quoting": True, "header": header, "columns": columns}


def read_back(path, content, installed, **options):
    path.write_bytes(content.encode())
    examples = read_examples([path], typed_fields(("text", "label")), DataOptions(reader=None, **options), installed)
    return [(example["text"], example["label"]) for example in examples]


@SEEDED
@given(tables())
def test_with_its_settings_a_table_reads_back(tmp_path, installed, table):
    rows, name, content, options = table
    assert read_back(tmp_path / name, content, installed, **options) == rows


@SEEDED
@given(tables())
def test_without_them_it_reads_back_or_is_refused_by_name(tmp_path, installed, table):
    rows, name, content, _ = table
    try:
        assert read_back(tmp_path / name, content, installed) == rows
    except SeqfwError as error:
        assert re.search(r"data\.(delimiter|quoting|header|text)|line \d", str(error))
