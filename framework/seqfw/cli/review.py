"""seqfw review"""

from pathlib import Path
from typing import Any

import click

from seqfw import api
from seqfw.cli.arguments import PATH, compute_options, json_option, plugin_files, plugin_option, set_option
from seqfw.cli.display import print_json, print_table

_SHOWN, _LONGEST = 20, 200


@click.command("review")
@click.argument("model", type=PATH)
@click.argument("file", type=PATH)
@click.option(
    "-n", "--count", type=click.IntRange(min=1), help=f"How many rows to give: {_SHOWN}, or with --json or -o all."
)
@click.option("-o", "--output", type=PATH, help="Write the rows to a .xlsx or .csv, to correct there and to train on.")
@json_option
@set_option()
@compute_options
@plugin_option
def command(model: Path, file: Path, count: int | None, output: Path | None, as_json: bool, **options: Any) -> None:
    """Find likely wrong labels and marks, or the texts most worth labelling.

    `row` counts FILE's examples from 0, as a DataFrame does. `line` is where an editor or a spreadsheet shows one.
    """
    rows = api.review(model, file, output=output, count=count, marks=not as_json, plugins=plugin_files(), **options)
    if output:
        click.echo(f"{len(rows):,} rows are in {output}.", err=True)
    if as_json:
        print_json(rows)
    elif not output:
        print_table([{key: _short(value) for key, value in row.items()} for row in rows[: count or _SHOWN]])


def _short(value: Any) -> Any:
    return value[: _LONGEST - 1] + "…" if isinstance(value, str) and len(value) > _LONGEST else value
