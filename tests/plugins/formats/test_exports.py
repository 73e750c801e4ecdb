"""What other tools export, as their own docs describe it."""

import csv
import io
import json

import pytest

from seqfw import SeqfwError
from seqfw.data.options import DataOptions
from seqfw.data.reading import read_examples


def values(examples):
    return [tuple(example.values()) for example in examples]


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def table(*records, spell=json.dumps):
    writer = csv.DictWriter(
        file := io.StringIO(), sorted({key for record in records for key in record}), quoting=csv.QUOTE_NONNUMERIC
    )
    writer.writeheader()
    writer.writerows({k: spell(v) if isinstance(v, list | dict) else v for k, v in row.items()} for row in records)
    return file.getvalue()


def test_a_verdict_may_be_the_label(read):
    content = lines({"id": 1, "text": "a", "answer": "reject"}, {"id": 2, "text": "b", "answer": "accept"})
    assert values(read("classify", "a.jsonl", content, label="answer")) == [("a", "reject"), ("b", "accept")]
    judged = lines({"text": "a", "label": "x", "answer": "reject"}, {"text": "b", "label": "x", "answer": "accept"})
    assert values(read("classify", "a.jsonl", judged)) == [("b", "x")]


def test_a_span_that_was_rejected_is_no_entity(read, caplog):
    spans = [{"start": 0, "end": 3, "label": "PER", "answer": "accept"}]
    spans += [{"start": 4, "end": 8, "label": "PER", "answer": "reject"}]
    [example] = read("tag", "a.jsonl", lines({"text": "Ann left", "spans": spans, "answer": "accept"}))
    assert example["spans"] == [(0, 3, "PER")] and "Spans that were rejected" in caplog.text


@pytest.mark.parametrize("indent", [None, 2])
def test_examples_by_label(read, indent):
    content = json.dumps({"billing": ["a", "b"], "delivery": ["b"], "none": []}, indent=indent)
    assert values(read("classify", "a.json", content)) == [("a", "billing"), ("b", "billing"), ("b", "delivery")]
    assert values(read("multilabel", "a.json", content)) == [("a", ["billing"]), ("b", ["billing", "delivery"])]


@pytest.mark.parametrize("names", [("text", "label"), ("review", "mood")])
def test_columns_in_an_object_are_not_labels(read, names):
    with pytest.raises(SeqfwError):
        read("classify", "a.json", json.dumps(dict(zip(names, [list("abcd"), list("xyxy")], strict=True))))


def full(*tasks):
    def results(controls):
        listed = {name: [{"choices": [v]}] if isinstance(v, str) else v for name, v in controls.items()}
        return [
            {"from_name": n, "value": v} for n, vs in listed.items() for v in ([vs] if isinstance(vs, dict) else vs)
        ]

    return json.dumps([{"data": d, "annotations": [] if c is None else [{"result": results(c)}]} for d, c in tasks])


def flat(*tasks):
    done = {"annotator": 1, "annotation_id": 7, "created_at": "2024-01-01T00:00:00Z", "lead_time": 1.5}
    return [d | {"id": n} | (dict.fromkeys(done) if c is None else c | done) for n, (d, c) in enumerate(tasks, 1)]


@pytest.fixture(params=["JSON", "JSON-MIN", "CSV", "older CSV"])
def studio(request, read):
    def studio(task, *tasks, **columns):
        if "CSV" in request.param:
            return read(
                task, "a.csv", table(*flat(*tasks), spell=repr if "older" in request.param else json.dumps), **columns
            )
        return read(task, "a.json", full(*tasks) if request.param == "JSON" else json.dumps(flat(*tasks)), **columns)

    return studio


def test_label_studios_choices(studio):
    tasks = [({"review": "Warm, and short"}, {"mood": "joy"}), ({"review": "New"}, None)]
    assert values(studio("classify", *tasks)) == [("Warm, and short", "joy")]
    tasks += [({"review": "Sweet"}, {"mood": {"choices": ["joy", "love, too"]}})]
    assert values(studio("multilabel", *tasks)) == [("Warm, and short", ["joy"]), ("Sweet", ["joy", "love, too"])]
    with pytest.raises(SeqfwError, match="holds several"):
        studio("classify", *tasks)


def test_label_studios_spans_and_ratings(studio):
    controls = {"label": [{"start": 1, "end": 4, "text": "Ann", "labels": ["PER"]}], "stars": [{"rating": 4}]}
    tasks = [({"text": " Ann left"}, controls), ({"text": "Rain"}, {}), ({"text": "Bob is new"}, None)]
    assert [(e["text"], e["spans"]) for e in studio("tag", *tasks)] == [(" Ann left", [(1, 4, "PER")]), ("Rain", [])]
    assert values(studio("regress", *tasks)) == [("Ann left", 4)]


def test_label_studios_pairs(studio):
    assert values(studio("regress", ({"text": "a", "text_pair": "b"}, {"alike": [{"number": 1}]}))) == [("a", 1, "b")]
    task = ({"premise": "a", "hypothesis": "b"}, {"alike": [{"rating": 2}]})
    assert values(studio("regress", task, text="premise", text_pair="hypothesis")) == [("a", "b", 2)]
    with pytest.raises(SeqfwError, match=r"'premise'.*data\.text_pair"):
        studio("regress", task)


@pytest.mark.parametrize("address", ["https://example.com/1.txt", "s3://bucket/1.txt", "/data/upload/1/a.txt"])
def test_label_studios_address_is_no_text(studio, address):
    with pytest.raises(SeqfwError, match="the text is an address"):
        studio("classify", ({"text": address}, {"label": "joy"}))


def test_a_flat_export_has_a_row_for_each_annotation(read, caplog):
    [row] = flat(({"text": "Warm"}, {"label": "joy"}))
    assert values(read("classify", "a.csv", table(row, row | {"label": "love"}))) == [("Warm", "joy")]
    assert "the first is read (1 in all: line 3)" in caplog.text


@pytest.mark.parametrize("write", [lines, table])
@pytest.mark.parametrize(
    ("rows", "others"),
    [
        ({"label": [["joy", "love"], ["love"], []]}, {"id": 1, "Comments": []}),
        ({"label": ["joy#love", "love", ""]}, {"id": 1, "Comments": ""}),
        ({"labels": [{"choices": ["joy", "love"]}, "love", ""]}, {}),
        ({"cats": [{"joy": 1.0, "love": True}, {"joy": 0, "love": 1}, {"joy": 0, "love": False}]}, {}),
    ],
)
def test_several_labels(read, write, rows, others):
    [(key, cells)] = rows.items()
    content = write(*({"text": text, key: cell} | others for text, cell in zip("abc", cells, strict=True)))
    assert values(read("multilabel", "a.txt", content)) == [("a", ["joy", "love"]), ("b", ["love"]), ("c", [])]


@pytest.mark.parametrize(
    "content",
    [
        lines({"text": "a", "labels": [1, 0, 1]}, {"text": "b", "labels": [0.0, 0.0, 0.0]}),
        'text,labels\na,"[1, 0, 1]"\nb,[0. 0. 0.]\n',
    ],
)
def test_a_flag_for_each_label(read, installed, tmp_path, content):
    assert values(read("multilabel", "a.txt", content)) == [("a", ["0", "2"]), ("b", [])]
    fields, options = (
        installed.find("head", "multilabel").load_task().fields,
        DataOptions(reader=None, tag_names=[*"xyz"]),
    )
    assert values(read_examples([tmp_path / "a.txt"], fields, options, installed)) == [("a", ["x", "z"]), ("b", [])]


def test_numbers_of_labels_are_no_flags(read):
    content = lines({"text": "a", "labels": [0, 1]}, {"text": "b", "labels": [1]})
    assert values(read("multilabel", "a.jsonl", content)) == [("a", ["0", "1"]), ("b", ["1"])]


def test_conllu_plus_names_its_columns(read):
    content = "# global.columns = ID FORM UPOS MISC MY:NE\n1\tAnn\tPROPN\tSpaceAfter=No\tB-PER\n2\t!\tPUNCT\t_\tO\n"
    assert values(read("tag", "a.conllup", content))[0][:2] == ("Ann!", [(0, 3, "PROPN"), (3, 4, "PUNCT")])
    assert values(read("tag", "a.conllup", content, spans="MY:NE"))[0][:3] == ("Ann!", [(0, 3, "PER")], "entities")
    with pytest.raises(SeqfwError, match=r"ID FORM XPOS MISC MY:NE.*data\.spans"):
        read("tag", "a.conllup", content.replace("UPOS", "XPOS"))


def test_a_placeholder_of_tmx_is_a_variable_or_parts_words(read):
    english, german = "Hi <ph>{0}</ph>,<ph>&lt;br/></ph>go <ph x='1'/> on", "Hallo <ph>%s</ph>,<ph/><g>weiter</g>"
    unit = f'<tuv xml:lang="en"><seg>{english}</seg></tuv><tuv xml:lang="de"><seg>{german}</seg></tuv>'
    content = f'<tmx><header srclang="en"/><body><tu>{unit}</tu></body></tmx>'
    assert values(read("translate", "a.tmx", content)) == [("Hi {0}, go on", "Hallo %s, weiter")]


@pytest.mark.parametrize(
    ("count", "formula", "pairs"),
    [
        (6, "n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5", ["f1", "f3"]),
        (3, "(n==1 ? 0 : n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20) ? 1 : 2)", ["f0", "f2"]),
        (1, "0", ["f0"]),
    ],
)
def test_the_header_of_a_po_file_tells_its_plural_forms(read, count, formula, pairs):
    header = f'msgid ""\nmsgstr "Plural-Forms: nplurals={count}; plural={formula};\\n"\n\n'
    entry = 'msgid "cat"\nmsgid_plural "cats"\n' + "".join(f'msgstr[{n}] "f{n}"\n' for n in range(count))
    assert values(read("translate", "a.po", header + entry)) == list(zip(["cat", "cats"], pairs, strict=False))


def test_the_items_of_an_indented_list_have_their_lines(read, caplog):
    content = json.dumps([{"text": "a", "label": "x"}, {"text": "b", "label": ""}], indent=1)
    assert values(read("classify", "a.json", content)) == [("a", "x")] and "(1 in all: line 6)" in caplog.text
    for broken, line in [(content[:-2], 9), (content.replace("},", "}"), 6), (content + "\n[]", 11)]:
        with pytest.raises(SeqfwError, match=f"line {line}: this is not valid JSON"):
            read("classify", "a.json", broken)


def test_a_label_is_one_whether_its_accent_is_composed_or_not(read, caplog):
    content = "text,label\na,caf\u00e9\nb,cafe\u0301\n"
    assert values(read("classify", "a.csv", content)) == [("a", "café"), ("b", "café")]
    assert values(read("multilabel", "a.csv", content)) == [("a", ["café"]), ("b", ["café"])] and not caplog.text
