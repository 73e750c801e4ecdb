"""seqfw review"""

from pathlib import Path
from typing import Any

import click

from seqfw import api
from seqfw.cli.arguments import PATH, compute_options, json_option, plugin_files, plugin_option, set_option
from seqfw.cli.display import print_json, print_table

_SHOWN = 20


@click.command("review")
@click.argument("model", type=PATH)
@click.argument("file", type=PATH)
@click.option(
    "-n", "--count", type=click.IntRange(min=1), help=f"How many rows to print: {_SHOWN}, or with --json all."
)
@json_option
@set_option()
@compute_options
@plugin_option
def command(model: Path, file: Path, count: int | None, as_json: bool, **options: Any) -> None:
    """Find likely wrong labels, or the texts most worth labelling.

    `row` counts FILE's examples from 0, as a DataFrame does. `line` is where an editor or a spreadsheet shows one.
    """
    rows = api.review(model, file, plugins=plugin_files(), **options)
    if as_json:
        print_json(rows[:count])
    else:
        print_table([{key: _short(value) for key, value in row.items()} for row in rows[: count or _SHOWN]])


def _short(value: Any) -> Any:
    return value[:79] + "…" if isinstance(value, str) and len(value) > 80 else value
