import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import click
import pytest

import families
import manual
import seqfw
import toys
from seqfw.cli import cli
from seqfw.registry import Registry

PAGES = sorted([*manual.ROOT.glob("*.md"), *manual.ROOT.glob("docs/*.md")])
# Something that each page's commands must print.
PRINTED = {
    "walkthrough.md": "billing\t",
    "classify.md": "pos\t",
    "multilabel.md": "sport, weather",
    "regress.md": "spearman",
    "tag.md": "[Paris](LOC)",
    "intent.md": "exact",
    "rules.md": "[EMAIL] paid for [ORDER], a [PRODUCT], with [CARD].",
    "translate.md": "forty-two",
    "lm.md": "perplexity",
    "forecast.md": "forecast,lower,upper",
    "vectors.md": "cosine",
    "qa.md": "Paris",
    "specs.md": "gru",
    "training.md": "median_ms",
    "improving.md": "[refund](+",
    "releasing.md": "Fixed: ",
    "plugins.md": "ok      export",
}


@pytest.mark.manual
@pytest.mark.parametrize("name", PRINTED)
def test_a_pages_commands_run(tmp_path, name):
    if Path(name).stem in toys.MISSING_HEADS:
        pytest.skip("The page's head is not installed.")
    site = tmp_path / "site"  # where the tutorial's `pip install` goes
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    # An isolated build would inherit the target, which older pips refuse. To pip, this "0" turns isolation off.
    environment |= {"PIP_TARGET": str(site), "PYTHONPATH": str(site), "PIP_NO_BUILD_ISOLATION": "0"}
    assert PRINTED[name] in manual.follow(manual.ROOT / "docs" / name, tmp_path, environment)


def test_every_page_with_commands_is_run():
    assert {page.name for page in PAGES if "```sh\n" in page.read_text("utf-8")} == {*PRINTED, "README.md"}


def named_by_tasks():
    tasks = [entry.load_task() for entry in Registry().entries("head")]
    names = {name for task in tasks for name in (*task.inputs, *(setting.name for setting in task.settings))}
    return {f"--{name.replace('_', '-')}" for name in (*names, *toys.component("search", "sample").settings)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_have_their_flags(page):
    text = page.read_text("utf-8")
    for link in re.findall(r"\]\(([\w./-]+[./]\w*)[#)]", text):
        assert (page.parent / link).exists(), link
    for line in re.findall(r"^(?:\$ )?seqfw ([^\n#>|]*)", "".join(b for *_, b in manual.BLOCK.findall(text)), re.M):
        command, words = cli, shlex.split(line.removesuffix("\\"))
        with click.Context(cli) as context:
            while isinstance(command, click.Group):
                command = command.get_command(context, words.pop(0))
        flags = {flag for parameter in command.params for flag in parameter.opts}
        if command.name == "predict":  # it takes a model's inputs and settings by name
            flags |= named_by_tasks()
        assert {word for word in words if word.startswith("--")} <= flags


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"^#+ (.*)", manual.BLOCK.sub("", page.read_text("utf-8")), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_links_anchor_is_a_heading(page):
    links = re.findall(r"\]\(([\w./-]*)#([^)\s]+)\)", page.read_text("utf-8"))
    assert [link for link in links if link[1] not in anchors(page.parent / (link[0] or page.name))] == []


def test_the_component_reference_is_current():
    printed = subprocess.check_output([sys.executable, "-X", "utf8", manual.ROOT / "docs" / "components.py"])
    assert printed == (manual.ROOT / "docs" / "components.md").read_bytes(), "Run `make docs`."


@pytest.mark.manual
def test_the_python_example_runs(tmp_path, monkeypatch):
    shutil.copytree(manual.ROOT / "examples" / "reviews", tmp_path / "examples" / "reviews")
    monkeypatch.chdir(tmp_path)
    [(_, _, code)] = manual.BLOCK.findall((manual.ROOT / "docs" / "python.md").read_text("utf-8"))
    exec(code, names := {})
    assert names["model"].predict(["A warm film"])[0]["label"] == "pos"


@pytest.mark.manual
def test_the_readmes_three_commands_beat_the_examples_alone(tmp_path, monkeypatch):
    """This downloads MiniLM."""
    shutil.copytree(manual.ROOT / "examples" / "tickets", tmp_path / "examples" / "tickets")
    monkeypatch.chdir(tmp_path)
    readme = (manual.ROOT / "README.md").read_text("utf-8")
    _, _, code = manual.BLOCK.findall(readme)[0]
    for line in re.findall(r"^\$ seqfw (.*)", code, re.M):
        assert toys.command(*shlex.split(line)).exit_code == 0, line
    alone = toys.train(tmp_path, "classify", Path("examples/tickets/labelled.csv"))
    small, direct = (seqfw.evaluate(model, "examples/tickets/test.csv") for model in ("tickets.onnx", alone))
    assert small["accuracy"] > direct["accuracy"] + 0.1
    promised = float(re.search(r"The ([\d.]+) MB file", readme)[1])
    assert Path("tickets.onnx").stat().st_size / 1e6 == pytest.approx(promised, rel=0.05)


@pytest.mark.manual
def test_the_commands_lead_from_marked_sentences_to_a_file(tmp_path, monkeypatch):
    """A tiny checkpoint stands in for the page's, which is too slow to train here."""
    shutil.copytree(manual.ROOT / "examples" / "requests", tmp_path / "examples" / "requests")
    monkeypatch.chdir(tmp_path)
    checkpoint = families.make(tmp_path / "checkpoint", "roberta", noise=0.0)
    quick = {
        "train": [f"--set=representation.model={checkpoint}", "--set=train.learning_rate=0.003"],
        "distill": ["--augment=100"],
    }
    page, readme = ((manual.ROOT / name).read_text("utf-8") for name in ("docs/entities.md", "README.md"))
    lines = re.findall(r"^\$ seqfw (.*)", page, re.M)
    in_readme = re.findall(r"^\$ seqfw (.*requests.*)", readme, re.M)
    assert in_readme and set(in_readme) <= {re.sub(r" --dev \S+", "", line) for line in lines}
    for words in map(shlex.split, lines):
        result = toys.command(*words, *quick.get(words[0], []))
        assert result.exit_code == 0, result.stderr
    assert seqfw.evaluate("requests.onnx", "examples/requests/marked.csv")["f1"] > 0.5


@pytest.mark.manual
def test_the_notebook_runs(tmp_path, monkeypatch):
    shutil.copytree(manual.ROOT / "examples" / "tickets", tmp_path / "tickets")
    monkeypatch.chdir(tmp_path)
    cells, names = json.loads((manual.ROOT / "examples" / "notebook.ipynb").read_bytes())["cells"], {}
    exec("\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"), names)
    assert names["scores"].mean() > 0.5 and names["scored"]["label"].tolist() == ["delivery", "account"]
