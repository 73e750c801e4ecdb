"""CoNLL columns, CoNLL-U and character spans."""

import json

import pytest

from seqfw.errors import SeqfwError


def cut(example):
    return [(example["text"][start:end], label) for start, end, label in example["spans"]]


@pytest.mark.parametrize(
    "tags",
    [
        "I-P B-P O I-L I-L I-L",
        "B-P B-P O B-L I-L I-L",
        "S-P S-P O B-L I-L E-L",
        "U-P U-P O B-L I-L L-L",
        "S-P S-P O B-L M-L E-L",
    ],
)
def test_every_scheme_gives_the_same_entities(read, tags):
    words = ["Ann", "Bob", "in", "New", "York", "City"]
    [example] = read("tag", "a", "".join(f"{w} NN {t}\n" for w, t in zip(words, tags.split(), strict=True)))
    assert cut(example) == [("Ann", "P"), ("Bob", "P"), ("New York City", "L")]
    assert example["tagging"] == "entities"


@pytest.mark.parametrize(
    ("content", "texts", "found"),
    [
        ("# O\n#sale B-X\n", ["# #sale"], [("#sale", "X")]),
        ("Rain\tO\n\t\nZoë\tB-X\n", ["Rain", "Zoë"], [("Zoë", "X")]),
        ("我 O\n  O\n\u3000 O\n京 S-X\n", ["我 \u3000京"], [("京", "X")]),
        ("我\tO\n \tO\n京\tS-X\n", ["我 京"], [("京", "X")]),
        ("10\u00a0000 O\nZoë B-X\n", ["10\u00a0000 Zoë"], [("Zoë", "X")]),
        ("1 O\n9 O\n8 O\n4 O\n年 S-X\n\n1 O\n. O\n", ["1984年", "1."], [("年", "X")]),
        ("Rain O\nfalls O\n\n1 O\n. O\n", ["Rain falls", "1 ."], []),
        ("1\tZoë\tB-X\n2\tsings\tO\n", ["Zoë sings"], [("Zoë", "X")]),
    ],
)
def test_tokens_are_joined_with_their_tags_in_line(read, content, texts, found):
    examples = read("tag", "a", content)
    assert [example["text"] for example in examples] == texts
    assert [span for example in examples for span in cut(example)] == found


def test_documents(read):
    examples = read("tag", "a", "-DOCSTART- O\nRain O\n-DOCSTART- O\n\nSun O\n")
    assert [(e["text"], e["document"]) for e in examples] == [("Rain", 1), ("Sun", 2)]


def test_tags_without_prefixes_and_with_few_outside_get_a_warning(read, caplog):
    [example] = read("tag", "a", "Ann PER\nLee PER\nof O\nNew LOC\nYork LOC\n")
    assert example["tagging"] == "words" and "write them like B-PER" in caplog.text


def test_tags_without_prefixes_mark_words(read):
    [example] = read("tag", "a", "Dog NN\nfood NN\n( -LRB-\n")
    assert (cut(example), example["tagging"]) == ([("Dog", "NN"), ("food", "NN"), ("(", "-LRB-")], "words")


@pytest.mark.parametrize(
    "content", ["Zoë B-X\nsings\nwell O\n", "Zoë NN B-X\nsings VB\nwell RB O\n", "Zoë B-X\nsings 0\nwell O\n"]
)
def test_a_missing_tag_is_refused_by_line(read, content):
    with pytest.raises(SeqfwError, match=r"a\.conll, line 2: .*tag"):
        read("tag", "a.conll", content)


def test_conllu(read):
    rows = ["1-2 don't _ _", "1 do AUX _", "2 n't PART _", "2.1 go VERB _", "3-4 du _ SpaceAfter=No"]
    rows += ["3 de ADP _", "4 le DET _", "5 # SYM SpaceAfter=No", "6 . PUNCT _"]
    lines = ["{}\t{}\t_\t{}\t_\t_\t_\t_\t_\t{}\n".format(*row.split()) for row in rows]
    [example] = read("tag", "a.txt", "# sent_id = 1\n" + "".join(lines))
    assert (example["text"], example["tagging"]) == ("don't de le#.", "words")
    assert cut(example) == [
        ("do", "AUX"),
        ("n't", "PART"),
        ("de", "ADP"),
        ("le", "DET"),
        ("#", "SYM"),
        (".", "PUNCT"),
    ]


@pytest.mark.parametrize(
    "spans",
    [
        {"label": [[9, 14, "L"], [2, 6, "P"]]},
        {"entities": [{"start_offset": s, "end_offset": e, "label": x} for s, e, x in [(2, 5, "P"), (9, 14, "L")]]},
        {
            "spans": [{"start": 2, "end": 5, "label": "P"}, {"start": 9, "end": 14, "label": "L"}],
            "answer": "accept",
        },
    ],
)
def test_character_spans(read, spans):
    [example] = read("tag", "a.jsonl", json.dumps({"text": "😀 Zoë in Paris", **spans}))
    assert cut(example) == [("Zoë", "P"), ("Paris", "L")]


def test_faulty_spans_are_counted(read, caplog):
    records = [
        {"text": "New York", "spans": [[0, 3, "A"], [0, 8, "B"], [4, 8, "C"], [4, 99, "D"]]},
        {"text": "Rain", "spans": [], "answer": "reject"},
    ]
    [example] = read("tag", "a.jsonl", "\n".join(map(json.dumps, records)))
    assert cut(example) == [("New York", "B")]
    assert "overlap an earlier or longer one are left out (2 in all" in caplog.text
    assert "outside their text" in caplog.text
    assert "rejected" in caplog.text


def test_a_column_of_sentence_numbers_is_skipped(read):
    examples = read("tag", "a", "7\tZoë\tB-PER\n7\tsings\tO\n\n8\tRain\tO\n8\tfalls\tO\n")
    assert [(item["text"], cut(item)) for item in examples] == [("Zoë sings", [("Zoë", "PER")]), ("Rain falls", [])]


def test_tags_before_tokens_are_refused(read):
    with pytest.raises(SeqfwError, match="tags stand before the tokens"):
        read("tag", "a", "O\twhat\nB-Genre\tcomedy\n\n" * 200)


def test_json_with_no_spans_is_not_taken_for_columns(read):
    with pytest.raises(SeqfwError, match="spans"):
        read("tag", "a.jsonl", '{"text": "Ann left"}\n')
