"""Prints results for people. Users' text is never taken for markup or for terminal codes."""

import math
import re
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import click

from seqfw.system.strict_json import to_json

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def plain(text: str) -> str:
    """Spells out control characters, but for tabs and line ends."""
    return _CONTROL.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def cell(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float) and math.isnan(value):
        return "undefined"
    if isinstance(value, float):
        return f"{value:.4f}" if abs(value) < 100 else f"{value:,.1f}"
    return f"{value:,}" if type(value) is int else plain(str(value)).replace("\n", "\\n")


def print_json(value: Any) -> None:
    """On one line, with `null` for NaN."""
    click.echo(to_json(value))


def print_facts(facts: Mapping[str, Any], indent: str = "") -> None:
    """A line for each name and its value."""
    width = max(map(len, facts), default=0)
    for name, value in facts.items():
        click.echo(f"{indent}{plain(name):{width}}  {cell(value)}")


def print_table(rows: Sequence[Mapping[str, Any]], title: str | None = None) -> None:
    """A column for each key of the rows."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    if title:
        click.echo(f"\n{plain(title)}")
    table = Table(box=None, pad_edge=False)
    names = list(dict.fromkeys(name for row in rows for name in row))
    for name in names:
        numeric = any(isinstance(row.get(name), int | float) for row in rows)
        table.add_column(Text(plain(name)), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(cell(row.get(name, ""))) for name in names))
    console = Console(width=None if sys.stdout.isatty() else 200)
    with console.capture() as captured:
        console.print(table)
    click.echo("\n".join(line.rstrip() for line in captured.get().splitlines()))
