"""Examples that a person types, and other files that hold a label and spans."""

import json

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fields import typed_fields
from seqfw import SeqfwError
from seqfw.data.options import DataOptions
from seqfw.data.reading import read_examples
from seqfw.prediction.answers import AnswerForm
from seqfw.prediction.description import Description, Input
from seqfw.prediction.queries import read_queries
from seqfw_plugins.formats.marks import looks_mistyped, mark, unmark

BOTH = [("Fly to Paris", "book", [("Paris", "city")]), ("Rain in Oslo?", "no", [("Oslo", "city")])]
MARKED = [{"text": "Fly to [Paris](city)", "label": "book"}, {"text": "Rain in [Oslo](city)?", "label": "no"}]
SPANS = [("Fly to Paris", "book", 7, 12), ("Rain in Oslo?", "no", 8, 12)]
RASA = """version: "3.1"
nlu:
- intent: book
  examples: |
    - Fly to [Paris](city:paris)
- synonym: paris
  examples: |
    - Paname
- intent: no
  examples:
  - text: |
      Rain in [Oslo]{"entity": "city", "value": "oslo"}?
    metadata: {mood: low}
"""


def lines(records):
    return "".join(json.dumps(record) + "\n" for record in records)


def studio(text, label, start, end):
    span = {"from_name": "ner", "value": {"start": start, "end": end, "text": text[start:end], "labels": ["city"]}}
    choice = {"from_name": "aim", "value": {"choices": [label]}}
    return {"data": {"text": text}, "annotations": [{"result": [span, choice]}]}


FILES = {
    "a.csv": "text,label\nFly to [Paris](city),book\nRain in [Oslo](city)?,no\n",
    "named.csv": 'intent;Text\nbook;"Fly to [Paris]{""entity"": ""city""}"\nno; Rain in [Oslo](city)? \n',
    "marked.jsonl": lines(MARKED),
    "by-label.json": json.dumps({row["label"]: [row["text"]] for row in MARKED}),
    "nlu.yml": RASA,
    "spans.jsonl": lines({"text": t, "label": x, "spans": [[a, b, "city"]]} for t, x, a, b in SPANS),
    "doccano.jsonl": lines({"id": 1, "text": t, "cats": [x], "entities": [[a, b, "city"]]} for t, x, a, b in SPANS),
    "entities.jsonl": lines(
        {"text": t, "intent": x, "entities": [{"start": a, "end": b, "entity": "city"}]} for t, x, a, b in SPANS
    ),
    "studio.json": json.dumps([studio(*row) for row in SPANS]),
    "min.json": json.dumps(
        [
            {"text": t, "id": a, "aim": x, "label": [{"start": a, "end": b, "labels": ["city"]}]}
            | {"annotator": 1, "annotation_id": a}
            for t, x, a, b in SPANS
        ]
    ),
}


def cut(text, spans):
    return [(text[start:end], name) for start, end, name in spans]


@pytest.fixture
def intents(tmp_path, installed):
    def intents(files, *given):
        for name, content in files.items():
            (tmp_path / name).write_text(content, "utf-8")
        paths, fields = [tmp_path / name for name in given or files], typed_fields(("text", "label", "spans"))
        examples = read_examples(paths, fields, DataOptions(reader=None), installed)
        return [(e["text"], e["label"], cut(e["text"], e["spans"])) for e in examples]

    return intents


@pytest.mark.parametrize("name", FILES)
def test_each_layout_gives_the_label_and_the_spans(intents, read, caplog, name):
    assert intents({name: FILES[name]}) == BOTH
    assert [(e["text"], cut(e["text"], e["spans"])) for e in read("tag", name, FILES[name])] == [b[::2] for b in BOTH]
    assert not caplog.text


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", "Go, to [Paris](city)\n\nHello\n"),
        ("a.csv", 'text\n"Go, to [Paris](city)"\nHello\n'),
        ("a.csv", '"Go, to [Paris](city)"\nHello\n'),
        ("a.csv", 'id,text,note\n1,"Go, to [Paris](city)",x\n2,Hello,y\n'),
    ],
)
def test_marked_lines(read, name, content):
    examples = [(e["text"], e["spans"], e["tagging"]) for e in read("tag", name, content)]
    assert examples == [("Go, to Paris", [(7, 12, "city")], "entities"), ("Hello", [], "entities")]


def test_a_text_with_listed_spans_keeps_its_brackets(read):
    [example] = read("tag", "a.jsonl", '{"text": "[a](b) Ann", "spans": [[7, 10, "PER"]]}')
    assert (example["text"], example["spans"]) == ("[a](b) Ann", [(7, 10, "PER")])


@pytest.mark.parametrize(
    "text",
    [
        "See [the docs](https://example.com/a_b) or [this](www.example.org) or [that](README.md)",
        "[Mail](mailto:a@example.com), [top](#top), [up](../a), [site](example.com), ![a cat](cat.png)",
        "a [ b, c ] d [sic] x[0] :-) (so) [",
        r"C:\Users \\server \n",
    ],
)
def test_links_and_lone_brackets_stay_text(text):
    assert unmark(text) == (text, []) and not looks_mistyped(text)


@pytest.mark.parametrize(
    ("marked", "text", "spans"),
    [
        (r"\[Paris](city)", "[Paris](city)", []),
        (r"[Paris]\(city)", "[Paris](city)", []),
        (r"\\[Paris](city)", "\\Paris", [("Paris", "city")]),
        (r"[ [a \] b](x) [c [d]](y)", "[ a ] b c [d]", [("a ] b", "x"), ("c [d]", "y")]),
        ("😀去[北京](城市)[now](depart_time.time)", "😀去北京now", [("北京", "城市"), ("now", "depart_time.time")]),
        ('[Ann][{"entity": "a"}, {"entity": "b"}]', "Ann", [("Ann", "a"), ("Ann", "b")]),
    ],
)
def test_marks_and_escapes(marked, text, spans):
    assert (unmark(marked)[0], cut(*unmark(marked))) == (text, spans) and not looks_mistyped(marked)


PIECES = st.lists(st.sampled_from([*'[](){}\\": a好\n', "(b)", "[c](d)", '{"entity": "e"}', ".md"]), max_size=5)


@settings(max_examples=500, derandomize=True, deadline=None, database=None)
@given(st.lists(st.tuples(PIECES.map("".join), PIECES.map("".join)), max_size=4))
def test_marking_is_the_inverse(parts):
    text, spans = "", []
    for piece, name in parts:
        spans += [(len(text), len(text + piece), name)] * bool(piece and name)
        text += piece
    assert unmark(mark(text, spans)) == (text, spans)


@pytest.mark.parametrize(
    "typo", ["[Rome] (city)", "[Rome](city", "Rome](city)", "[Rome(city)", "(Rome)[city]", "[Rome]{city}", "[Rome]()"]
)
def test_warnings_give_their_lines(read, caplog, typo):
    content = f"To [Oslo](city)\nTo {typo}\n\n[Bern](ctiy) it is\nThe [[York](city) Times](city)\n"
    assert read("tag", "a.txt", content)[1]["text"] == f"To {typo}"
    notes = {message.split(": ", 1)[1].split(". ")[0].split(" (")[0]: message[-9:] for message in caplog.messages}
    assert notes == {
        "What looks like a mistyped mark stays text": " line 2).",
        "The type 'ctiy' has one example": " line 4).",
        "Spans that overlap an earlier or longer one are left out": " line 5).",
    }


def test_rasa_for_a_classifier_has_no_marks(read, caplog):
    assert [tuple(e.values()) for e in read("classify", "nlu.yml", RASA)] == [row[:2] for row in BOTH]
    read("classify", "nlu.yml", RASA.replace("    - Fly", "    Hello\n    - Fly"))
    assert "do not begin with a dash are left out, as Rasa leaves them (1 in all: line 5)" in caplog.text
    with pytest.raises(SeqfwError, match=r"not valid YAML.*line 3"):
        read("classify", "nlu.yml", "nlu:\n- intent: a\n\texamples: b")


SNIPS = {"seq.in": "Fly to  Paris \nRain in Oslo?\n", "seq.out": "O O B-city \nO O B-city\n", "label": "book\nno"}


@pytest.mark.parametrize("given", [[""], ["seq.in"], ["seq.in", "seq.out", "label"], ["label", "seq.in", "seq.out"]])
def test_three_line_aligned_files(intents, given):
    assert intents(SNIPS, *given) == [BOTH[0], ("Rain in Oslo?", "no", [("Oslo?", "city")])]
    with pytest.raises(SeqfwError, match=r"seq\.in 2, seq\.out 2, label 1"):
        intents(SNIPS | {"label": "book\n"}, *given)
    with pytest.raises(SeqfwError, match="line 2: 3 words have 2 tags"):
        intents(SNIPS | {"seq.out": "O O B-city\nO O\n"}, *given)


@pytest.fixture(params=[("spans",), ("label", "spans")], ids=["tag", "intent"])
def asked(request, tmp_path, installed):
    fields = {"text": "text", **dict.fromkeys(request.param, "")}
    model = Description("some", "raw", AnswerForm("raw"), (Input("text"),), 99, labels=["O", "B-city"], fields=fields)

    def asked(name, content):
        (tmp_path / name).write_text(content, "utf-8")
        return [query.inputs["text"] for query in read_queries(tmp_path / name, model, installed)]

    return asked


@pytest.mark.parametrize("name", [*FILES, "a.txt"])
def test_predict_gets_the_texts_without_marks(asked, name):
    assert asked(name, FILES.get(name, "Fly to [Paris](city)\nRain in [Oslo](city)?\n")) == [row[0] for row in BOTH]


def test_predict_keeps_brackets_that_mark_nothing_that_the_model_knows(asked):
    assert asked("a.txt", "See [this](note)\n\n\\[x]") == ["See [this](note)", "", "\\[x]"]


def test_marks_in_a_workbook_and_in_parquet(intents, tmp_path):
    pd.DataFrame(MARKED).to_excel(tmp_path / "a.xlsx", index=False)
    pd.DataFrame(MARKED).to_parquet(tmp_path / "a.parquet")
    assert intents({}, "a.xlsx") == intents({}, "a.parquet") == BOTH
