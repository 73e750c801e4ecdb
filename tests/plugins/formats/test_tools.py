"""Files as labelling tools, hubs and translators' tools write them."""

import json

import datasets
import pytest

from fields import typed_fields
from seqfw import SeqfwError
from seqfw.data.options import DataOptions
from seqfw.data.reading import read_examples


def entities(examples):
    assert {example["tagging"] for example in examples} == {"entities"}
    return [(e["text"], [(e["text"][start:end], label) for start, end, label in e["spans"]]) for e in examples]


def pairs(examples):
    return [tuple(example.values()) for example in examples]


@pytest.fixture
def read_path(installed):
    def read_path(path, fields=("text", "spans"), **options):
        return list(read_examples([path], typed_fields(fields), DataOptions(reader=None, **options), installed))

    return read_path


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode())
    return folder


def task(text, *values, **annotation):
    return {"data": {"text": text}, "annotations": [{"result": [{"value": value} for value in values], **annotation}]}


ANN = {"start": 0, "end": 7, "labels": ["PER"]}
TAGGED = {
    "io.conll": "Ann PER\nLee PER\nleft O\n",
    "suffix.conll": "Ann PER_B\nLee PER_I\nleft O\n",
    "comment.conll": "# id 7\nAnn _ _ B-PER\nLee _ _ I-PER\nleft _ _ O\n",
    "as-wide.conll": "# id 7\nAnn NNP B-PER\nLee NNP I-PER\nleft VBD O\n",
    "chunks.conll": "Ann NNP B-NP B-PER\nLee NNP I-NP I-PER\nleft VBD B-VP O\n",
    "nested.tsv": "1\tAnn\tB-PER\tO\n2\tLee\tI-PER\tO\n3\tleft\tO\tO\n",
    "rows.csv": "sentence_id,words,labels\n0,Ann,B-PER\n0,Lee,I-PER\n0,left,O\n",
    "rows.tsv": "Sentence #\tWord\tPOS\tTag\nSentence: 1\tAnn\tNNP\tB-PER\n\tLee\tNNP\tI-PER\n\tleft\tVBD\tO\n",
    "bars.iob": "Ann|NNP|B-PER Lee|NNP|I-PER left|VBD|O\n",
    "lists.jsonl": '{"id": "0", "tokens": ["Ann", "Lee", "left"], "ner_tags": ["B-PER", "I-PER", "O"]}',
    "both.jsonl": '{"text": "Ann Lee left", "tokens": ["Ann", "Lee", "left"], "labels": ["B-PER", "I-PER", "O"]}',
    "studio.json": json.dumps([task("Ann Lee left", ANN), task("Skipped", was_cancelled=True)], indent=1),
    "spacy.json": '{"classes": ["PER"], "annotations": [["Ann Lee left", {"entities": [[0, 7, "PER"]]}], null]}',
    "spacy-list.json": json.dumps([["Ann Lee left", {"entities": [[0, 7, "PER"]]}]], indent=1),
    "spacy.jsonl": '["Ann Lee left", {"entities": [[0, 7, "PER"]]}]',
}


@pytest.mark.parametrize("name", TAGGED)
def test_each_layout_gives_the_same_entities(read, name):
    assert entities(read("tag", name, TAGGED[name])) == [("Ann Lee left", [("Ann Lee", "PER")])]


def test_tags_with_no_type_are_entities_and_a_rare_o_is_a_part_of_speech(read):
    assert entities(read("tag", "a", "Ann B\nLee I\nBob B\nleft O\n"))[0][1] == [("Ann Lee", "ENT"), ("Bob", "ENT")]
    assert read("tag", "a", "I O\nsaw V\nthe D\nbig A\ndog N\n")[0]["tagging"] == "words"


def test_a_second_column_of_entities_is_named_and_can_be_chosen(read, caplog):
    content = "1\tParis\tB-ORG\tB-LOC\n2\tFC\tI-ORG\tO\n3\tin\tO\tO\n4\tLyon\tB-LOC\tO\n"
    assert entities(read("tag", "a.tsv", content))[0][1] == [("Paris FC", "ORG"), ("Lyon", "LOC")]
    assert "Columns 3 and 4 both hold entities" in caplog.text and "data.spans=4" in caplog.text
    assert entities(read("tag", "a.tsv", content, spans="4"))[0][1] == [("Paris", "LOC")]


def test_rows_of_tokens_part_where_the_sentence_changes(read, read_path, tmp_path):
    content = 'doc,form,bio\n0,Ann,B-PER\n0,",",O\n1,NA,O\n'
    with pytest.raises(SeqfwError, match=r"data\.sentence_column"):
        read("tag", "a.csv", content)
    examples = read_path(tmp_path / "a.csv", sentence_column="doc", columns={"text": "form", "spans": "bio"})
    assert entities(examples) == [("Ann ,", [("Ann", "PER")]), ("NA", [])]


@pytest.mark.parametrize("span", [[3, 6], [5, 8]], ids=["code points", "utf-16"])
def test_offsets_count_what_fits_the_words(read, caplog, span):
    examples = read("tag", "a.jsonl", json.dumps({"text": "😀😀 Ann left", "label": [[*span, "PER"]]}))
    assert entities(examples)[0][1] == [("Ann", "PER")] and not caplog.text


def test_offsets_that_fit_either_way_name_the_setting(read, read_path, tmp_path, caplog):
    assert entities(read("tag", "a.jsonl", '{"text": "😀北京很大", "label": [[2, 4, "LOC"]]}'))[0][1] == [
        ("京很", "LOC")
    ]
    assert "data.offset_unit=utf-16" in caplog.text
    assert entities(read_path(tmp_path / "a.jsonl", offset_unit="utf-16"))[0][1] == [("北京", "LOC")]


def test_numbered_tags_need_their_names(read, read_path, tmp_path):
    with pytest.raises(SeqfwError, match=r"line 1: the tag 1 has no name.*data\.tag_names"):
        read("tag", "a.jsonl", '{"tokens": ["Ann", "left"], "ner_tags": [1, 0]}')
    assert entities(read_path(tmp_path / "a.jsonl", tag_names=["O", "B-PER"])) == [("Ann left", [("Ann", "PER")])]


def test_parquet_has_the_names_that_the_datasets_library_stored(read_path, tmp_path):
    rows = {"text": ["Ann left", "x"], "label": [1, -1], "tokens": [["Ann", "left"], []], "ner_tags": [[1, 0], []]}
    data = datasets.Dataset.from_dict(rows).cast_column("label", datasets.ClassLabel(names=["neg", "pos"]))
    data.cast_column("ner_tags", datasets.List(datasets.ClassLabel(names=["O", "B-PER"]))).to_parquet(
        tmp_path / "a.parquet"
    )
    assert pairs(read_path(tmp_path / "a.parquet", ("text", "label"))) == [("Ann left", "pos")]
    assert read_path(tmp_path / "a.parquet", ("text",)) == [{"text": "Ann left"}, {"text": "x"}]
    assert entities(read_path(tmp_path / "a.parquet")) == [("Ann left", [("Ann", "PER")])]
    (tmp_path / "b.parquet").write_bytes((tmp_path / "a.parquet").read_bytes()[:-20])
    with pytest.raises(SeqfwError, match="not a readable Parquet file"):
        read_path(tmp_path / "b.parquet", ("text", "label"))


@pytest.mark.parametrize("given", ["", "a.txt", "a.ann"])
@pytest.mark.parametrize(("end", "start"), [("\n", 12), ("\r\n", 13), ("\r\n", 12)])
def test_brat(read_path, tmp_path, caplog, given, end, start):
    notes = f"T1\tPER 0 3\tAnn\nT2\tLOC {start} {start + 4}\tOslo\nR1\tIn Arg1:T1 Arg2:T2\nT3\tX 4 8\twent\n"
    write(tmp_path, {"a.txt": f"Ann left{end}to Oslo{end}", "a.ann": notes})
    assert entities(read_path(tmp_path / given)) == [("Ann left", [("Ann", "PER")]), ("to Oslo", [("Oslo", "LOC")])]
    assert "whose offsets miss their text are left out (1 in all: a.ann line 4)" in caplog.text


def test_webanno_is_refused_by_name(read):
    with pytest.raises(SeqfwError, match="WebAnno"):
        read("tag", "a.tsv", "#FORMAT=WebAnno TSV 3.3\n\n#Text=Ann\n1-1\t0-3\tAnn\tPER\t\n")


def test_label_studios_choices_and_ratings(read):
    tasks = json.dumps(
        [task("Warm", {"choices": ["pos"]}, {"rating": 4}), {"data": {"text": "New"}, "annotations": []}]
    )
    assert pairs(read("classify", "a.json", tasks)) == [("Warm", "pos")]
    assert pairs(read("regress", "a.json", tasks)) == [("Warm", 4)]
    several = json.dumps([task("Warm", {"choices": ["joy", "love"]})])
    assert pairs(read("multilabel", "a.json", several)) == [("Warm", ["joy", "love"])]
    with pytest.raises(SeqfwError, match="line 1: the label holds several"):
        read("classify", "a.json", several)


def test_a_folder_for_each_label(read_path, tmp_path):
    files = {"pos/1.txt": "\ufeffWarm\r\nand short\r\n", "neg/a/2.txt": "Dull", "neg/.DS_Store": "x", "README": "x"}
    write(tmp_path / "train", files)
    assert pairs(read_path(tmp_path / "train", ("text", "label"))) == [("Dull", "neg"), ("Warm\nand short", "pos")]
    write(tmp_path / "test", files)
    with pytest.raises(SeqfwError, match="splits, not labels"):
        read_path(tmp_path, ("text", "label"))


def test_translation_dicts_need_their_source(read):
    content = '{"id": 1, "translation": {"de": "Hallo", "en": "Hello"}}'
    assert pairs(read("translate", "a.jsonl", content, source="en")) == [("Hello", "Hallo")]
    with pytest.raises(SeqfwError, match=r"languages are de, en\. Choose them with data\.source"):
        read("translate", "a.jsonl", content)


def test_chat_messages(read):
    turns = [
        ("system", "Be brief"),
        ("user", "Hi"),
        ("assistant", "Hello"),
        ("user", [{"text": "Bye"}]),
        ("assistant", "Ciao"),
    ]
    content = json.dumps({"messages": [{"role": role, "content": text} for role, text in turns]})
    assert pairs(read("translate", "a.jsonl", content)) == [("Hi", "Hello"), ("Bye", "Ciao")]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_tmx(read, encoding):
    content = f"""<?xml version="1.0" encoding="{encoding}"?><tmx><header srclang="en-US"/><body>
    <tu><tuv xml:lang="de-DE"><seg>Grüß <bpt i="1">&lt;b></bpt>dich &amp; <hi>euch</hi></seg></tuv>
    <tuv xml:lang="EN-US"><note>x</note><seg>Hello</seg></tuv></tu>
    <tu><tuv xml:lang="en-US"><seg>Alone</seg></tuv></tu></body></tmx>""".encode(encoding)
    assert pairs(read("translate", "a.tmx", content)) == [("Hello", "Grüß dich & euch")]
    assert pairs(read("translate", "a.tmx", content, source="de")) == [("Grüß dich & euch", "Hello")]


def test_po(read, caplog):
    entries = [
        'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"',
        'msgid ""\n"Say "\n"\\"hi\\""\nmsgstr "Sag \\"hallo\\""',
        '#, fuzzy\nmsgid "Maybe"\nmsgstr "Wohl"',
        'msgid "New"\nmsgstr ""',
        'msgid "cat"\nmsgid_plural "cats"\nmsgstr[0] "Katze"\nmsgstr[1] "Katzen"',
        '#~ msgid "Old"\n#~ msgstr "Alt"',
    ]
    expected = [('Say "hi"', 'Sag "hallo"'), ("cat", "Katze"), ("cats", "Katzen")]
    assert pairs(read("translate", "de.po", "\n\n".join(entries))) == expected and "(3 in all" in caplog.text


def test_relatives_of_tagged_files(read):
    nested = "Ann B-ORG B-PER\nLtd I-ORG O\nin O O\nLyon B-LOC O\n"
    assert entities(read("tag", "a.txt", nested))[0][1] == [("Ann Ltd", "ORG"), ("Lyon", "LOC")]
    assert entities(read("tag", "a.txt", "Ann b-per\nLee i-per\nleft o\n"))[0][1] == [("Ann Lee", "per")]
    assert len(read("tag", "a.csv", "doc_id,sentence_id,word,tag\n0,0,Ann,B-PER\n1,0,Bob,B-PER\n")) == 2
    with pytest.raises(SeqfwError, match="joined to its tag"):
        read("tag", "a.txt", "Ann/B-PER left/O\n")
    with pytest.raises(SeqfwError, match=r"data\.tag_names"):
        read("tag", "a.jsonl", '{"tokens": ["Ann", "left"], "ner_tags": ["1", "0"]}')
