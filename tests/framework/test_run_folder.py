import json
import os
import shutil
import tomllib

import pytest
import torch

import seqfw
import toys
from seqfw import SeqfwError
from seqfw.system import files
from seqfw.training import storage
from seqfw.training.folder import RunFolder

QUICK = {"train.epochs": 1}


@pytest.fixture
def built(tmp_path):
    return toys.build(tmp_path, "classify-bow", overrides=QUICK)


@pytest.fixture
def copied(tmp_path, classifier_run):
    return shutil.copytree(classifier_run, tmp_path / "run")


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if not path.name.startswith(".")}


def test_a_run_holds_text_and_safetensors_alone(classifier_run):
    stored = contents(classifier_run)
    assert {name.rpartition(".")[2] for name in stored} == {"json", "jsonl", "toml", "safetensors"}
    assert tomllib.loads(stored["spec.toml"].decode())["train"]["seed"] == 0
    plugins = json.loads(stored["run.json"])["plugins"]
    assert {(item["name"], item["package"]) for item in plugins} >= {("tfidf", "seqfw"), ("words", "seqfw")}


def test_a_run_predicts_after_it_is_moved_and_its_data_is_gone(tmp_path, built):
    seqfw.train(built)
    before = toys.load(built).predict(toys.ODD_TEXTS)
    (tmp_path / "train.csv").unlink()
    assert toys.load(built.rename(tmp_path / "别处 2")).predict(toys.ODD_TEXTS) == before


def test_training_refuses_data_that_has_changed_or_gone(tmp_path, built):
    data = toys.write_csv(tmp_path / "train.csv", toys.reviews(seed=1))
    with pytest.raises(SeqfwError, match=r"train\.csv has changed"):
        seqfw.train(built)
    data.unlink()
    with pytest.raises(SeqfwError, match=r"train\.csv has gone"):
        seqfw.train(built)


def test_a_trained_run_is_replaced_only_on_request_and_only_by_a_whole_one(tmp_path, copied):
    before = contents(copied)
    with pytest.raises(SeqfwError, match="--overwrite"):
        toys.build(tmp_path, "classify-bow")
    with pytest.raises(SeqfwError, match="only one label"):
        toys.build(tmp_path, "classify-bow", [("a b", "x"), ("c d", "x")], overwrite=True)
    seqfw.train(copied)
    assert contents(copied) == before


def test_a_run_that_is_only_built_is_replaced(tmp_path, built):
    toys.build(tmp_path, "classify-tfidf")
    assert 'type = "tfidf"' in (built / "spec.toml").read_text(encoding="utf-8")


def test_a_users_own_files_are_never_replaced(tmp_path):
    (tmp_path / "run").mkdir()
    for name in ("spec.toml", "run.json"):
        (tmp_path / "run" / name).write_text("{}")
        with pytest.raises(SeqfwError, match="is not a run"):
            toys.build(tmp_path, "classify-bow", overwrite=True)
        assert (tmp_path / "run" / name).read_text() == "{}"


def test_only_train_keys_may_change_after_build(built):
    for key in ("train.seed", "representation.min_documents"):
        with pytest.raises(SeqfwError, match=rf"{key} was \d and is now 3"):
            seqfw.train(built, overrides={key: 3})
    spec = built / "spec.toml"
    spec.write_bytes(spec.read_bytes().replace(b"epochs = 1", b"epochs = 2"))
    seqfw.train(built)
    assert len(toys.read_jsonl(built / "metrics.jsonl")) == 2
    with pytest.raises(SeqfwError, match="began to train"):
        seqfw.train(built, overrides={"train.epochs": 3})


def test_a_run_has_one_writer(built):
    with RunFolder(built).locked(), pytest.raises(SeqfwError, match="in use"):
        seqfw.train(built)


def test_a_run_names_the_plugin_that_it_lacks(tmp_path):
    run = toys.build(tmp_path, toys.small("minimal"), plugins=[toys.PLUGIN])
    with pytest.raises(SeqfwError, match=r"needs the cell 'minimal'.*--plugin toy_plugin\.py"):
        seqfw.train(run)


def manifest_with(**changes):
    return lambda content: json.dumps(json.loads(content) | changes).encode()


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("weights.safetensors", lambda b: b[: len(b) // 2], "weights.safetensors is damaged"),
        ("weights.safetensors", lambda b: b[:-1] + bytes([b[-1] ^ 1]), "checksum"),
        ("fitted.safetensors", lambda b: b"", "fitted.safetensors is damaged"),
        ("run.json", lambda b: b[:20], "run.json is damaged"),
        ("run.json", lambda b: b"[]", "run.json is damaged"),
        ("run.json", manifest_with(plugins=None), "run.json is damaged"),
        ("run.json", manifest_with(format=99), "Upgrade seqfw"),
    ],
)
def test_a_damaged_run_is_refused(copied, name, damage, message):
    (copied / name).write_bytes(damage((copied / name).read_bytes()))
    with pytest.raises(SeqfwError, match=message):
        toys.load(copied)


def test_an_example_past_the_limit_is_refused_by_build(tmp_path):
    with pytest.raises(SeqfwError, match=r"data\.max_characters = 10"):
        toys.build(tmp_path, "classify-bow", overrides={"data.max_characters": 10})


def test_a_lone_surrogate_in_the_data_is_refused(tmp_path):
    rows = [{"text": text, "label": label} for text, label in [("bad \ud83d", "neg"), *toys.reviews(20)]]
    with pytest.raises(SeqfwError, match=r"line 1: .*escape pair"):
        toys.build(tmp_path, "classify-bow", toys.write_jsonl(tmp_path / "a.jsonl", rows))


def test_a_data_files_name_need_not_be_utf8(tmp_path):
    data = toys.write_csv(tmp_path / os.fsdecode("评论.csv".encode("gbk")), toys.reviews(300))
    assert "accuracy" in seqfw.train(toys.build(tmp_path, "classify-bow", data, QUICK))


def test_building_over_an_interrupted_run_says_how_to_resume(tmp_path, built):
    (built / "run.json").write_bytes(manifest_with(status="training")((built / "run.json").read_bytes()))
    with pytest.raises(SeqfwError, match="Resume it with `seqfw train"):
        toys.build(tmp_path, "classify-bow")


def test_storage_returns_what_it_was_given(tmp_path):
    tied = torch.arange(6.0).reshape(2, 3)
    tensors = {"a/b": tied, "a": {"b": tied.T}, "none": torch.zeros(0), "flag": torch.tensor(True)}
    plain = {"counts": {"$tensor": 3, "猫": [1, None]}}
    storage.save(tmp_path / "file", {"tensors": tensors, "plain": plain})
    loaded = storage.load(tmp_path / "file")
    torch.testing.assert_close(loaded["tensors"], tensors)
    assert loaded["plain"] == plain


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    files.write(tmp_path / "file", "old")
    with pytest.raises(KeyboardInterrupt), files.replacing(tmp_path / "file") as draft:
        draft.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
    with pytest.raises(SeqfwError, match="cannot be written"):
        files.write(tmp_path / "file" / "inside", "new")
