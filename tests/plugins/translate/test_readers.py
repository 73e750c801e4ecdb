"""Parallel text."""

import pytest

from seqfw.errors import SeqfwError


def pairs(examples):
    return [(example["source"], example["target"]) for example in examples]


@pytest.mark.parametrize(
    "files",
    [
        ("a.csv", 'target,source\nHallo.,Hi.\n"Geh, bitte.",Go.\n'),
        ("a.txt", "Hi.\tHallo.\nGo.\tGeh, bitte.\n"),
        ("a.txt", "Hi.\tHallo.\tCC-BY 2.0 #1\nGo.\tGeh, bitte.\tCC-BY 2.0 #2\n"),
        ("a.jsonl", '{"source": "Hi.", "target": "Hallo."}\n{"source": "Go.", "target": "Geh, bitte."}\n'),
        ("a.en", "Hi.\nGo.\n\n", "a.de", "Hallo.\nGeh, bitte."),
        ("a.txt", "Hi.\tHallo.\n", "b.txt", "Go.\tGeh, bitte.\n"),
    ],
)
def test_layouts(read, files):
    assert pairs(read("translate", *files)) == [("Hi.", "Hallo."), ("Go.", "Geh, bitte.")]


@pytest.mark.parametrize("inside", "\u2028\u0085\r\t")
def test_only_a_line_feed_ends_a_line(read, inside):
    assert pairs(read("translate", "a", f"a{inside}b\nc\n", "b", "x\ny\n")) == [
        (f"a{inside}b", "x"),
        ("c", "y"),
    ]


def test_an_empty_side_leaves_the_rest_aligned(read, caplog):
    assert pairs(read("translate", "a", "a\n\nc\n", "b", "x\ny\nz\n")) == [("a", "x"), ("c", "z")]
    assert "no source are left out (1 in all: line 2)" in caplog.text


def test_different_lengths_are_refused(read):
    with pytest.raises(SeqfwError, match="3 and 2 lines"):
        read("translate", "a", "a\nb\nc\n", "b", "x\ny\n")


def test_a_column_of_ids_is_not_the_source(read):
    with pytest.raises(SeqfwError, match=r"data\.source"):
        read("translate", "a.tsv", "1\tHi.\tHallo.\n2\tGo.\tGeh.\n")
