"""seqfw evaluate"""

from pathlib import Path
from typing import Any

import click

from seqfw import api
from seqfw.cli.arguments import PATH, compute_options, json_option, plugin_files, plugin_option, set_option
from seqfw.cli.display import print_facts, print_json, print_table
from seqfw.system.hardware import Device

SHOWN = {"confusions": 10, "mistakes": 0, "drawn": 0}
"""How many rows are printed, of the tables that are not printed whole."""
_TITLES = {"significance": "How to read the first figure: on more such data, it could be off by the margin"}


@click.command("evaluate")
@click.argument("model", type=PATH)
@click.argument("files", type=PATH, nargs=-1, required=True)
@json_option
@set_option()
@compute_options
@plugin_option
def command(
    model: Path,
    files: tuple[Path, ...],
    as_json: bool,
    overrides: dict[str, Any],
    device: Device,
    threads: int | None,
) -> None:
    """Score a run or an .onnx file on labelled data."""
    from seqfw.workflows.scoring import score

    predictor = api.load(model, device=device, threads=threads, plugins=plugin_files())
    scores = score(predictor, files, overrides, plugin_files())
    if as_json:
        print_json(scores.json())
        return
    print_facts(scores.metrics)
    for name, rows in scores.tables.items():
        if shown := rows[: SHOWN.get(name)]:
            print_table(shown, _TITLES.get(name, name.replace("_", " ").capitalize()))
