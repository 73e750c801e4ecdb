"""Options that several commands share."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from seqfw.errors import SeqfwError

F = TypeVar("F", bound=Callable[..., Any])

PATH = click.Path(path_type=Path)


def utf8(argument: str) -> str:
    """An argument's bytes as UTF-8, whatever the locale."""
    return os.fsencode(argument).decode("utf-8", "surrogateescape")


def _remember_plugins(ctx: click.Context, parameter: click.Parameter, files: tuple[Path, ...]) -> None:
    ctx.meta.setdefault("seqfw.plugins", []).extend(files)


def plugin_files() -> list[Path]:
    """Every --plugin, whether it came before the command's name or after it."""
    return list(dict.fromkeys(click.get_current_context().meta.get("seqfw.plugins", [])))


def _overrides(ctx: click.Context, parameter: click.Parameter, items: tuple[str, ...]) -> dict[str, Any]:
    if not items:
        return {}
    from seqfw.spec import parse_override

    found: dict[str, Any] = {}
    for key, value in map(parse_override, items):
        if key in found and found[key] != value:
            raise SeqfwError(f"--set {key} is given twice, as {found[key]!r} and as {value!r}. Leave one out.")
        found[key] = value
    return found


plugin_option = click.option(
    "--plugin",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    expose_value=False,
    callback=_remember_plugins,
    help="Load a local plugin file.",
)
"""Adds `--plugin FILE` to a command. `plugin_files` gives the files."""
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
overwrite_option = click.option("--overwrite", is_flag=True, help="Replace a trained run.")


def set_option(text: str = "Override a key of the spec.") -> Callable[[F], F]:
    """Adds `--set KEY=VALUE`, with `text` as its help. The command gets the dict `overrides`."""
    return click.option("--set", "overrides", multiple=True, metavar="KEY=VALUE", callback=_overrides, help=text)


def data_options(command: F) -> F:
    command = click.option("--dev", type=PATH, multiple=True, help="Dev data. By default a share is held out.")(command)
    command = click.option("--from", "start_from", type=PATH, help="A trained run to start from. It stays as it is.")(
        command
    )
    text = "Training data. Repeat it for more files, or for two line-aligned ones, source first."
    return click.option("--train", type=PATH, multiple=True, help=text)(command)


def compute_options(command: F) -> F:
    threads = click.option("--threads", type=click.IntRange(min=1), help="By default, all usable cores.")
    device = click.option("--device", type=click.Choice(["auto", "cpu", "cuda"]), default="auto", show_default=True)
    return device(threads(command))
