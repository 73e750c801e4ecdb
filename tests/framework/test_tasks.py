"""A plugin's task: its declarations drive the readers, the file, the commands and the report."""

import json
import subprocess
import sys

import pytest
import torch

import seqfw
import toys
from seqfw import SeqfwError
from seqfw.data import Field, Source
from seqfw.tasks import AnswerForm, Output, View

PLUGINS = [toys.PLUGIN.with_name("task_plugin.py")]


@pytest.fixture(scope="module")
def counter(once):
    def make(folder):
        seqfw.export(toys.train(folder, {"head": "count"}, plugins=PLUGINS), folder / "count.onnx", plugins=PLUGINS)

    return once("counter", make)


def test_a_file_shapes_and_shows_a_new_kind_of_answer_with_no_plugin(counter):
    words = [{"text": "a", "start": 0, "end": 1, "tag": "short"}, {"text": "film", "start": 2, "end": 6, "tag": "long"}]
    assert toys.load(counter / "count.onnx").predict(["a film", "b c d"])[0] == {"count": -1.5, "words": words}
    assert toys.command("predict", counter / "count.onnx", "a film").stdout == "-1.5\ta/short film/long\n"


def test_settings_may_be_negative_and_keep_to_their_ranges(counter):
    model = toys.load(counter / "count.onnx")
    assert model.predict(["a b"], shift=-10.0, offset=-1, scale=-2)[0]["count"] == -13
    assert toys.command("predict", counter / "count.onnx", "a", "--shift", "-5", "--offset=1").stdout.startswith("-3\t")
    for settings, message in [
        ({"scale": 3}, "from -2 to 2"),
        ({"offset": 0.5}, "whole number"),
        ({"shif": 1}, "shift"),
    ]:
        with pytest.raises(SeqfwError, match=message):
            model.predict(["a"], **settings)


def test_a_misspelt_flag_is_refused(counter):
    for words in (["--jsno", "a", "b"], ["a", "--jsno"]):
        result = toys.command("predict", counter / "count.onnx", *words)
        assert result.exit_code and "jsno" in result.stderr and not result.stdout


def test_the_report_lists_a_table_that_it_cannot_draw(tmp_path, counter):
    options = ["--test", counter / "train.csv", "--plugin", PLUGINS[0]]  # too few rows were held out to be scored
    toys.command("report", counter / "run", "-o", tmp_path / "report.html", *options)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert '<td>none</td><td class="number">0</td><td>&lt;b&gt;</td>' in page and "Confusion" not in page


def test_two_text_stacks_keep_their_own_vocabularies_and_old_hooks_are_called(tmp_path):
    run = toys.train(tmp_path, {"head": "twin"}, plugins=PLUGINS)
    head = toys.load(run, PLUGINS).head
    assert (head.texts.representation.lookup.size, head.names.representation.lookup.size) == (16, 3)
    file = seqfw.export(run, tmp_path / "twin.onnx", plugins=PLUGINS)  # its padded output is no fault
    assert toys.load(file).predict(["great film pos"])[0]["known"] == 2
    scores = seqfw.evaluate(file, toys.write_csv(tmp_path / "one.csv", [("a b", "pos")]), plugins=PLUGINS)
    assert (scores["tokens"], scores["examples"]) == (3, 1)


def test_raw_outputs_may_not_depend_on_batch_mates(tmp_path):
    run = toys.train(tmp_path, {"head": "leaky"}, plugins=PLUGINS)
    with pytest.raises(SeqfwError, match="depends on its batch mates"):
        seqfw.export(run, tmp_path / "leaky.onnx", plugins=PLUGINS)


def test_faulty_declarations_are_named(tmp_path):
    with pytest.raises(SeqfwError, match=r"'poet' of the plugin task_plugin\.py needs a `task`"):
        toys.build(tmp_path, {"head": "poet"}, plugins=PLUGINS)
    with pytest.raises(SeqfwError, match="Did you mean 'number'"):
        Field("x", "numbers")
    with pytest.raises(SeqfwError, match="Did you mean 'bars'"):
        View("bar", "x")
    with pytest.raises(SeqfwError, match=r"'x' is declared as Output\(output='y'.*outputs \(z\)"):
        AnswerForm("new", {"x": Output("y")}).shape({}, {"z": 1}, [])
    with pytest.raises(SeqfwError, match="cannot store the rule"):
        AnswerForm("new", {"x": lambda outputs: 1})


def test_a_representation_under_the_old_names_reads_a_question(tmp_path):
    run = toys.trained_for("qa", tmp_path, {"representation": "hashed", "train.epochs": 1}, PLUGINS)
    model, context = toys.load(run, PLUGINS), "Ann has tea."
    first, second = model.predict([("What has Ann?", context), ("Who has tea?", context)])
    assert model.head.matching is None and first["score"] != second["score"]


@pytest.mark.parametrize("head", ["classify", "multilabel", "regress", "tag", "translate", "qa", "forecast"])
def test_a_file_is_scored_with_no_torch(tmp_path, exported, head):
    (run, file), data = exported(head), toys.data_for(head, tmp_path)
    code = "import sys; sys.modules['torch'] = None; from seqfw.cli import main; main()"
    scores = json.loads(subprocess.check_output([sys.executable, "-c", code, "evaluate", file, data, "--json"]))
    name, value = next(iter(seqfw.evaluate(run, data).items()))
    assert scores[name] == pytest.approx(value, rel=1e-3)


def test_the_process_keeps_its_threads(tmp_path, classifier_run):
    before, during = torch.get_num_threads(), []
    model = seqfw.load(classifier_run, threads=before + 1)
    model.head.register_forward_hook(lambda *_: during.append(torch.get_num_threads()))
    model.predict(["a"])
    seqfw.train(toys.build(tmp_path, toys.small(epochs=1)), threads=before + 1)
    assert during == [before + 1] and torch.get_num_threads() == before


def parsed(kind, *cells, separator=None):
    source = Source(["a.csv"], fields=[Field("x", kind)], settings={"label_separator": separator})
    return [(source.parse({"x": cell}, line) or {}).get("x") for line, cell in enumerate(cells, 1)]


def test_numbers_are_read_by_one_convention():
    assert parsed("number", "3", " -2.5 ", "1,200", "1e3", "\u22121", 7, "NA", "") == [
        3,
        -2.5,
        1200,
        1000,
        -1,
        7,
        None,
        None,
    ]
    assert parsed("number", "3,5", "1,200", "1.000,25", "4", "1.200") == [3.5, 1.2, 1000.25, 4, 1200]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["1", "1,200"], "line 2: .*decimals or thousands"),
        (["3,5", "1.25"], "line 2: .*another decimal mark"),
        (["high"], "'high' is not a number"),
        (["inf"], "not a number"),
        (["1e308"], "not a finite number"),
        ([float("nan")], "not a finite number"),
    ],
)
def test_a_doubtful_number_is_refused_by_line(cells, message):
    with pytest.raises(SeqfwError, match=message):
        parsed("number", *cells)


@pytest.mark.parametrize("cell", ["a,b", " a | b |", "a;b;a", "a#b", "a，b", '["a", "b"]', "['a' 'b']", ["a", " b"]])
def test_labels_are_divided_as_people_join_them(cell):
    assert parsed("labels", cell) == [["a", "b"]]


def test_labels_with_two_possible_separators_need_the_setting():
    assert parsed("labels", "C#,F#", "", "[]", "[3 12]") == [["C#", "F#"], [], [], ["3", "12"]]
    with pytest.raises(SeqfwError, match=r"line 2: .*data\.label_separator"):
        parsed("labels", "food, drink", "a|b")
    assert parsed("labels", "food, drink|b", separator="|") == [["food, drink", "b"]]
