"""`inspect`, the bounds of `evaluate`, `compare --changes`, and a model's own help, mostly on the stored samples."""

import csv
import json
import math
from pathlib import Path

import numpy as np
import onnx
import pytest
from fastapi.testclient import TestClient
from scipy import stats

import seqfw
import toys
from seqfw.inspection.changes import Scored, find_changes, sign_flip_test
from seqfw.serving.server import Limits, create_app
from seqfw_plugins.lm.task import LanguageModelTask
from seqfw_plugins.tag.task import TagTask

STORED = Path(__file__).parents[1] / "release" / "format2"
LINEAR, FEW = STORED / "linear.onnx", STORED / "few.onnx"


def printed_json(*words):
    return json.loads(toys.command(*words, "--json").stdout)


def table(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def labels_of(path, texts):
    return [answer["label"] for answer in seqfw.load(path).predict(texts)]


@pytest.mark.parametrize(
    "path", sorted(STORED.parent.glob("format[12]/*.onnx")), ids=lambda path: "/".join(path.parts[-2:])
)
def test_a_files_parts_add_up_and_its_outputs_are_the_graphs(path):
    facts = printed_json("inspect", path)
    assert sum(facts["bytes_by_part"].values()) == facts["bytes"] == path.stat().st_size
    assert [output["name"] for output in facts["outputs"]] == [output.name for output in onnx.load(path).graph.output]


def test_a_run_and_its_file_agree_on_what_they_are():
    run, file = (printed_json("inspect", STORED / name) for name in ("tag", "tag.onnx"))
    assert all(run[key] == file[key] for key in ("task", "components", "labels", "scores", "settings"))
    assert run["bytes"] == sum(path.stat().st_size for path in (STORED / "tag").iterdir())
    head = seqfw.load(STORED / "tag").head
    lstm = sum(tensor.nbytes for name, tensor in head.state_dict().items() if ".encoder." in name)
    assert run["bytes_by_part"]["encoder weights"] == lstm
    weights = sum(size for part, size in run["bytes_by_part"].items() if part.endswith("weights"))
    in_file = file["bytes_by_part"]["embeddings"] + file["bytes_by_part"]["other weights"]
    assert in_file == pytest.approx(weights, rel=0.05)
    assert "B-LOC" in toys.command("inspect", STORED / "tag").stdout


def test_inspect_names_the_cause_of_a_bad_file(tmp_path):
    (tmp_path / "short.onnx").write_bytes(LINEAR.read_bytes()[:5000])
    model = onnx.load(LINEAR)
    model.metadata_props[0].value = json.dumps({"format": 99})
    onnx.save(model, tmp_path / "later.onnx")
    del model.metadata_props[:]
    onnx.save(model, tmp_path / "foreign.onnx")
    causes = {"short.onnx": "damaged", "later.onnx": "format 99", "foreign.onnx": "did not write", "": "not a run"}
    for name, cause in causes.items():
        result = toys.command("inspect", tmp_path / name)
        assert result.exit_code == 1 and cause in result.stderr


def test_a_bound_sets_the_exit_status(tmp_path):
    texts = [f"film number {number}" for number in range(10)]
    labels = labels_of(LINEAR, texts)
    data = table(
        tmp_path / "test.csv", [("text", "label"), (texts[0], labels[0]), *((text, "?") for text in texts[1:])]
    )

    def evaluate(*words):
        return toys.command("evaluate", LINEAR, data, *words)

    assert evaluate("--at-least", "accuracy=0.1", "--at-most", "accuracy=0.1").exit_code == 0
    assert evaluate("--at-most", "accuracy=0.09").exit_code == 1
    failed = evaluate("--at-least", "accuracy=0.11", "--at-least", "accuracy=0", "--json")
    assert failed.exit_code == 1 and "Failed: accuracy is 0.1, and must be at least 0.11" in failed.stderr
    assert [check["passed"] for check in json.loads(failed.stdout)["checks"]] == [False, True]
    unknown = evaluate("--at-least", "f1=0.5")
    assert unknown.exit_code == 2 and "accuracy, macro_f1" in unknown.stderr
    assert {evaluate("--at-most", bad).exit_code for bad in ("accuracy", "accuracy=nan", "accuracy=90%")} == {2}


@pytest.mark.parametrize("side", ["--at-least", "--at-most"])
def test_an_undefined_metric_fails(tmp_path, side):
    data = table(tmp_path / "test.csv", [("text", "text_pair", "value"), ("good", "a", 3), ("bad", "b", 3)])
    result = toys.command("evaluate", STORED / "regress.onnx", data, side, "pearson=0", "--json")
    assert result.exit_code == 1 and json.loads(result.stdout)["checks"][0]["value"] is None


@pytest.mark.parametrize(("wins", "losses"), [(0, 1), (3, 9), (10, 10), (15, 15), (30, 14), (1100, 1000)])
def test_wins_and_losses_get_mcnemars_exact_test(wins, losses):
    expected = stats.binomtest(wins, wins + losses).pvalue
    assert sign_flip_test([1.0] * wins + [0.0] * 5 + [-1.0] * losses) == pytest.approx(expected)


@pytest.mark.parametrize(("count", "tolerance"), [(11, 1e-12), (60, 0.02)])
def test_any_differences_get_scipys_permutation_test(count, tolerance):
    values = np.random.default_rng(1).normal(0.2, 1, count)
    expected = stats.permutation_test([values], np.sum, permutation_type="samples", random_state=0).pvalue
    assert sign_flip_test(values) == pytest.approx(expected, abs=tolerance)


def test_changes_are_the_rows_whose_labels_differ(tmp_path):
    words = ["great", "awful", "film", "good", "bad", "the", "plot", "was", "dull", "warm", "好", "差"]
    texts = [f"{first} {second}" for first in words for second in words]
    old, new = labels_of(LINEAR, texts), labels_of(FEW, texts)
    gold = [(old if row % 3 else new)[row] for row in range(len(texts))]
    data = table(tmp_path / "test.csv", [("text", "label"), *zip(texts, gold, strict=True)])
    found = printed_json("compare", LINEAR, FEW, "--test", data, "--changes")
    expected = {row + 2: "broken" if row % 3 else "fixed" for row in range(len(texts)) if old[row] != new[row]}
    assert {row["line"]: row["change"] for row in found["changes"]} == expected
    assert found["fixed"] and found["broken"]
    assert found["p_value"] == pytest.approx(stats.binomtest(found["fixed"], len(expected)).pvalue)
    assert found["difference"] == pytest.approx((found["fixed"] - found["broken"]) / len(texts))
    assert toys.command("compare", LINEAR, "--test", data, "--changes").exit_code == 2


def tagger(examples, finds):
    answers = [
        {"tokens": [], "entities": [{"start": 0, "end": 3, "label": "PER", "text": "Ann", "score": 1.0}] * int(found)}
        for found in finds
    ]
    side = Scored(seqfw.load(STORED / "tag.onnx"), TagTask(), examples, TagTask().score(examples, answers))
    side.answers = answers
    return side


def test_f1_is_tested_on_parts_and_a_false_entity_is_broken():
    generator = np.random.default_rng(0)
    gold = generator.random(400) < 0.7
    examples = [{"text": f"Ann {row}", "spans": [(0, 3, "PER")] * int(has)} for row, has in enumerate(gold)]
    old, alike, better = (gold ^ (generator.random(400) < share) for share in (0.2, 0.2, 0.05))
    tests = []
    for new in (alike, better):
        test, _ = find_changes(tagger(examples, old), tagger(examples, new), lambda _, answer, __: str(answer))
        assert (test["fixed"], test["broken"]) == (
            ((old != new) & (new == gold)).sum(),
            ((old != new) & (old == gold)).sum(),
        )
        tests.append(test["p_value"])
    assert tests[0] > 0.05 and tests[1] < 0.001


def test_a_forecaster_does_not_differ_from_itself(tmp_path):
    columns = seqfw.load(STORED / "forecast.onnx").description.inputs[0].columns
    data = table(tmp_path / "test.csv", [columns, *([math.sin(step)] * len(columns) for step in range(150))])
    found = printed_json("compare", *[STORED / "forecast.onnx"] * 2, "--test", data, "--changes")
    assert (found["changes"], found["p_value"]) == ([], 1)


def test_help_lists_a_models_inputs_and_settings():
    assert "--context TEXT" in toys.command("predict", STORED / "qa.onnx", "--help").stdout
    shown = toys.command("predict", "--top-p", "1", "-h", STORED / "llama.onnx").stdout
    assert "--max-length INTEGER" in shown and "By default 8; from 0 to 10,000." in shown
    assert "Inputs of" not in toys.command("predict", "--help").stdout


def test_only_an_allowed_origin_may_read_answers_and_its_preflight_needs_no_key():
    site, limits = "https://example.com", Limits(max_bytes=1000, max_inputs=8, max_queue=8)
    asks = {"Access-Control-Request-Method": "POST", "Access-Control-Request-Headers": "authorization"}

    def allowed(reply):
        return reply.status_code, reply.headers.get("access-control-allow-origin")

    def post(client, **headers):
        return allowed(client.post("/predict", json={"inputs": ["good"]}, headers=headers))

    client = TestClient(create_app(seqfw.load(LINEAR), limits, "key", [site]))
    assert allowed(client.options("/predict", headers=asks | {"Origin": site})) == (200, site)
    assert post(client, Origin=site, Authorization="Bearer key") == (200, site)
    assert post(client, Origin=site) == (401, site)
    assert post(client, Origin="https://example.org", Authorization="Bearer key") == (200, None)
    assert post(TestClient(create_app(seqfw.load(LINEAR), limits)), Origin=site) == (200, None)
    assert toys.command("serve", LINEAR, "--allow-origin", "example.com/app").exit_code == 2


def test_language_models_are_compared_by_character_whatever_their_tokens():
    examples = [{"text": "one two three."}, {"text": "red green blue."}]
    models = [seqfw.load(STORED / name) for name in ("lm", "llama")]
    task = LanguageModelTask()
    old, new = (task.evaluate(model, examples) for model in models)
    test, changes = find_changes(Scored(models[0], task, examples, old), Scored(models[1], task, examples, new), None)
    assert test["difference"] == new.metrics["bits_per_character"] - old.metrics["bits_per_character"]
    assert [row["change"] for row in changes] == ["broken" if test["difference"] > 0 else "fixed"] * 2


def test_an_import_has_the_threads_that_it_is_given(tmp_path):
    (plugin := tmp_path / "counting.py").write_text(
        "import seqfw.plugin, torch\n@seqfw.plugin.hookimpl\n"
        "def seqfw_import_model(output):\n    return bool(output.write_text(str(torch.get_num_threads())))\n"
    )
    assert seqfw.import_model("mine/", tmp_path / "a.onnx", threads=3, plugins=[plugin]).read_text() == "3"
