import itertools
import json
import sys

import pytest

import seqfw
import toys
from seqfw import SeqfwError
from seqfw.registry import Registry
from seqfw.spec import load_spec

NUMBERS = itertools.count()


def offering(*registration, hook="seqfw_components"):
    return (
        "from seqfw.plugin import Registration, hookimpl\n"
        f"@hookimpl\ndef {hook}():\n    return [Registration{registration!r}]\n"
    )


@pytest.fixture
def install(tmp_path, monkeypatch):
    """`install(package, source)` puts a distribution with one entry point on the path."""

    def install(package, source):
        module = f"toy_module_{next(NUMBERS)}"
        info = tmp_path / module / f"{package}-1.2.dist-info"
        info.mkdir(parents=True)
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.2\n")
        (info / "entry_points.txt").write_text(f"[seqfw]\nplugin = {module}\n")
        (info.parent / f"{module}.py").write_text(source)
        monkeypatch.syspath_prepend(info.parent)

    return install


def test_an_installed_plugin_is_imported_only_when_it_is_used(install):
    install("extra", offering("cell", "lazy", "no_such_module:Cell"))
    entry = Registry().find("cell", "lazy")
    assert (entry.package, entry.version) == ("extra", "1.2")
    with pytest.raises(SeqfwError, match=r"'lazy' of the plugin extra failed to import.*no_such_module"):
        entry.load()


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        ("raise RuntimeError('boom')", "RuntimeError: boom"),
        ("import sys; sys.exit('needs a licence')", "needs a licence"),
        ("def seqfw_components(): return []", "registers nothing"),
        (offering("cell", "x", "a:b", hook="seqfw_component"), "Did you mean 'seqfw_components'?"),
        (offering("cell", "x", "a:b").replace("Registration(", "("), "must return a list of Registration"),
        (offering("cell", None, "a:b"), "must be strings"),
    ],
    ids=range(6),
)
def test_a_broken_plugin_is_reported_and_the_others_work(install, caplog, source, reason):
    install("broken", source)
    assert "gru" in [entry.name for entry in Registry().entries("cell")]
    assert "The plugin broken is left out" in caplog.text and reason in caplog.text


def test_a_name_claimed_twice_is_an_error_only_when_it_is_used(install):
    install("first", offering("cell", "twin", "a:b"))
    install("second", offering("cell", "twin", "c:d"))
    registry = Registry()
    assert registry.find("cell", "gru").package == "seqfw"
    with pytest.raises(SeqfwError, match=r"claimed by (first and second|second and first)"):
        registry.find("cell", "twin")


@pytest.mark.parametrize(("name", "reason"), [("bad.py", "SyntaxError"), ("bad.txt", "not a .py file")])
def test_a_local_plugin_that_cannot_load_is_an_error(tmp_path, name, reason):
    (tmp_path / name).write_text("def (")
    with pytest.raises(SeqfwError, match=f"{name} cannot be loaded.*{reason}"):
        Registry([tmp_path / name])
    assert not [name for name in sys.modules if name.startswith("seqfw_local_bad")]


def test_a_relative_target_is_found_in_its_own_package(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text(offering("cell", name, ".cell:NAME"))
        (tmp_path / name / "cell.py").write_text(f"NAME = '{name}'")
    registry = Registry(tmp_path.glob("*/__init__.py"))
    assert [registry.find("cell", name).load() for name in "ab"] == ["a", "b"]


def test_a_local_plugin_given_twice_does_not_clash_with_itself():
    again = toys.PLUGIN.parent / "framework" / ".." / toys.PLUGIN.name
    assert Registry([toys.PLUGIN, again]).find("cell", "minimal").summary == "A cell with one gate."


@pytest.mark.parametrize("target", ["json:loads", "json:JSONDecoder"])
def test_something_that_is_no_component_is_refused(install, tmp_path, target):
    install("odd", offering("cell", "odd", target))
    with pytest.raises(SeqfwError, match=r"encoder.cell.type: .*'odd'.* is not a component"):
        toys.build(tmp_path, toys.small("odd"))


def test_a_component_of_the_wrong_interface_is_refused(install, tmp_path):
    install("odd", offering("cell", "odd", "seqfw_plugins.parts.encoders.cnn:Cnn"))
    with pytest.raises(SeqfwError, match="'odd' does not fit the encoder 'recurrent', which needs a Cell"):
        toys.build(tmp_path, toys.small("odd"))


def test_a_plugin_adds_a_command(install):
    source = offering("command", "greet", "TARGET", "Says hello").replace("'TARGET'", "greet")
    install("greeter", f"import click\n@click.command()\ndef greet():\n    click.echo('hello')\n{source}")
    assert toys.command("greet").stdout == "hello\n"
    assert "Says hello" in toys.command("--help").stdout


def test_a_plugin_s_name_wins_and_a_stored_model_keeps_its_own(install):
    install("mine", offering("cell", "gru", "a:b"))
    registry = Registry()
    mine, ours = registry.find("cell", "gru"), registry.find("cell", "seqfw:gru")
    assert (mine.package, ours.package) == ("mine", "seqfw")
    assert (registry.name_of(mine), registry.name_of(ours)) == ("gru", "seqfw:gru")
    assert registry.pinned([{"kind": "cell", "name": "gru", "package": "seqfw"}]).find("cell", "gru") == ours
    assert registry.pinned([{"kind": "cell", "name": "gru", "package": "moved.py"}]).find("cell", "gru") == mine
    assert not registry.pinned([{"kind": "cell", "name": "lstm", "package": "gone"}]).claims("cell", "lstm")


def test_build_says_that_a_plugin_s_part_is_used_unless_the_recipe_is_qualified(install, tmp_path):
    install("mine", offering("cell", "gru", "seqfw_plugins.parts.cells.rnn:Rnn"))
    data = toys.write_csv(tmp_path / "a.csv", toys.reviews())
    for number, (words, package) in enumerate(
        [
            (["classify-gru"], "mine"),
            (["seqfw:classify-gru"], "seqfw"),
            (["classify-gru", "--set", "encoder.cell=seqfw:gru"], "seqfw"),
            (["seqfw:classify-lstm", "--set", "encoder.cell.type=gru"], "mine"),
        ]
    ):
        run = tmp_path / str(number)
        said = toys.command("build", *words, "--train", data, "-o", run).stderr
        used = json.loads((run / "run.json").read_text())["plugins"]
        assert [item["package"] for item in used if item["kind"] == "cell"] == [package]
        assert said.count("The cell 'gru' of the plugin mine replaces the built-in one") == (package == "mine")


def test_a_plugin_s_recipe_wins_and_may_build_on_the_one_that_it_replaces(install, tmp_path, caplog):
    (recipe := tmp_path / "lm-lstm.toml").write_text('extends = "seqfw:lm-lstm"\ntrain.epochs = 99')
    source = f"import pathlib, seqfw.plugin\n@seqfw.plugin.hookimpl\ndef seqfw_recipes(): return [pathlib.{recipe!r}]"
    install("mine", source)
    epochs = [load_spec(name, {}, Registry()).train.epochs for name in ("lm-lstm", "seqfw:lm-lstm", "lm")]
    assert epochs == [99, 12, 12]
    assert caplog.text.count("The recipe 'lm-lstm' of the plugin mine replaces") == 1


@pytest.mark.parametrize(("name", "option"), [("build", "--train"), ("import", "--revision")])
def test_a_plugin_s_command_wins(install, name, option):
    source = offering("command", name, "TARGET").replace("'TARGET'", "mine")
    install("mine", f"import click\n@click.command()\ndef mine():\n    click.echo('theirs')\n{source}")
    result = toys.command(name)
    assert result.stdout == "theirs\n" and f"seqfw:{name}" in result.stderr
    assert option in toys.command(f"seqfw:{name}", "--help").stdout


def test_a_plugin_may_import_checkpoints_of_its_own(install, tmp_path):
    source = "import seqfw.plugin\n@seqfw.plugin.hookimpl\ndef seqfw_import_model(checkpoint, output, options):\n"
    install("mine", source + "    return bool(output.write_text(checkpoint + options['revision']))")
    assert seqfw.import_model("mine/", tmp_path / "a.onnx", revision="v1").read_text() == "mine/v1"


def test_every_built_in_loads():
    for entry in Registry().entries():
        assert entry.load()
        assert entry.kind != "head" or type(entry.load_task()) is type(entry.load().task)
