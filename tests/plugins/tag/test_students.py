"""Students of taggers and of intent models."""

import dataclasses
import itertools
import json
import shutil
from types import SimpleNamespace

import pytest

import seqfw
import toys
from seqfw import SeqfwError
from seqfw.workflows import distill as distilling
from seqfw.workflows.students import inherited_files
from seqfw_plugins.tag.task import TagTask

QUICK = {"encoder.hidden": 16, "train.min_steps": 120, "train.epochs": 2}


def learnt(run):
    [item] = json.loads((run / "run.json").read_text())["data"]["train"]
    return toys.read_jsonl(run / "derived" / item["path"].rpartition("/")[2])


def entities(answer):
    return [(entity["text"], entity["label"]) for entity in answer["entities"]]


def test_with_no_unlabelled_texts_a_student_has_its_teachers_pieces_and_rules(tmp_path, checkpoints, caplog):
    (cities := tmp_path / "cities.txt").write_text("Lima\nAddis Ababa\n")
    (drinks := tmp_path / "drinks.txt").write_text("in\n")
    teacher = {
        "representation": {"type": "pretrained", "model": str(checkpoints / "plain")},
        "head.words": {"city": str(cities), "word": str(drinks)},
        "head.detect": ["email"],
    }
    teacher = toys.trained_for("intent", tmp_path, teacher)
    cities.unlink()
    result = seqfw.distill(teacher, overrides=QUICK, augment=100, output=tmp_path / "small")
    assert result["agreement"] == {} and "--dev shows by how much" in caplog.text and "far more" not in caplog.text

    examples = learnt(tmp_path / "small")
    assert any("Addis Ababa" in example["text"] for example in examples)
    assert {label for example in examples for *_, label in example["spans"]} == {"person", "city"}
    student = toys.load(shutil.move(tmp_path / "small", tmp_path / "moved"))
    assert student.description.metrics == {}
    assert student.description.spec["representation"]["parts"][0]["type"] == "pieces"
    call, mail = student.predict(["ring Bob in Lima", "a@b.org"])
    assert (call["label"], entities(call)) == ("call", [("Bob", "person"), ("in", "word"), ("Lima", "city")])
    assert entities(mail) == [("a@b.org", "EMAIL")]


def test_a_file_names_its_checkpoint_and_cannot_give_its_lists_back(tmp_path, exported, caplog):
    task, described = TagTask(), toys.load(exported("tag")[1]).description
    assert task.default_student(described)[0] == "tag" and "FOLDER" not in caplog.text
    recipe, overrides = task.default_student(dataclasses.replace(described, sources={"some/model": "1a2b"}))
    assert (recipe, overrides["representation.parts.0.model"]) == ("tag-small", "some/model")
    gone = dataclasses.replace(described, spec={"representation": {"model": "gone"}})
    assert task.default_student(gone)[0] == "tag" and "representation.parts.0.model=FOLDER" in caplog.text

    listed = dataclasses.replace(described, spec={"head": {"words": {"LOC": "places.txt"}}})
    teacher = SimpleNamespace(description=listed, head=None)
    with pytest.raises(SeqfwError, match=r"--set head\.words\.LOC=FILE"):
        inherited_files(teacher, task, {}, tmp_path)
    assert inherited_files(teacher, task, {"head.words.LOC": "again.txt"}, tmp_path) == {}
    with pytest.raises(SeqfwError, match="Give --unlabelled, or examples with --train"):
        seqfw.distill(exported("tag")[1], output=tmp_path / "small")


def test_made_up_texts_swap_entities_within_their_type():
    examples = [
        {"text": "Al to Rome", "spans": [(0, 2, "PER"), (6, 10, "LOC")]},
        {"text": "加州 Ann Lee!", "spans": [(3, 10, "PER"), (0, 2, "LOC")]},
    ]
    made = {row["text"] for row in itertools.islice(TagTask().made_up_inputs(examples, None, 0), 200)}
    pairs = list(itertools.product(["Al", "Ann Lee"], ["Rome", "加州"]))
    assert made == {f"{who} to {where}" for who, where in pairs} | {f"{where} {who}!" for who, where in pairs}


def test_made_up_texts_fill_up_a_few_unlabelled_ones(tmp_path, exported, monkeypatch):
    asked = []
    monkeypatch.setattr(distilling, "_made_up", lambda spec, rows, true, count: asked.append(count) or [])
    monkeypatch.setattr(distilling, "_MOST_MADE_UP", 50)
    (texts := tmp_path / "texts.txt").write_text("".join(f"Bob saw Paris on day {day}\n" for day in range(20)))
    seqfw.distill(exported("tag")[0], unlabelled=texts, overrides={"train.epochs": 1}, output=tmp_path / "small")
    assert asked == [30]
