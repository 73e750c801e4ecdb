"""Each guess about a table has a setting, and `predict` reads what `train` does."""

import csv
import dataclasses
import datetime
import json
import random

import pandas as pd
import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

import seqfw
import toys
from seqfw import SeqfwError
from seqfw.data import DataOptions, Field
from seqfw.data.given import as_files
from seqfw.data.reading import read_examples
from seqfw.prediction.answers import AnswerForm
from seqfw.prediction.description import Description, Input
from seqfw.prediction.queries import read_queries

LABELLED, RATED = (Field("text"), Field("label", "label")), (Field("text"), Field("value", "number"))
CLASSIFIER = Description(
    "classify", "raw", AnswerForm("raw"), (Input("text"),), 1000, package="seqfw", labels=["neg", "pos"]
)
CLASSIFIER = dataclasses.replace(CLASSIFIER, fields={"text": "text", "label": ""})
MODELS = {
    "classify": CLASSIFIER,
    "regress": dataclasses.replace(CLASSIFIER, head="regress", labels=[], fields={"text": "text", "value": ""}),
    "tag": dataclasses.replace(CLASSIFIER, head="tag", labels=["PER"], fields={"text": "text", "spans": ""}),
    "translate": dataclasses.replace(CLASSIFIER, head="translate", labels=[], fields={"source": "text", "target": ""}),
    "a plugin's": dataclasses.replace(CLASSIFIER, head="mood", package="gone", fields={"post": "text", "mood": ""}),
}
TEXTS = ["A fine film", "Dull from the start"]


@pytest.fixture
def file(tmp_path):
    def file(name, content):
        (tmp_path / name).write_text(content, "utf-8", newline="")
        return tmp_path / name

    return file


@pytest.fixture
def learnt(installed):
    def learnt(path, fields=LABELLED, **settings):
        examples = read_examples([path], fields, DataOptions(reader=None, **settings), installed)
        return [tuple(example[field.name] for field in fields) for example in examples]

    return learnt


@pytest.fixture
def asked(installed):
    def asked(path, head="classify", run={}, **given):  # noqa: B006
        model = dataclasses.replace(MODELS[head], spec={"data": run})
        return [query.inputs["text"] for query in read_queries(path, model, installed, given)]

    return asked


def workbook(path, sheets, hidden=(), merged=()):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for cells in merged:
                sheet.merge_range(cells, "")
            for number, row in enumerate(rows):
                sheet.write_row(number, 0, row)
            if name in hidden:
                sheet.hide()
    return path


@pytest.mark.parametrize("first", range(4))
def test_a_label_named_text_makes_no_header(file, learnt, first):
    rows = [(f"This is message number {n}.", "text" if n % 4 == first else "image") for n in range(12)]
    assert learnt(file("a.csv", "".join(f"{label},{text}\n" for text, label in rows))) == rows
    assert learnt(file("b.csv", "".join(f"{text},{label}\n" for text, label in rows))) == rows


def test_a_doubtful_header_is_refused_until_it_is_set(file, learnt):
    path = file("a.csv", "text,Hello there my friend\n" + "".join(f"image,See the photo {n}\n" for n in range(6)))
    with pytest.raises(SeqfwError, match=r"line 1.*data\.header"):
        learnt(path)
    assert learnt(path, header=False)[0] == ("Hello there my friend", "text")


def test_settings_win_over_guesses(file, learnt):
    path = file("a.csv", "7~a, b~pos\n8~c, d~neg\n")
    columns = {"text": "2", "label": "3"}
    assert learnt(path, delimiter="~", header=False, columns=columns) == [("a, b", "pos"), ("c, d", "neg")]
    path = file("b.tsv", "What was said\tHow it was meant\nA fine film\tpos\nDull from the start\tneg\n")
    assert learnt(path, delimiter="tab", header=True) == list(zip(TEXTS, ["pos", "neg"], strict=True))


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["3.800", "0.500"], [3.8, 0.5]),
        (["3.800", "4", "5"], [3.8, 4, 5]),
        (["1.200", "950", "1.200,5"], [1200, 950, 1200.5]),
        (["1,200", "$1,200.50"], [1200, 1200.5]),
        (["1.200", "950"], None),
        (["950"] * 1500 + ["1.200"], None),
    ],
)
def test_a_point_that_may_group_thousands(file, learnt, cells, values):
    path = file("a.tsv", "text\tvalue\n" + "".join(f"a\t{cell}\n" for cell in cells))
    if values:
        assert [value for _, value in learnt(path, RATED)] == values
    else:
        with pytest.raises(SeqfwError, match=r"'1\.200'.*data\.decimal"):
            learnt(path, RATED)
        assert {value for _, value in learnt(path, RATED, decimal=",")} == {950, 1200}


@pytest.mark.parametrize("delimiter", ["\t", ";", "|"])
def test_a_row_that_ends_in_empty_cells_does_not_make_thousands_commas_the_delimiter(file, learnt, delimiter):
    rows = [("date", "sales", "price"), *((f"2024-01-0{day}", f"1,20{day}.5", "3") for day in range(1, 5))]
    rows.append(("2024-01-05", "1,205.5", ""))
    path = file("a.txt", "".join(delimiter.join(row) + "\n" for row in rows))
    [(series,)] = learnt(path, (Field("series", "series", gaps=True),))
    assert series[:, 0].tolist() == [1201.5, 1202.5, 1203.5, 1204.5, 1205.5]


def test_typed_values_are_not_guessed_again(tmp_path, learnt):
    rows = [("a", 998), ("b", 1.204)]
    [frame] = as_files(pd.DataFrame(rows, columns=["text", "value"]), RATED, tmp_path)
    book = workbook(tmp_path / "a.xlsx", {"A": [("text", "value"), *rows]})
    assert learnt(frame, RATED) == learnt(book, RATED) == learnt(book, RATED, decimal=",") == rows


def test_a_truth_value_has_one_spelling(tmp_path, file, learnt):
    book = workbook(tmp_path / "a.xlsx", {"A": [("text", "label"), ("a", True)]})
    assert learnt(book) == learnt(file("a.jsonl", '{"text": "a", "label": true}\n')) == [("a", "true")]


def test_a_truth_value_is_spelt_as_it_was_first(file, installed):
    def labels(*paths, known=None):
        examples = read_examples(paths, LABELLED, DataOptions(reader=None), installed, labels=known)
        return [example["label"] for example in examples]

    written, typed = file("a.csv", "text,label\na,True\nb,TRUE\n"), file("a.jsonl", '{"text": "a", "label": true}\n')
    assert labels(written, typed) == ["True"] * 3 and labels(typed, written) == ["true"] * 3
    assert labels(typed, known={"True", "False"}) == ["True"]
    assert labels(written, known={"True", "TRUE"}) == ["True", "TRUE"]


@pytest.mark.parametrize("header", ["", "text\tlabel\n"])
def test_quotes_that_may_be_stray_or_hold_a_tab_and_a_line_end(file, learnt, header):
    path = file("a.tsv", header + '"So good a film\tpos\nand yet dull"\tneg\nA fine film\tpos\n')
    with pytest.raises(SeqfwError, match=rf"line {1 + bool(header)}: .*data\.quoting"):
        learnt(path)
    assert learnt(path, quoting=True) == [("So good a film\tpos\nand yet dull", "neg"), ("A fine film", "pos")]
    assert learnt(path, quoting=False)[:2] == [('"So good a film', "pos"), ('and yet dull"', "neg")]


@pytest.mark.parametrize(
    ("head", "content", "places"),
    [
        ("classify", '\n[\n {"text": "a"},\n\n {"text":\n"b"}\n]', [3, 5]),
        ("classify", '[\n "a",\n "b"\n]', [2, 3]),
        ("classify", '[{"text": "a"}, {"text": "b"}]', [1, "line 1, column 17"]),
        ("classify", '{\n"pos": [\n"a \\": ["\n],\n"neg": [\n"b"\n]\n}', [3, 6]),
        ("tag", '{"annotations": [\n["a", {"entities": []}],\n["b", {"entities": []}]\n]}', [2, 3]),
    ],
)
def test_items_of_a_list_are_placed_as_an_editor_shows_them(file, installed, head, content, places):
    assert [query.line for query in read_queries(file("a.json", content), MODELS[head], installed)] == places


def test_hidden_sheets_and_merged_cells(tmp_path, learnt, asked):
    sheets = {
        "Now": [("text", "label"), ("a", "pos"), ("b",), ("c", "neg")],
        "Old": [("text", "label")] + [("z", "x")] * 9,
    }
    path = workbook(tmp_path / "a.xlsx", sheets, hidden=["Old"], merged=["B2:B3"])
    assert learnt(path) == [("a", "pos"), ("b", "pos"), ("c", "neg")]
    assert asked(path) == ["a", "b", "c"]
    assert asked(path, run={"sheet": "Old"}) == ["z"] * 9
    with pytest.raises(SeqfwError, match=r"data\.sheet names 'Nwo'.*Now"):
        learnt(path, sheet="Nwo")


def test_a_workbook_is_counted_in_its_own_rows(tmp_path, learnt):
    path = workbook(tmp_path / "a.xlsx", {"A": [(), (), ("text", "value"), ("a", 1), (), ("b", "many")]})
    with pytest.raises(SeqfwError, match="row 6: 'many'"):
        learnt(path, RATED)


@pytest.mark.parametrize("partitions", [None, ["label"]])
def test_a_folder_of_parquet_parts(tmp_path, learnt, asked, partitions):
    table = pyarrow.table({"text": ["a", "b", "c"], "label": ["neg", "so so", "so so"]})
    pyarrow.parquet.write_to_dataset(table, tmp_path / "out", partitions, max_rows_per_file=1, row_group_size=1)
    (tmp_path / "out" / "_SUCCESS").touch()
    assert learnt(tmp_path / "out") == [("a", "neg"), ("b", "so so"), ("c", "so so")]
    assert asked(tmp_path / "out") == ["a", "b", "c"]


@pytest.mark.parametrize("seed", range(60))
def test_any_table_reads_back_or_is_refused(tmp_path, learnt, asked, seed):
    generator = random.Random(seed)
    words = ["fine", "film", "a,b", "c;", "x|y", '"so"', "it's", "好看", "007", "two\nlines"]
    rows = [(" ".join(["The", *generator.choices(words, k=5)]), ["neg", "pos"][n % 2]) for n in range(30)]
    quoting, end = generator.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), generator.choice(["\n", "\r\n"])
    order, header = generator.choice([1, -1]), generator.choice([[], [("text", "label")], [("Review", "LABEL")]])
    with (path := tmp_path / "a.csv").open("w", encoding=generator.choice(["utf-8", "utf-8-sig"]), newline="") as out:
        writer = csv.writer(out, delimiter=generator.choice(",;\t|"), quoting=quoting, lineterminator=end)
        writer.writerows(row[::order] for row in [*header, *rows])
    assert learnt(path) == rows
    assert asked(path) == [text for text, _ in rows]


@pytest.mark.parametrize(
    ("head", "name", "content"),
    [
        ("classify", "a.txt", "pos\t{}\nneg\t{}\n"),
        ("classify", "a.txt", "{},pos\n{},neg\n"),
        ("classify", "a.txt", "text\tlabel\n{}\tpos\n{}\t\n"),
        ("classify", "a.txt", "__label__pos {}\n__label__neg {}\n"),
        ("classify", "a.txt", '{{"text": "{}"}}\n{{"text": "{}"}}\n'),
        ("classify", "a.csv", "{},pos\n{},neg\n"),
        ("classify", "a.csv", "{}\n{}\n"),
        ("classify", "a.csv", "mood,remark\npos,{}\nneg,{}\n"),
        ("classify", "a.json", '[\n {{"id": 1, "text": "{}"}},\n {{"id": 2, "text": "{}"}}\n]'),
        ("classify", "a.json", '["{}", "{}"]'),
        ("regress", "a.tsv", "{}\t4.5\n{}\t1\n"),
        ("translate", "a.txt", "{}\tEin feiner Film\n{}\tVon Anfang an öde\n"),
        ("tag", "a.csv", "id,text,date\n1,{},2024\n2,{},2025\n"),
        ("tag", "a.txt", "A O\nfine O\nfilm O\n\nDull B-PER\nfrom O\nthe O\nstart O\n"),
        ("a plugin's", "a.csv", "id,post\n1,{}\n2,{}\n"),
    ],
)
def test_predict_gets_the_texts_alone(file, asked, head, name, content):
    assert asked(file(name, content.format(*TEXTS)), head) == TEXTS


@pytest.mark.parametrize("head", MODELS)
@pytest.mark.parametrize(
    "lines",
    [
        ["Good, I think", "Bad, I fear"],
        ["pos, I think", "neg, I fear"],
        ["text", "one\ttwo", "", ' "three" '],
        ["up 3,5", "down 1,2"],
        ['{"level": "error"}', '{"level": "info"}'],
        ['{"tags": ["a"]}', '{"tags": ["b"]}'],
        [],
    ],
)
def test_a_line_of_plain_text_stays_whole(file, asked, head, lines):
    run = {"text": "review", "delimiter": ",", "reader": {"type": "table"}}
    path = file("a.txt", "".join(f"{line}\n" for line in lines))
    assert asked(path, head) == asked(path, head, run) == lines


def test_predict_cuts_no_text_at_a_comma(file, asked):
    with pytest.raises(SeqfwError, match="line 3: the row has more cells"):
        asked(file("a.csv", "pos,A fine film\nneg,Dull\npos,Good, I think\n"))


def test_predict_has_the_runs_settings(file, asked):
    unit = '<tu><tuv xml:lang="en"><seg>Hello</seg></tuv><tuv xml:lang="fr"><seg>Salut</seg></tuv></tu>'
    path = file("a.tmx", f'<tmx><header srclang="en"/><body>{unit}</body></tmx>')
    assert asked(path, "translate", {"source": "fr"}) == ["Salut"]
    path.with_name("a.csv").write_bytes("id~review\n1~好看\n".encode("gbk"))
    assert asked(path.with_name("a.csv"), run={"text": "review", "delimiter": "~", "encoding": "gbk"}) == ["好看"]
    assert asked(file("a.txt", "Zoë\n"), run={"encoding": "latin-1"}) == ["Zoë"]


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", "text,review\na,b\n"), ("a.jsonl", '{"text": "a", "review": "b"}\n')]
)
def test_a_misspelt_column_is_refused(file, classifier_file, name, content):
    result = toys.command("predict", classifier_file, "--file", file(name, content), "--set", "data.text=reveiw")
    assert result.exit_code == 1 and "text, review" in result.stderr


def test_answers_in_a_workbook_are_typed(tmp_path, classifier_file):
    texts, day = ["=1+1", "007", "<r>great</r>"], datetime.date(2024, 1, 31)
    pyarrow.parquet.write_table(pyarrow.table({"text": texts, "day": [day] * 3}), tmp_path / "a.parquet")
    result = toys.command("predict", classifier_file, "--file", tmp_path / "a.parquet", "-o", tmp_path / "b.xlsx")
    assert result.exit_code == 0, result.stderr
    header, *rows = CalamineWorkbook.from_path(tmp_path / "b.xlsx").get_sheet_by_index(0).to_python()
    assert header[:4] == ["text", "day", "label", "score"]
    answers = toys.load(classifier_file).predict(texts)
    for row, text, answer in zip(rows, texts, answers, strict=True):
        assert row[:4] == [text, day, answer["label"], pytest.approx(answer["score"])]
        assert json.loads(row[4]) == pytest.approx(answer["scores"])


@pytest.mark.parametrize("content", ['text\n\n"two\nlines"\ngreat\n', 'text,label\n\n"two\nlines",neg\ngreat,pos\n'])
def test_review_shows_the_editors_line(file, classifier_run, content):
    ranked = seqfw.review(classifier_run, file("a.csv", content))
    assert sorted((row["row"], row["line"]) for row in ranked) == [(0, 3), (1, 5)]


def test_typed_truth_values_are_the_labels_that_a_table_taught(tmp_path):
    rows = [(text, label == "pos") for text, label in toys.reviews()]
    written = toys.write_csv(tmp_path / "a.csv", rows)
    typed = toys.write_jsonl(tmp_path / "a.jsonl", [{"text": f"{text}!", "label": label} for text, label in rows])
    run = seqfw.build("classify", train=written, dev=typed, output=tmp_path / "run")
    assert seqfw.train(run)["accuracy"] > 0.9 and seqfw.evaluate(run, typed)["accuracy"] > 0.9
    assert sorted(seqfw.load(run).description.labels) == ["False", "True"]


def test_build_shows_what_it_chose(tmp_path, file):
    path = file("a.csv", "".join(f"{label};{text}\n" for text, label in toys.reviews()))
    result = toys.command("build", "classify", "--train", path, "-o", tmp_path / "run")
    assert "data.delimiter=';', data.text='2', data.label='1', data.header=false" in result.stdout
    assert f"a.csv, line 1: text={toys.reviews()[0][0]!r}" in result.stdout
