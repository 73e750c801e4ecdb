"""One label and its entities from one model."""

import pytest
import torch

import seqfw
import toys
from seqfw_plugins.intent.task import IntentTask


@pytest.fixture(scope="module")
def run(once):
    return once("intent", lambda folder: toys.trained_for("intent", folder)) / "run"


def entities(answer):
    return [(entity["text"], entity["label"]) for entity in answer["entities"]]


def test_it_answers_with_a_label_and_its_entities(run):
    call, travel, greeting = toys.load(run).predict(["ring Bob in Oslo", "去加州", "hello"])
    assert (call["label"], entities(call)) == ("call", [("Bob", "person"), ("Oslo", "city")])
    assert (travel["label"], entities(travel)) == ("travel", [("加州", "city")])
    assert (greeting["label"], entities(greeting)) == ("greet", [])
    assert list(call["scores"]) == ["call", "greet", "travel"] and call["score"] == max(call["scores"].values())


def test_a_label_rules_out_the_types_that_it_never_has(run):
    model = toys.load(run)
    for label, types in [("call", {"person", "city"}), ("travel", {"city"}), ("greet", set())]:
        with torch.no_grad():
            model.head.output.bias.copy_(torch.tensor([1e3 * (name == label) for name in model.head.labels]))
        [answer] = model.predict(["ring Bob in Oslo"])
        assert (answer["label"], {name for _, name in entities(answer)}) == (label, types)


def test_exact_needs_the_label_and_every_entity():
    def answer(label, *spans):
        found = [{"start": start, "end": end, "label": name, "score": 1.0} for start, end, name in spans]
        return {"label": label, "score": 1.0, "scores": {"a": 1.0, "b": 0.0}, "entities": found}

    example = {"text": "to Oslo", "label": "a", "spans": [(3, 7, "city")]}
    answers = [answer("a", (3, 7, "city")), answer("b", (3, 7, "city")), answer("a"), answer("a", (0, 7, "city"))]
    metrics = IntentTask().score([example] * 4, answers).metrics
    assert (metrics["exact"], metrics["accuracy"], metrics["f1"]) == (1 / 4, 3 / 4, pytest.approx(4 / 7))


@pytest.mark.parametrize("dev_share", [0, 0.2])
def test_other_catches_strays_with_or_without_held_out_examples(tmp_path, dev_share):
    model = toys.load(toys.trained_for("intent", tmp_path, {"head.other": "stray", "data.dev_share": dev_share}))
    answers = model.predict(["zzqx", *(f"{text} 1" for text in ("fly to Paris", "ring Bob in Oslo"))])
    assert [answer["label"] for answer in answers] == ["stray", "travel", "call"]


def test_data_with_no_entity_is_sent_to_a_classifier(tmp_path):
    with pytest.raises(seqfw.SeqfwError, match=r"No example has an entity.*classify"):
        toys.build(tmp_path, toys.SPECS["intent"])


def test_a_run_goes_on_with_a_new_label_and_a_new_type(tmp_path, run):
    data = toys.write_csv(tmp_path / "new.csv", toys.numbered([("buy [tea](item)", "buy"), *toys.REQUESTS] * 30))
    seqfw.train(grown := toys.build(tmp_path, toys.SPECS["intent"], data, start_from=run), device="cpu")
    new, old = toys.load(grown).predict(["buy tea", "fly to Paris"])
    assert (new["label"], entities(new)) == ("buy", [("tea", "item")])
    assert (old["label"], entities(old)) == ("travel", [("Paris", "city")])
