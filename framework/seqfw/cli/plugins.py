"""seqfw plugins"""

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seqfw.cli.arguments import PATH, json_option, plugin_files, plugin_option, set_option
from seqfw.cli.display import cell, print_json, print_table
from seqfw.scaffold import KINDS, scaffold

if TYPE_CHECKING:
    from seqfw.registry import Registry


@click.group("plugins")
def command() -> None:
    """Find, explain, scaffold and test components."""


@command.command("list")
@click.argument("kind", required=False)
@json_option
@plugin_option
def list_(kind: str | None, as_json: bool) -> None:
    """List all components and recipes, or those of one KIND."""
    entries = _registry().of_kind(kind)
    if as_json:
        fields = ("kind", "name", "package", "summary", "version")
        print_json([{name: getattr(entry, name) for name in fields} for entry in entries])
        return
    # `print_table` would take half as long again as all the rest.
    rows = [("kind", "name", "package", "summary"), *((e.kind, e.name, e.package, e.summary) for e in entries)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, map(cell, row), widths)).rstrip())


@command.command("show")
@click.argument("names", metavar="[KIND] NAME", nargs=-1, required=True)
@plugin_option
def show(names: tuple[str, ...]) -> None:
    """Show a component's options and package, or a recipe's spec."""
    import tomlkit

    from seqfw.spec.files import read_spec
    from seqfw.spec.reference import option_rows

    registry = _registry()
    for entry in registry.named(*_name_and_kind(names)):
        click.echo(f"{entry.kind} {entry.name}, from {entry.package} {entry.version}\n{entry.summary}")
        target = entry.load()
        if entry.kind == "recipe":
            table, _ = read_spec(f"{entry.package}:{entry.name}", registry)
            click.echo("\n" + tomlkit.dumps(table).strip())
        elif hasattr(target, "Options") and (rows := option_rows(target.Options)):
            print_table(rows, "Options")
        click.echo()


@command.command()
@click.argument("name")
@click.option("--kind", type=click.Choice(KINDS), required=True)
@click.option("-o", "--output", type=PATH, required=True, help="The folder to make.")
def new(name: str, kind: str, output: Path) -> None:
    """Write a package with one working component, to start your own from."""
    click.echo(scaffold(name, kind, output, _registry()))
    folder = shlex.quote(str(output.absolute()))
    click.echo(f"\nNext: pip install -e {folder} && seqfw plugins check {name}", err=True)


@command.command()
@click.argument("names", metavar="[KIND] NAME", nargs=-1, required=True)
@set_option()
@click.option("--skip-export", is_flag=True, help="Leave out the slowest check.")
@plugin_option
def check(names: tuple[str, ...], overrides: dict[str, Any], skip_export: bool) -> None:
    """Test a component on a toy task. --set gives its own options."""
    from seqfw.testing.trials import outcomes

    registry, failed = _registry(), False
    entries = registry.named(*_name_and_kind(names))
    for entry in [entry for entry in entries if entry.kind != "recipe"] or entries:
        click.echo(f"{entry.kind} {entry.name}, from {entry.package}")
        for name, fault in outcomes(entry, overrides, registry, export=not skip_export):
            click.echo(f"  FAILED  {name}: {fault}" if fault else f"  ok      {name}")
            failed |= bool(fault)
    raise SystemExit(int(failed))


@command.command()
@plugin_option
def schema() -> None:
    """Print the JSON schema of a spec, for editors."""
    from seqfw.spec.schema import spec_schema

    click.echo(json.dumps(spec_schema(_registry()), indent=1, ensure_ascii=False))


def _registry() -> "Registry":
    from seqfw.registry import Registry  # a file predicts with no pluggy

    return Registry(plugin_files())


def _name_and_kind(names: tuple[str, ...]) -> list[str]:
    """Of NAME, KIND NAME or KIND/NAME."""
    *kinds, name = "/".join(names).split("/")
    return [name, *kinds[-1:]]
