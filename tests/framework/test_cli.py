import json
import os
import re
import subprocess
import sys

import pytest

import toys
from toys import command


def answers(result):
    assert result.exit_code == 0, result.stderr
    return [json.loads(line) for line in result.stdout.split("\n")[:-1]]


def test_build_prints_the_data_and_the_model(tmp_path):
    rows = list(dict(toys.reviews(400)).items())
    rows = [row for label in toys.CUES for row in [row for row in rows if row[1] == label][:120]]
    data = toys.write_csv(tmp_path / "评论 1.csv", [row[::-1] for row in rows], ("label", "review"))
    run = tmp_path / "a run"
    result = command("build", "classify-lstm", "--train", data, "--set", "representation.dim=8", "-o", run)
    words = len(toys.FILLERS) + 6
    assert re.search(r"train +216 .*\ndev \(held out\) +24 ", result.stdout)
    assert re.search(rf"representation +embedding +{(words + 1) * 8} +words: {words}", result.stdout)
    assert "neg (108), pos (108)" in result.stdout
    assert f"seqfw train '{run}'" in result.stderr


def test_train_builds_first_and_keeps_progress_off_standard_output(tmp_path):
    data = toys.write_csv(tmp_path / "train.csv", toys.reviews(300))
    result = command("train", "classify-bow", "--train", data, "--set", "train.epochs=2", "-o", tmp_path / "run")
    assert re.search(r"dev accuracy +[01]\.\d{4}", result.stdout)
    assert re.search(r"epoch 2 +loss.*left", result.stderr) and "epoch" not in result.stdout
    assert "already trained" in command("train", tmp_path / "run").stderr


def test_predict_prints_a_line_for_each_text(classifier_run):
    result = command("predict", classifier_run, "great film", "很差")
    assert re.fullmatch(r"pos\t[01]\.\d{4}\nneg\t[01]\.\d{4}\n", result.stdout)


def test_predict_keeps_each_line_in_its_place(tmp_path, classifier_file):
    texts = ["great", "", "  ", "很差", "dull\u2028film\rplot", ""]
    expected = toys.load(classifier_file).predict(texts)
    lines = tmp_path / "lines.txt"
    lines.write_bytes(("\ufeff" + "\r\n".join([*texts, ""])).encode())
    objects = toys.write_jsonl(tmp_path / "lines.jsonl", [{"text": text, "id": 1} for text in texts])
    for file in (lines, objects, "-"):
        result = command("predict", classifier_file, "--json", "--file", file, input=lines.read_bytes())
        toys.assert_same_answers(answers(result), expected)


def test_a_lone_carriage_return_does_not_divide_a_text(classifier_file):
    assert len(answers(command("predict", classifier_file, "--json", "--file", "-", input=b"a\rb\n"))) == 1


def test_predict_answers_the_lines_before_a_bad_one(tmp_path, classifier_file):
    file = toys.write_jsonl(tmp_path / "a.jsonl", [{"text": "great"}, {"review": "dull"}])
    result = command("predict", classifier_file, "--file", file)
    assert result.exit_code == 1 and result.stdout.startswith("pos\t")
    assert "line 2 has no 'text'" in result.stderr


def test_evaluate_scores_a_run_and_its_file_alike(tmp_path, classifier_run, classifier_file):
    rows = [("great", "pos"), ("lovely", "pos"), ("awful", "neg"), ("dull", "pos")]
    test = toys.write_csv(tmp_path / "test.csv", [(*row, "x") for row in rows], ("a", "b", "c"))
    arguments = [test, "--set", "data.text=a", "--set", "data.label=b"]
    for model in (classifier_run, classifier_file):
        [scores] = answers(command("evaluate", model, *arguments, "--json"))
        assert (scores["accuracy"], scores["macro_f1"]) == pytest.approx((0.75, (0.8 + 2 / 3) / 2))
    shown = command("evaluate", classifier_file, *arguments).stdout
    assert re.search(r"pos +1.0000 +0.6667 +0.8000 +3\n", shown)
    assert re.search(r"Confusions\n.*\npos +neg +1\n", shown)


def test_plugins_list_and_show():
    [rows] = answers(command("plugins", "list", "cell", "--json", "--plugin", toys.PLUGIN))
    assert {(row["name"], row["package"]) for row in rows} >= {("gru", "seqfw"), ("minimal", toys.PLUGIN.name)}
    assert re.search(r"reset +after, before +after +Whether", command("plugins", "show", "gru").stdout)
    both = command("plugins", "show", "classify").stdout
    assert "pooling" in both and 'solver = "svm"' in both
    assert "pooling" not in command("plugins", "show", "recipe", "classify").stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("biuld", "Did you mean 'build'?"),
        ("plugins show lsmt", "Did you mean 'lstm'?"),
        ("plugins show cel gru", "Did you mean 'cell'?"),
        ("plugins list cells", "Did you mean 'cell'?"),
        ("build classify -o out", "--train FILE"),
        ("build classify --train gone.csv -o out", "gone.csv does not exist"),
        ("build classify --train . -o out", "is a folder"),
        ("build classify --train empty.csv -o out", "empty.csv is empty"),
        ("build classify --train a.csv --set data.text=txet -o out", "Did you mean 'text'?"),
        ("build classify --train a.csv -o a.csv", "a.csv is not a run"),
        ("build classify --train a.csv -o a.csv/out", "a.csv"),
        ("train classify --train a.csv", "with -o"),
        ("train gone", "gone is not a run"),
        ("export RUN -o .", "is a folder"),
        ("export RUN -o RUN/weights.safetensors", "belongs to the run"),
        ("export a.csv -o out", "a.csv is not a run"),
        ("predict RUN", "Give a TEXT"),
        ("predict gone.onnx hello", "gone.onnx does not exist"),
        ("predict a.csv hello", "not an ONNX file"),
        ("predict RUN --file gone.txt", "no such file"),
        ("predict RUN hello --temperature 1", "no setting 'temperature'"),
        ("evaluate RUN a.csv --set train.epochs=1", "only keys of [data]"),
    ],
)
def test_a_mistake_gets_a_message(tmp_path, monkeypatch, classifier_run, arguments, message):
    monkeypatch.chdir(tmp_path)
    toys.write_csv(tmp_path / "a.csv", toys.reviews(20))
    (tmp_path / "empty.csv").touch()
    result = command(*(word.replace("RUN", str(classifier_run)) for word in arguments.split()))
    assert result.exit_code != 0 and not result.stdout
    assert message in result.stderr
    assert not (tmp_path / "out").exists()


def run_seqfw(*arguments):
    """Standard output and the modules imported, of a new process whose locale is ASCII."""
    script = (
        "import atexit, sys; from seqfw.cli import main;"
        "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    )
    environment = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, env=environment)
    assert done.returncode == 0, done.stderr.decode()[:2000]
    return done.stdout.decode(), set(done.stderr.decode().split())


@pytest.mark.parametrize("arguments", ["--help", "plugins list"])
def test_help_and_listing_import_nothing_heavy(arguments):
    output, modules = run_seqfw(*arguments.split())
    assert "vectors" in output and "click" in modules
    assert not modules & {"torch", "numpy", "onnxruntime"}


def test_a_file_predicts_in_any_locale_without_torch_or_plugins(classifier_file):
    output, modules = run_seqfw("predict", classifier_file, "很好", "很差", "--json")
    expected = toys.load(classifier_file).predict(["很好", "很差"])
    toys.assert_same_answers([json.loads(line) for line in output.splitlines()], expected)
    assert "onnxruntime" in modules
    assert not modules & {"torch", "onnx", "pluggy", "seqfw_plugins", "seqfw_onnx"}


def test_predict_takes_a_tables_column_of_texts(tmp_path, classifier_file):
    texts = ['great, "lovely"', "", "差\nfilm"]
    expected = command("predict", classifier_file, *texts, "--json").stdout
    for header, words in (("label Text", []), ("label review", []), ("title review", ["--column", "review"])):
        table = toys.write_csv(tmp_path / "a.csv", [("neg", text) for text in texts], header.split())
        assert command("predict", classifier_file, "--file", table, "--json", *words).stdout == expected
    assert "--column" in command("predict", classifier_file, "--file", table).stderr
    table = toys.write_csv(tmp_path / "a.csv", [("Heat", text) for text in texts], ["title", "review"])
    refused = command("predict", classifier_file, "--file", table)
    assert refused.exit_code == 1 and "--column" in refused.stderr


def test_predict_names_its_own_flag_for_an_encoding(tmp_path, classifier_file):
    (tmp_path / "a.txt").write_text("电影很好", "gbk")
    assert "--encoding gbk" in command("predict", classifier_file, "--file", tmp_path / "a.txt").stderr


def test_predict_sets_any_setting(exported):
    file = exported("lm")[1]
    printed = [
        command("predict", file, "one", *words).stdout for words in (["--set=max_length=2"], ["--max-length=2"], [])
    ]
    assert printed[0] == printed[1] != printed[2]


def test_a_message_spells_out_terminal_codes(tmp_path):
    (tmp_path / "a.conll").write_text("Zoë B-PER\nsings O\n\x1b[2J\n", "utf-8")
    said = command("build", "tag", "--train", tmp_path / "a.conll", "-o", tmp_path / "run").stderr
    assert "\\x1b[2J" in said and "\x1b" not in said


def test_no_output_replaces_a_runs_files_or_data(tmp_path):
    run = toys.train(tmp_path, "vectors-cbow", toys.data_for("vectors", tmp_path))
    for words in (["export"], ["vectors", "save"]):
        for output in (run / "weights.safetensors", tmp_path / "train.txt"):
            assert "belongs to the run" in command(*words, run, "-o", output).stderr
        assert "is a folder" in command(*words, run, "-o", tmp_path).stderr


def test_a_plugins_exporter_can_be_chosen(tmp_path, classifier_run):
    (tmp_path / "listing.py").write_text(LISTING)
    words = "--exporter=listing", "--set=between=+", "--plugin", tmp_path / "listing.py"
    assert command("export", classifier_run, "-o", tmp_path / "labels.txt", *words).exit_code == 0
    assert (tmp_path / "labels.txt").read_text() == "neg+pos"


LISTING = """
from seqfw import interfaces
from seqfw import plugin

class Listing(interfaces.Exporter):
    class Options(plugin.Options):
        between: str = ","

    def export(self, run, path):
        return {"bytes": path.write_text(self.options.between.join(run.description.labels))}

@plugin.hookimpl
def seqfw_components():
    return [plugin.Registration("exporter", "listing", Listing)]
"""
