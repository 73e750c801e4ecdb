"""Training takes enough steps however little data it gets, and says so if it has learnt nothing."""

import pytest

import toys
from seqfw.spec import load_spec

IDLE = {"train.learning_rate": 1e-9, "train.epochs": 2}
WARNING = "has learnt little or nothing"


def steps(folder, overrides):
    run = toys.train(folder, toys.small(epochs=2), toys.reviews(8), overrides)
    return [row["steps"] for row in toys.read_jsonl(run / "metrics.jsonl")]


def test_small_data_is_repeated_within_each_epoch(tmp_path):
    assert steps(tmp_path / "raised", {"train.min_steps": 14}) == [7, 14]
    assert steps(tmp_path / "enough", {"train.min_steps": 3}) == [2, 4]


def test_every_pretrained_recipe_has_a_floor_of_steps():
    names = [entry.name for entry in toys.registry().entries("recipe") if entry.name.endswith("-pretrained")]
    assert names
    assert all(load_spec(name, {}, toys.registry()).train.min_steps >= 40 for name in names)


@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_the_head_has_a_rate_of_its_own(tmp_path, optimizer):
    spec = toys.small(epochs=1, cell="gru", hidden=32)
    overrides = {"train.learning_rate": 1e-9, "train.head_learning_rate": 0.03, "train.optimizer": optimizer}
    before = toys.untrained(toys.build(tmp_path / "before", spec, overrides=overrides)).head
    after = toys.load(toys.train(tmp_path / "after", spec, overrides=overrides)).head
    for (name, old), new in zip(before.named_parameters(), after.parameters(), strict=True):
        assert ((new - old).abs().max() < 1e-5) == ("representation" in name), name


@pytest.mark.parametrize("head", ["classify", "multilabel", "regress", "tag", "intent", "lm"])
def test_a_run_that_has_learnt_nothing_says_so(tmp_path, caplog, head):
    toys.trained_for(head, tmp_path, IDLE)
    assert WARNING in caplog.text


def test_with_no_dev_data_the_training_examples_show_it(tmp_path, caplog):
    toys.train(tmp_path / "learnt", toys.small(), overrides={"data.dev_share": 0})
    assert WARNING not in caplog.text
    toys.train(tmp_path / "idle", toys.small(), overrides=IDLE | {"data.dev_share": 0})
    assert "on its own training examples, its accuracy is" in caplog.text
