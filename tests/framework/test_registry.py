import itertools
import sys

import pytest

import toys
from seqfw import SeqfwError
from seqfw.registry import Registry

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
    assert "seqfw_local_bad" not in sys.modules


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


def test_a_name_that_yields_is_kept_by_the_other_package_and_a_stored_model_keeps_its_own(install):
    install("late", offering("cell", "twin", "a:b").replace("'a:b'", "'a:b', yields=True"))
    assert Registry().find("cell", "twin").package == "late"
    install("early", offering("cell", "twin", "c:d"))
    registry = Registry()
    early, late = registry.find("cell", "twin"), registry.find("cell", "late:twin")
    assert (early.package, late.package) == ("early", "late")
    assert (registry.name_of(early), registry.name_of(late)) == ("twin", "late:twin")
    assert registry.pinned([{"kind": "cell", "name": "twin", "package": "late"}]).find("cell", "twin") == late
    assert registry.pinned([{"kind": "cell", "name": "twin", "package": "moved.py"}]).find("cell", "twin") == early


def test_a_plugin_keeps_a_command_that_a_later_built_in_also_has(install):
    source = offering("command", "tune", "TARGET").replace("'TARGET'", "tune")
    install("tuner", f"import click\n@click.command()\ndef tune():\n    click.echo('theirs')\n{source}")
    assert toys.command("tune").stdout == "theirs\n"
    assert "--minutes" in toys.command("seqfw:tune", "--help").stdout
