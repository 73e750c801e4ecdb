"""seqfw plugins"""

import click

from seqfw.cli.arguments import json_option, plugin_files, plugin_option
from seqfw.cli.display import print_json, print_table


@click.group("plugins")
def command() -> None:
    """Find and explain components and recipes."""


@command.command("list")
@click.argument("kind", required=False)
@json_option
@plugin_option
def list_(kind: str | None, as_json: bool) -> None:
    """List all components and recipes, or those of one KIND."""
    from seqfw.errors import SeqfwError, suggest
    from seqfw.registry import Registry

    registry = Registry(plugin_files())
    if not (entries := registry.entries(kind)):
        raise SeqfwError(f"There is no kind '{kind}'. {suggest(kind or '', {e.kind for e in registry.entries()})}")
    fields = ["kind", "name", "package", "summary"] + ["version"] * as_json
    rows = [{name: getattr(entry, name) for name in fields} for entry in entries]
    if as_json:
        print_json(rows)
    else:
        print_table(rows)


@command.command("show")
@click.argument("names", metavar="[KIND] NAME", nargs=-1, required=True)
@plugin_option
def show(names: tuple[str, ...]) -> None:
    """Show a component's options and package, or a recipe's spec."""
    from seqfw.reference import option_rows
    from seqfw.registry import Registry

    for entry in Registry(plugin_files()).named(*"/".join(names).split("/")[::-1][:2]):
        click.echo(f"{entry.kind} {entry.name}, from {entry.package} {entry.version}\n{entry.summary}")
        target = entry.load()
        if entry.kind == "recipe":
            click.echo("\n" + target.read_text(encoding="utf-8").partition("\n")[2].strip())
        elif hasattr(target, "Options") and (rows := option_rows(target.Options)):
            print_table(rows, "Options")
        click.echo()
