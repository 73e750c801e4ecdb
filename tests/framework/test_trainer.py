import copy
import math
from types import SimpleNamespace

import pytest
import torch
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.testing import assert_close

import seqfw
import toys
from seqfw import SeqfwError
from seqfw.tasks.scores import Scores
from seqfw.training import session, trainer
from seqfw_plugins.classify.head import Classify

DEV = [("so great", "pos"), ("so dull", "neg")]


@pytest.fixture
def updates():
    """The learning rate and the gradient's norm that the optimizer sees at each step."""
    seen = []

    def note(optimizer, *_):
        gradients = [p.grad.flatten() for group in optimizer.param_groups for p in group["params"]]
        seen.append(SimpleNamespace(rate=optimizer.param_groups[0]["lr"], norm=torch.cat(gradients).norm()))

    with register_optimizer_step_pre_hook(note):
        yield seen


def script_dev_scores(monkeypatch, values, lower_is_better=False):
    """Gives each epoch its score. Returns a list that fills with each epoch's weights."""
    snapshots = []

    def validate(head, model, examples):
        snapshots.append(copy.deepcopy(head.state_dict()))
        return Scores({"scripted": values[len(snapshots) - 1]}, lower_is_better=lower_is_better)

    monkeypatch.setattr(Classify, "validate", validate)
    return snapshots


def weights(run):
    return toys.load(run).head.state_dict()


def test_the_seed_alone_decides_the_weights(tmp_path):
    results = []
    for number, seed in enumerate([1, 1, 2]):
        outside = torch.manual_seed(number).get_state()
        overrides = {"train.seed": seed, "head.dropout": 0.3}
        results.append(weights(toys.train(tmp_path / str(number), toys.small(epochs=1), overrides=overrides)))
        assert torch.get_rng_state().equal(outside)
    assert_close(results[0], results[1], rtol=0, atol=0)
    assert not results[0]["output.weight"].equal(results[2]["output.weight"])


def test_the_rate_rises_holds_and_falls(tmp_path, updates):
    run = toys.train(tmp_path, toys.small(epochs=2), overrides={"train.warmup": 0.2, "train.decay": 0.5})
    shares = [step / len(updates) for step in range(len(updates))]
    expected = [0.03 * min(share / 0.2, 1, (1 - share) / 0.5) for share in shares]
    assert [update.rate for update in updates] == pytest.approx(expected, abs=1e-4)
    log = toys.read_jsonl(run / "metrics.jsonl")
    assert [(row["epoch"], row["steps"]) for row in log] == [(1, len(updates) / 2), (2, len(updates))]


@pytest.mark.parametrize("seconds", [3, 60])
def test_minutes_override_epochs_and_fit_the_schedule(tmp_path, monkeypatch, updates, seconds):
    clock = SimpleNamespace(monotonic=lambda: float(len(updates)))  # an update takes one second
    monkeypatch.setattr(session, "time", clock)
    monkeypatch.setattr(trainer, "time", clock)
    toys.train(tmp_path, toys.small(epochs=1), overrides={"train.minutes": seconds / 60})
    assert len(updates) == seconds
    assert updates[-1].rate == pytest.approx(0.03 / seconds / 0.7)


@pytest.mark.parametrize("sign", [1, -1])
def test_patience_stops_training_and_the_best_weights_are_kept(tmp_path, monkeypatch, sign):
    snapshots = script_dev_scores(monkeypatch, [sign * n for n in (2, 1, 5, 3, 4, 9)], sign < 0)
    run = toys.train(tmp_path, toys.small(epochs=6), toys.reviews(20), {"train.patience": 2}, dev=DEV)
    assert len(snapshots) == 5
    assert_close(weights(run), snapshots[2], rtol=0, atol=0)
    assert not snapshots[2]["output.weight"].equal(snapshots[4]["output.weight"])


def test_the_last_weights_can_be_kept_in_place_of_the_best(tmp_path, monkeypatch):
    snapshots = script_dev_scores(monkeypatch, [2, 5, 3])
    run = toys.train(tmp_path, toys.small(epochs=3), toys.reviews(20), {"train.keep": "last"}, dev=DEV)
    assert_close(weights(run), snapshots[2], rtol=0, atol=0)
    assert not snapshots[1]["output.weight"].equal(snapshots[2]["output.weight"])


@pytest.mark.parametrize("clip", [0.01, "none"])
def test_the_gradient_is_clipped(tmp_path, updates, clip):
    toys.train(tmp_path, toys.small(epochs=1), toys.reviews(20), {"train.clip": clip})
    largest = max(update.norm for update in updates)
    assert largest > 0.1 if clip == "none" else largest == pytest.approx(clip, rel=1e-4)


def test_a_nan_loss_stops_training_and_leaves_the_last_good_weights(tmp_path, monkeypatch, updates):
    snapshots, loss = script_dev_scores(monkeypatch, [1, 2, 3]), Classify.loss
    monkeypatch.setattr(Classify, "loss", lambda *a: loss(*a) * (math.nan if len(updates) == 7 else 1))
    run = toys.build(tmp_path, toys.small(), toys.reviews(20), dev=DEV)
    with pytest.raises(SeqfwError, match=r"NaN.*epoch 2.*train\.learning_rate"):
        seqfw.train(run)
    assert_close(weights(run), snapshots[0], rtol=0, atol=0)


def test_training_needs_no_dev_examples(tmp_path):
    run = toys.build(tmp_path, toys.small(), overrides={"data.dev_share": 0})
    assert seqfw.train(run) == {}
    assert toys.accuracy(toys.load(run), toys.reviews(40, seed=1)) >= 0.9


def test_a_dev_file_is_scored_and_not_learnt(tmp_path):
    flipped = [(text, "neg" if label == "pos" else "pos") for text, label in toys.reviews(400, seed=1)]
    run = toys.build(tmp_path, "classify", dev=toys.write_csv(tmp_path / "dev.csv", flipped))
    assert seqfw.train(run)["accuracy"] < 0.1
    assert toys.accuracy(toys.load(run), flipped) < 0.1


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine with no GPU")
@pytest.mark.parametrize(("device", "message"), [("cuda", "CUDA cannot be used"), ("cpus", "Did you mean 'cpu'")])
def test_a_device_that_is_not_there(classifier_run, device, message):
    with pytest.raises(SeqfwError, match=message):
        seqfw.train(classifier_run, device=device)


def test_bf16_learns_on_any_processor(tmp_path):
    run = toys.train(tmp_path, toys.small(), overrides={"train.precision": "bf16"})
    assert toys.accuracy(toys.load(run), toys.reviews(seed=1)) > 0.9
