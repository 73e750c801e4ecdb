import re
import tomllib

import pytest
import tomlkit

import toys
from seqfw import SeqfwError
from seqfw.spec import load_spec, parse_override


def table(source, *overrides):
    return load_spec(source, dict(map(parse_override, overrides)), toys.registry()).table()


@pytest.mark.parametrize("recipe", [entry.name for entry in toys.registry().entries("recipe")])
def test_a_recipe_with_its_defaults_filled_in_reads_back_the_same(recipe):
    filled = table(recipe)
    assert table(tomllib.loads(tomlkit.dumps(filled))) == filled


def test_defaults_are_filled_in():
    filled = table({"head": "classify", "encoder": "recurrent"})
    assert filled["tokenizer"]["type"] == "words"
    assert filled["encoder"]["cell"] == {"type": "lstm"}
    assert (filled["train"]["seed"], filled["train"]["minutes"]) == (0, "none")


@pytest.mark.parametrize(
    ("text", "value"),
    [("k=3", 3), ("k = 1e-3", 0.001), ("k=true", True), ("k=gru", "gru"), ("k=[1, 2]", [1, 2]), ("k=a=b", "a=b")],
)
def test_a_value_is_toml_or_else_a_string(text, value):
    assert parse_override(text) == ("k", value)


def test_a_new_type_keeps_the_options_that_it_has_and_drops_the_others():
    bow = table("classify-tfidf", "representation.type=bow")["representation"]
    assert (bow["type"], bow["words"]) == ("bow", [1, 2])
    assert "hidden" not in table("classify-lstm", "encoder.type=cnn")["encoder"]
    assert table("classify-lstm", "encoder.type=none")["encoder"] == {"type": "none"}


def test_overrides_reach_into_short_forms_and_lists():
    spec = {"head": "classify", "encoder": {"type": "recurrent", "cell": "gru"}}
    spec["representation"] = {"type": "concat", "parts": ["embedding", "char-cnn"]}
    filled = table(spec, "encoder.cell.reset=before", "representation.parts[1].dim=7", "train.clip=none")
    assert filled["encoder"]["cell"] == {"type": "gru", "reset": "before"}
    assert [part["dim"] for part in filled["representation"]["parts"]] == [100, 7]
    assert filled["train"]["clip"] == "none"


def test_the_callers_tables_are_left_alone():
    spec, overrides = {"head": {"type": "classify"}}, {"encoder": {"type": "cnn"}, "encoder.filters": 3}
    load_spec(spec, overrides | {"head.dropout": 0.1}, toys.registry())
    assert (spec, overrides["encoder"]) == ({"head": {"type": "classify"}}, {"type": "cnn"})


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("encoder.hiden=3", "encoder.hiden: there is no such key. Did you mean 'hidden'?"),
        ("encoder.cell.type=lsmt", "encoder.cell.type: There is no cell 'lsmt'. Did you mean 'lstm'?"),
        ("encodr.hidden=3", "Did you mean 'encoder'?"),
        ("train.epoch=3", "Did you mean 'epochs'?"),
        ("data.lable=y", "Did you mean 'label'?"),
        ("data.columns=y", "data.columns: there is no such key."),
        ("encoder.type=cnn encoder.hidden=3", "encoder.hidden: there is no such key."),
        ("encoder.hidden=3 encoder.type=cnn", "encoder.hidden: there is no such key."),
        ("encoder.type=none encoder.hidden=3", "Set encoder.type first."),
        ("encoder.cell=none", "encoder.cell: a cell is required here."),
        ("encoder.hidden=0", "encoder.hidden: Input should be greater than or equal to 1 (it is 0)."),
        ("encoder.hidden=true", "encoder.hidden: this must be a number, not true."),
        ("train.learning_rate=nan", "train.learning_rate: Input should be a finite number"),
        ("head.pooling=men", "Did you mean 'mean'?"),
        ("train=3", "train: this must be a table, not 3."),
        ("train.epochs.x=3", "train.epochs has no item 'x'."),
        ("representation.type=concat representation.parts=[]", "list one representation or more"),
        ("epochs", "write it as KEY=VALUE"),
        ("epochs=3", "Did you mean 'train.epochs'?"),
        ("a." * 40 + "a=1", "limit of 32 levels"),
    ],
)
def test_a_mistake_is_placed_and_explained(overrides, message):
    with pytest.raises(SeqfwError, match=re.escape(message)):
        table("classify-lstm", *overrides.split())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "names no task"),
        (b"[head\n", "not valid TOML.*line 1"),
        (b"[head]\npooling = 'max'", "head.type is missing"),
        ("# 分类".encode("gbk"), "UTF-8"),
        (b"a = " + b"[" * 5000 + b"]" * 5000, "limit of 32 levels"),
    ],
    ids=range(5),
)
def test_a_bad_file_is_explained(tmp_path, content, message):
    (tmp_path / "spec.toml").write_bytes(content)
    with pytest.raises(SeqfwError, match=message):
        table(tmp_path / "spec.toml")


def test_a_file_saved_on_windows_is_read(tmp_path):
    (tmp_path / "spec.toml").write_bytes('\ufeff[head]\r\ntype = "classify"\r\n[data]\r\ntext = "评论"'.encode())
    assert table(tmp_path / "spec.toml")["data"]["text"] == "评论"


@pytest.mark.parametrize(("name", "message"), [("clasify", "Did you mean 'classify'"), ("a.toml", "no such spec")])
def test_a_spec_that_does_not_exist(name, message):
    with pytest.raises(SeqfwError, match=message):
        table(name)


def test_the_environment_sets_the_limit_on_nesting(monkeypatch):
    monkeypatch.setenv("SEQFW_MAX_SPEC_DEPTH", "1")
    with pytest.raises(SeqfwError, match="limit of 1 levels"):
        load_spec("tag", {}, toys.registry())
