"""Labelled texts, in tables, JSON Lines and fastText's lines."""

import io
import zipfile

import pytest

from seqfw.errors import SeqfwError

CLEAN = [("so good", "pos"), ("dull", "neg")]


def pairs(examples):
    return [(example["text"], example["label"]) for example in examples]


def workbook(rows):
    def cell(value):
        return f'<c t="inlineStr"><is><t>{value}</t></is></c>' if isinstance(value, str) else f"<c><v>{value}</v></c>"

    sheet = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
    kinds = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
    link = '<Relationships><Relationship Id="a" Type="{}/{}" Target="{}"/></Relationships>'
    with zipfile.ZipFile(content := io.BytesIO(), "w") as book:
        book.writestr("_rels/.rels", link.format(kinds, "officeDocument", "xl/workbook.xml"))
        book.writestr("xl/_rels/workbook.xml.rels", link.format(kinds, "worksheet", "worksheets/a.xml"))
        book.writestr(
            "xl/workbook.xml",
            f'<workbook xmlns:r="{kinds}"><sheets><sheet name="A" sheetId="1" r:id="a"/></sheets></workbook>',
        )
        book.writestr("xl/worksheets/a.xml", f"<worksheet><sheetData>{sheet}</sheetData></worksheet>")
    return content.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        "text;label\nso good;pos\ndull;neg\n",
        "text\tlabel\nso good\tpos\ndull\tneg\n",
        "text,label\rso good,pos\rdull,neg\r",
        "\ntext,label\n\nso good,pos\n,\ndull,neg\n\n",
        "Reviews, 2024\n\nText, LABEL \nso good,pos \ndull, neg\n",
        "label,review\npos,so good\nneg,dull\n",
        ",label,review\n0,pos,so good\n1,neg,dull\n",
        "review,sentiment\nso good,pos\ndull,neg\n",
        '"id","text","label"\n"1","so good","pos"\n"2","dull","neg"\n',
        "so good,pos\ndull,neg\n",
        "pos\tso good\nneg\tdull\n",
        '{"Text": "so good", "label": "pos "}\n\n{"Text": "dull", "label": ["neg"]}\n',
        '[\n {"review": "so good", "label": "pos"},\n {"review": "dull", "label": "neg"}\n]\n',
        "__label__pos so good\n\ndull __label__neg\n",
    ],
)
def test_layouts(read, content):
    assert pairs(read("classify", "a.txt", content)) == CLEAN


def test_labels_that_are_numbers_become_strings(read):
    expected = [("007", "1"), ("dull", "0")]
    assert pairs(read("classify", "a.csv", "text,label\n007,1\ndull,0\n")) == expected
    assert pairs(read("classify", "a.jsonl", '{"text":"007","label":1}\n{"text":"dull","label":0.0}')) == expected
    book = workbook([["Reviews"], ["Text", "Label"], ["007", 1], ["dull", 0]])
    assert pairs(read("classify", "a.xlsx", book)) == expected


@pytest.mark.parametrize("text", ["NA", "null", "None", "007", "a\rb", "a\u2028b", '5" disk', "x" * 200_000], ids=len)
def test_a_text_is_kept_as_it_is(read, text):
    assert pairs(read("classify", "a.csv", f"text,label\n{text},pos\n")) == [(text, "pos")]


@pytest.mark.parametrize(
    ("delimiter", "rows", "texts"),
    [
        ("\t", '"so good\tpos\ndull\tneg', ['"so good', "dull"]),
        ("\t", '"so good\tpos\ndull"\tneg\na 5" disk\tneg', ['"so good', 'dull"', 'a 5" disk']),
        ("\t", '"Look," she said\tpos', ['"Look," she said']),
        ("\t", '"a ""b"""\tpos\n"c\nd"\tneg\n"e\tf"\tneg', ['a "b"', "c\nd", "e\tf"]),
        (",", '"a, b\n\nc",pos', ["a, b\n\nc"]),
        (",", f'"{"x" * 200_000}",pos', ["x" * 200_000]),
    ],
    ids=range(6),
)
def test_quotes(read, delimiter, rows, texts):
    assert [text for text, _ in pairs(read("classify", "a.csv", f"text{delimiter}label\n{rows}\n"))] == texts


@pytest.mark.parametrize(
    ("content", "columns", "message"),
    [
        ("id,review,label\n1,good,pos\n", {}, r"'id', 'review', 'label'.*data\.text and data\.label"),
        ("id,review,label\n1,good,pos\n", {"text": "reveiw"}, "Did you mean 'review'"),
        ("text,label\ngood, warm,pos\n", {}, "line 2: the row has 3 cells"),
        ('text,label\n"good,pos\ndull,neg\n', {}, "line 2: a quoted cell"),
        ("text,Text,label\na,b,c\n", {}, "2 columns are named 'text'"),
        ("Go on.\tWeiter so.\nI see.\tIch sehe.\n", {}, "not clear which columns"),
        ("__label__a __label__b good\n", {}, "line 1: the line has 2 labels"),
        ('{"text": "a", "label": ["x", "y"]}\n', {}, "line 1: the label holds several"),
        ('{"text": "a", "label": "x"}\n{"text": "b"\n', {}, "line 2: this is not valid JSON"),
    ],
)
def test_refusals(read, content, columns, message):
    with pytest.raises(SeqfwError, match=message):
        read("classify", "a.txt", content, **columns)


def test_named_columns_and_other_fields(read):
    table = "id,Review,stars,rating\n1,good,5,A\n"
    assert pairs(read("classify", "a.csv", table, text="review", label="stars")) == [("good", "5")]
    assert read("rate", "a.csv", table, text="review") == [{"text": "good", "rating": "A"}]
    assert read("rate", "a.jsonl", '{"text": "good", "rating": 4.5}') == [{"text": "good", "rating": "4.5"}]


def test_a_header_of_unknown_names_is_not_an_example(read, caplog):
    assert pairs(read("classify", "a.csv", "Avis,Note\nso good,a\ndull,a\nbad,a\nfine,a\n"))[0] == (
        "so good",
        "a",
    )
    assert "taken as a header" in caplog.text


def test_rows_around_the_table_are_reported(read, caplog):
    examples = read("classify", "a.csv", "Input,Output\nreview,label\ngood,1\nTotal,1\n")
    assert pairs(examples) == [("good", "1"), ("Total", "1")]
    assert "above the header are left out (1 in all: line 1)" in caplog.text
    assert "if it is a total (1 in all: line 4)" in caplog.text


def test_suspect_rows_are_reported(read, caplog):
    examples = read("classify", "a.csv", "text,label\na,pos\nb,\n,neg\nc\nd,Pos\n")
    assert pairs(examples) == [("a", "pos"), ("d", "Pos")]
    assert "no label are left out (2 in all: line 3, line 5)" in caplog.text
    assert "no text are left out (1 in all: line 4)" in caplog.text
    assert "'Pos' and 'pos' differ only in case" in caplog.text


@pytest.mark.parametrize("header", ["tweet_id,text", "idx,text", "Unnamed: 0,text", "PhraseId,label"])
def test_a_column_of_ids_is_neither_label_nor_text(read, header):
    with pytest.raises(SeqfwError, match="not clear which columns"):
        read("classify", "a.csv", f"{header}\n1,good\n2,bad\n")
    assert read("classify", "a.csv", "label_id,text\n1,good\n") == [{"text": "good", "label": "1"}]
