"""What a plugin's author uses: scaffolds, checks and the schema."""

import json
import subprocess
import sys
import tomllib

import jsonschema
import pytest

import families
import seqfw
import toy_plugin
import toys
from seqfw import SeqfwError
from seqfw.interfaces import Cell
from seqfw.registry import Registry
from seqfw.scaffold import KINDS
from seqfw.testing import check

pytestmark = pytest.mark.long

CHECKED = [entry for entry in Registry().entries() if entry.package == "seqfw"]
UNCHECKED_KINDS = ("recipe", "command", "exporter", "architecture")
CHECKED = [(entry.kind, entry.name) for entry in CHECKED if entry.kind not in UNCHECKED_KINDS]
CHECKS = ["shapes", "padding and batch mates", "learning", "gradients", "saving and loading"]
EXPORTING = [False, pytest.param(True, marks=pytest.mark.slow)]


@pytest.mark.parametrize("export", EXPORTING)
@pytest.mark.parametrize(("kind", "name"), CHECKED)
def test_every_built_in_passes_the_checks(request, tmp_path, kind, name, export):
    options = {}
    if name == "contextual":  # it is frozen, so it first learns to repeat each word, which tells the words apart
        words = [word for text, _ in toys.reviews(100) for word in text.split()]
        (data := tmp_path / "repeated.txt").write_text("".join(f"{word} {word}\n" for word in words), "utf-8")
        wide = {"head.decoder.dim": 128, "head.decoder.hidden": 128, "train.epochs": 1}
        options = {"forward": str(toys.train(tmp_path, toys.SPECS["lm"], data, wide))}
    elif name == "pretrained":
        options = {"model": str(request.getfixturevalue("checkpoints") / "plain")}
    elif name == "pieces":  # a random checkpoint's vectors mean nothing until they are trained
        options = {"model": str(request.getfixturevalue("checkpoints") / "plain"), "frozen": False}
    elif name == "generator":  # it is frozen, so its states must tell words apart, as a trained model's do
        checkpoint = families.make_generator(tmp_path, "gpt2", noise=0.02, n_embd=128)
        table = "transformer.wte.weight"
        families.edit_weights(checkpoint, lambda weights: weights | {table: 30 * weights[table]})
        options = {"model": str(checkpoint)}
    elif name == "classify-few":
        pytest.skip("It needs a checkpoint in another table of the spec, and has tests of its own.")
    assert len(check(kind, name, options=options, export=export)) >= 3


@pytest.mark.parametrize("export", EXPORTING)
@pytest.mark.parametrize("cell", [cls.__name__.lower() for cls in toy_plugin.STYLES])
def test_cells_in_twelve_styles_pass_the_checks(cell, export):
    assert ("export" in check("cell", cell, export=export, plugins=[toys.PLUGIN])) == export


@pytest.mark.parametrize(
    ("cell", "fault"),
    [
        ("counting", "keeps a counter.*self.step"),
        ("branching", r"branches on a tensor's value \(.*toy_plugin\.py, line \d+"),
        ("sizing", "branches on the batch size"),
        ("mixing", "mixes batch mates"),
        ("itemising", r"\.item\(\) \(.*toy_plugin\.py, line \d+"),
        ("escaping", r"calls numpy \(.*toy_plugin\.py, line \d+"),
    ],
)
def test_a_wrong_cell_is_named_by_check_and_by_export(tmp_path, cell, fault):
    with pytest.raises(AssertionError, match=f"The cell '{cell}' .*{fault}"):
        check("cell", cell, plugins=[toys.PLUGIN])
    run = toys.train(tmp_path, toys.small(cell, epochs=1), toys.reviews(20), plugins=[toys.PLUGIN])
    with pytest.raises(SeqfwError, match=f"the cell '{cell}' at encoder.cell .*{fault}"):
        seqfw.export(run, tmp_path / "out" / "model.onnx", plugins=[toys.PLUGIN])
    assert list(tmp_path.glob("out/*")) == []


@pytest.mark.parametrize(("cell", "fault"), [("idle", "no gradient for unused.weight"), ("narrow", "hidden_size]")])
def test_the_command_says_what_to_change(cell, fault):
    result = toys.command("plugins", "check", cell, "--skip-export", "--plugin", toys.PLUGIN)
    assert result.exit_code == 1 and fault in result.stdout


@pytest.mark.parametrize("export", EXPORTING)
@pytest.mark.parametrize("head", ["classify", "tag", "translate", "lm", "forecast"])
def test_a_new_cell_works_under_every_head(tmp_path, head, export):
    decoder = {"head.decoder": toys.RECURRENT_DECODER | {"cell": "peeping"}} if head in ("translate", "lm") else {}
    encoder = {"encoder": toys.RECURRENT_ENCODER | {"cell": "peeping"}} if head != "lm" else {}
    run = toys.trained_for(head, tmp_path, decoder | encoder | {"train.epochs": 1}, [toys.PLUGIN])
    model, inputs = toys.load(run, [toys.PLUGIN]), toys.inputs_for(head)
    cells = [type(part).__name__ for part in model.head.modules() if isinstance(part, Cell)]
    assert set(cells) == {"Peeping"}
    answers = model.predict(inputs)
    toys.assert_same_answers([model.predict([item])[0] for item in inputs], answers)
    if export:
        file = seqfw.export(run, tmp_path / "model.onnx", plugins=[toys.PLUGIN])
        toys.assert_same_answers(toys.load(file).predict(inputs), answers)
    for part in model.head.modules():  # the answers really pass through the cell
        if isinstance(part, Cell):
            part.affine.bias.data += 1
    with pytest.raises((AssertionError, ValueError)):
        toys.assert_same_answers(model.predict(inputs), answers, 1e-7)


@pytest.mark.parametrize("export", EXPORTING)
@pytest.mark.parametrize("kind", KINDS)
def test_a_scaffold_works_as_it_stands(tmp_path, monkeypatch, kind, export):
    name = f"fresh-{kind}{int(export)}"
    assert toys.command("plugins", "new", name, "--kind", kind, "-o", tmp_path / "new").exit_code == 0
    project = tomllib.loads((tmp_path / "new" / "pyproject.toml").read_text())["project"]
    assert project["name"] == f"seqfw-{name}"
    monkeypatch.syspath_prepend(tmp_path / "new")
    registration = tmp_path / "new" / project["entry-points"]["seqfw"][name] / "__init__.py"
    assert "shapes" in check(kind, name, export=export, plugins=[registration])


@pytest.mark.parametrize(("name", "message"), [("lstm", "in use"), ("My Cell", "cannot name"), ("fine", "not empty")])
def test_a_scaffold_replaces_nothing(tmp_path, name, message):
    (tmp_path / "notes.txt").write_text("mine")
    result = toys.command("plugins", "new", name, "--kind", "cell", "-o", tmp_path)
    assert message in result.stderr and [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_the_schema_accepts_every_recipe_and_no_misspelling():
    validator = jsonschema.Draft202012Validator(json.loads(toys.command("plugins", "schema").stdout))
    validator.check_schema(validator.schema)
    for recipe in Registry().entries("recipe"):
        validator.validate(tomllib.loads(recipe.load().read_text("utf-8")))
    assert not validator.is_valid({"head": "tag", "encoder": {"type": "recurrent", "hiden": 3}})


def test_the_example_package_installs_and_its_file_outlives_it(tmp_path, monkeypatch):
    source, target = toys.ROOT / "examples" / "plugin", tmp_path / "site"
    install = ["install", "--quiet", "--no-build-isolation", "--no-index", "--target", target, source]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    with monkeypatch.context() as installed:
        installed.syspath_prepend(target)
        entries = [entry for entry in Registry().entries() if entry.package == "seqfw-extras"]
        assert {entry.kind for entry in entries} == {"cell", "representation", "decoder", "head", "recipe"}
        for entry in entries:
            if entry.kind != "recipe":
                assert check(entry.kind, entry.name, export=False) == CHECKS
        (tmp_path / "toy.csv").write_text(Registry().find("head", "keyword").load_task().toy.files["toy.csv"])
        file = seqfw.export(toys.train(tmp_path, "keyword", tmp_path / "toy.csv"), tmp_path / "topics.onnx")
    with pytest.raises(SeqfwError, match=r"plugin seqfw-extras \(0.1.0\), which is not loaded"):
        seqfw.load(tmp_path / "run")
    answers = toys.load(file).predict(["prices rose", "a late goal"])
    assert [(a["keyword"], a["start"], a["end"]) for a in answers] == [("prices", 0, 6), ("goal", 7, 11)]
    assert toys.command("predict", file, "a late goal").stdout == f"goal\t{answers[1]['score']:.4f}\n"
