"""What holds for every file, whatever its format."""

import gzip
import io
import json
import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from fields import typed_fields
from seqfw.data import Source
from seqfw.data.options import DataOptions
from seqfw.data.reading import read_examples
from seqfw.errors import SeqfwError
from seqfw.options import Options, Part
from seqfw.registry import Entry

SAMPLES = [
    ("classify", "a.csv", "text,label\n好 café,pos\ndull,neg\n"),
    ("classify", "a.jsonl", '{"text": "好 café", "label": 1}\n{"text": "dull", "label": 0}\n'),
    ("classify", "a.txt", "__label__pos 好 café\n__label__neg dull\n"),
    ("translate", "a.tsv", "好\tgood\ncafé\tcoffee\n"),
    ("tag", "a.conll", "Zoë B-PER\nsings O\n\n好 O\n"),
    ("tag", "a.conllu", "# text = 好\n1\t好\t_\tADJ\t_\t_\t_\t_\t_\t_\n"),
    ("tag", "a.jsonl", '{"text": "Zoë sings", "spans": [{"start": 0, "end": 3, "label": "PER"}]}\n'),
    ("lm", "a.txt", "好 café\n\ndull\n"),
    (
        "qa",
        "a.json",
        '{"question": "Who?", "context": "Zoë", "answers": [{"text": "Zoë", "answer_start": 0}]}\n',
    ),
    ("forecast", "a.csv", "date,温度\n2024-01-01,1.5\n2024-01-02,2\n"),
]
CLASSIFY = ("text", "label")


@pytest.mark.parametrize(("task", "name", "text"), SAMPLES)
def test_the_way_a_file_is_saved_changes_nothing(read, task, name, text):
    clean = repr(read(task, name, text))
    for content in ("\ufeff" + text, text.replace("\n", "\r\n"), text.rstrip("\n")):
        assert repr(read(task, name, content)) == clean
    assert repr(read(task, f"我的 {name.upper()}.gz", gzip.compress(text.encode()))) == clean
    for encoding in ("gb18030", "utf-16"):
        assert repr(read(task, name, text.encode(encoding), encoding=encoding)) == clean


@pytest.mark.parametrize(
    ("word", "encoding"), [("很好", "gbk"), ("café", "latin-1"), ("good", "utf-16"), ("good", "utf-16-le")]
)
def test_another_encoding_needs_the_setting(read, word, encoding):
    content = f"text,label\n{word},pos\n".encode(encoding)
    with pytest.raises(SeqfwError, match=r"a\.csv, line [12].*data\.encoding"):
        read("classify", "a.csv", content)
    assert read("classify", "a.csv", content, encoding=encoding) == [{"text": word, "label": "pos"}]


def test_the_locale_does_not_pick_the_encoding(tmp_path):
    (tmp_path / "a.txt").write_bytes("好".encode())
    script = "from seqfw.data import Source; assert list(Source(['a.txt']).lines()) == ['\\u597d']"
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ | locale, check=True)


@pytest.mark.parametrize(
    ("task", "name", "content", "cause"),
    [
        ("classify", "a.csv", "", "is empty"),
        ("lm", "a.txt", "\ufeff\n \n", "is empty"),
        ("classify", "a.csv", "text,label\n", "header alone"),
        ("classify", "a.csv", "text,label\ngood,\n", "no examples.*no label"),
        ("classify", "a.csv.gz", gzip.compress(b"text,label\ngood,pos\n", mtime=0)[:-9], "cut short"),
        ("classify", "a.xlsx", "text,label\n", "not a readable workbook"),
        ("classify", "a.txt", "1 a fine , warm film\n0 dull\n0 too long\n", "not a table"),
        ("classify", "a.tab", "Category\tText\nd\tstring\nclass\t\n\nx\tsome words\n", "Orange"),
        ("classify", "a.conll", "Zoë\tB-PER\nsings\tO\n\nRain\tO\nfalls\tO\n", "tagged tokens"),
        ("tag", "a.tsv", "text\tlabel\nso good\tpos\nso dull\tneg\n", "whole texts"),
        ("translate", "a.csv", "text,label\ngood,pos\n", "data.source"),
        ("translate", "a.de", "Ein Hund.\nEine Katze.\n", "two line-aligned files"),
        ("qa", "a.csv", "text,label\ngood,pos\n", "cannot find question"),
        ("forecast", "a.csv", "text,label\ngood,1\ndull,0\n", "data.series"),
    ],
)
def test_a_refusal_names_the_cause(read, task, name, content, cause):
    with pytest.raises(SeqfwError, match=f"{name}.*{cause}"):
        read(task, name, content)


def test_a_folder_a_missing_file_and_an_unknown_encoding(tmp_path, read):
    with pytest.raises(SeqfwError, match="is a folder"):
        list(Source([tmp_path]).lines())
    with pytest.raises(SeqfwError, match="no such file"):
        list(Source([tmp_path / "absent"]).lines())
    with pytest.raises(SeqfwError, match="'klingon' is not an encoding"):
        read("lm", "a.txt", "a", encoding="klingon")


def test_standard_input_is_read_again_and_reported_once(monkeypatch, installed, caplog):
    monkeypatch.setattr(sys, "stdin", SimpleNamespace(buffer=io.BytesIO(b"text,label\ngood,pos\ndull,\n")))
    examples = read_examples([Path("-")], typed_fields(CLASSIFY), DataOptions(reader=None), installed)
    next(iter(examples))
    assert list(examples) == list(examples) == [{"text": "good", "label": "pos"}]
    assert caplog.messages == ["standard input: Rows with no label are left out (1 in all: line 3)."]


def test_several_files_are_read_in_turn(read):
    assert read("lm", "a.txt", "one\n\n", "b.csv", "id,text\n1,two\n") == [{"text": t} for t in ("one", "", "two")]


def test_a_named_reader_is_used_and_a_broken_one_is_skipped(tmp_path, installed, caplog):
    path = tmp_path / "a.csv"
    path.write_bytes(b"id,text\n1,one\n")
    entry = installed.find("reader", "text")
    options = DataOptions(reader=Part(entry, entry.load(), Options(), "data.reader", installed))
    assert list(read_examples([path], typed_fields(("text",)), options, installed)) == [
        {"text": "id,text"},
        {"text": "1,one"},
    ]
    entries = [
        Entry("reader", "broken", "absent_module:Reader", "", "mine", ""),
        *installed.entries("reader"),
    ]
    registry = SimpleNamespace(entries=lambda kind: entries)
    assert list(read_examples([path], typed_fields(("text",)), DataOptions(reader=None), registry)) == [{"text": "one"}]
    assert "'broken'" in caplog.text


PIECES = [
    *'\n\n\t,;" \r\0{}[]:#_-.01²好',
    "\u3000",
    "text",
    "label",
    "null",
    "B-",
    "1e999",
    "-DOCSTART-",
    "\\ud800",
]


@pytest.mark.parametrize(("task", "name", "text"), [*SAMPLES, ("classify", "a.xlsx", "PK\3\4")])
@settings(max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(data=st.data())
def test_any_bytes_give_examples_or_our_error(read, task, name, text, data):
    start = data.draw(st.integers(0, len(text)))
    end = start + data.draw(st.integers(0, 8))
    edits = st.lists(st.sampled_from(PIECES), max_size=6).map(lambda p: text[:start] + "".join(p) + text[end:])
    with suppress(SeqfwError):
        assert read(task, name, data.draw(edits | st.binary()))


@pytest.mark.parametrize("form", [str, float])
def test_offsets_may_be_written_as_text_or_with_a_point(read, form):
    asked = {"question": "Who?", "context": "Al, Al", "answers": [{"text": "Al", "answer_start": form(4)}]}
    assert read("qa", "a.jsonl", json.dumps(asked))[0]["answers"] == [(4, "Al")]
    tagged = {"text": "Al, Al", "spans": [[form(4), form(6), "PER"]]}
    assert read("tag", "a.jsonl", json.dumps(tagged))[0]["spans"] == [(4, 6, "PER")]


def test_plain_text_with_no_line_feed_is_divided_at_carriage_returns(read):
    assert read("lm", "a.txt", "one\rtwo\r") == [{"text": "one"}, {"text": "two"}]
    assert read("lm", "a.txt", "one\rtwo\n") == [{"text": "one\rtwo"}]


@pytest.mark.parametrize(("first", "other"), [("pos", "pos."), ("pos", "ｐｏｓ"), ("1", "1.0")])
def test_labels_that_differ_only_in_form_are_reported(read, caplog, first, other):
    read("classify", "a.csv", f"text,label\ngood,{first}\nfine,{other}\n")
    assert f"'{other}' and '{first}' differ only" in caplog.text
