"""report, trace and compare."""

import json
import re

import pytest
import torch

import toys
from seqfw.inspection.reach import gradient_reach


def traced(run, *texts):
    result = toys.command("trace", run, *texts, "--json")
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


@pytest.mark.parametrize("head", toys.SPECS)
def test_every_head_has_a_report_and_a_trace(tmp_path, exported, head):
    run, given = exported(head)[0], toys.inputs_for(head)[0]
    assert toys.command("report", run, "-o", tmp_path / "report.html").exit_code == 0
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "Training loss" in page and ("steps back" in page) == (head not in ("translate", "vectors", "embed"))
    assert "mathdefault" not in page
    assert not re.search(r"""(src|href)=["'](?!#|data:)""", page)
    texts = (
        given.values()
        if isinstance(given, dict)
        else [" ".join(str(x) for row in given for x in row)]
        if head == "forecast"
        else [given]
    )
    result = toys.command("trace", run, *texts)
    assert result.exit_code == 0 and "token" in result.stdout


def test_users_text_stays_text_in_the_report(tmp_path):
    label = "<script>$x$好"
    rows = [(text, label if old == "pos" else old) for text, old in toys.reviews()]
    run = toys.train(tmp_path, toys.small(), rows)
    test = toys.write_csv(tmp_path / "test.csv", [*rows[:20], ("great <img src=x>", "neg")])
    toys.command("report", run, "--test", test, "-o", tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<script" not in page and "<img" not in page
    assert "great &lt;img src=x&gt;" in page and "&lt;script&gt;$x$好</text>" in page
    for part in ("gradient's norm", "clipped", "Scores by label", "Confusion matrix", "Accuracy by input length"):
        assert part in page


def test_the_gradient_that_reaches_back_is_a_power_of_the_weight(tmp_path):
    run = toys.untrained(toys.build(tmp_path, toys.small({"type": "rnn", "activation": "identity"})))
    run.head.stack.encoder.layers[0][0].from_state.weight.data = 0.9 * torch.eye(10)
    [curve] = gradient_reach(run).values()
    assert curve[:31] == pytest.approx([0.9**steps for steps in range(31)], rel=1e-4)


def test_a_trace_shows_the_states_that_the_model_computed(exported):
    run = exported("tag")[0]
    found, stack = traced(run, "Bob saw 加州"), toys.load(run).head.stack
    assert [row["token"] for row in found["tables"]["tokens"]] == ["Bob", "saw", "加", "州"]
    forward, backward = (found["maps"][f"encoder.layers.0.{name}: state"] for name in ("0", "1 (backward)"))
    assert backward["rows"] == forward["rows"][::-1] == ["州", "加", "saw", "Bob"]
    states = torch.cat([torch.tensor(forward["values"]), torch.tensor(backward["values"]).flip(0)], 1)
    torch.testing.assert_close(states, stack(stack.tokenize(["Bob saw 加州"]))[0].detach())
    assert "encoder.layers.0.0: forget" in found["maps"]


def test_a_trace_shows_attention_next_tokens_and_n_grams(tmp_path, exported, classifier_run):
    found = traced(exported("translate")[0], "1 2 3")
    attention = found["maps"]["attention in decoder.layers.0.crossing"]
    assert (attention["rows"], attention["columns"]) == (["<boundary>", "3", "2", "1"], ["1", "2", "3"])
    assert [sum(row) for row in attention["values"]] == pytest.approx([1] * 4)
    assert found["maps"]["attention in decoder.layers.0.attention"]["columns"] == attention["rows"]
    assert traced(exported("lm")[0], "one two")["tables"]["likeliest next tokens"][-1]["1"].startswith("three ")
    assert traced(classifier_run, "the film 好")["tables"]["n-grams that weighed most"][0]["n-gram"] == "好"
    toys.command("trace", exported("translate")[0], "1 2 3", "-o", tmp_path / "maps.svg")
    assert "attention in decoder.layers.0.crossing" in (tmp_path / "maps.svg").read_text("utf-8")


def test_compare_puts_a_run_beside_a_file(tmp_path, classifier_run, classifier_file):
    test = toys.write_csv(tmp_path / "test.csv", [("great", "pos"), ("awful", "neg"), ("dull", "pos"), ("好", "pos")])
    run, file = json.loads(toys.command("compare", classifier_run, classifier_file, "--test", test, "--json").stdout)
    assert run["accuracy"] == file["accuracy"] == 0.75 and run["timed_in"] == file["timed_in"] == "onnxruntime"
    assert file["megabytes"] == classifier_file.stat().st_size / 1e6 and 0 < file["median_ms"] <= file["p95_ms"]
