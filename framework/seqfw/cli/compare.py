"""seqfw compare"""

from pathlib import Path
from typing import Any

import click

from seqfw import api
from seqfw.cli.arguments import PATH, compute_options, json_option, plugin_files, plugin_option, set_option
from seqfw.cli.display import print_json, print_table
from seqfw.system.hardware import Device


@click.command("compare")
@click.argument("models", metavar="MODEL...", type=PATH, nargs=-1, required=True)
@click.option("--test", type=PATH, multiple=True, required=True, help="Labelled data. Repeat it for two aligned files.")
@json_option
@set_option()
@compute_options
@plugin_option
def command(
    models: tuple[Path, ...],
    test: tuple[Path, ...],
    as_json: bool,
    overrides: dict[str, Any],
    device: Device,
    threads: int | None,
) -> None:
    """Put the quality, size and latency of runs and files side by side.

    Latency is that of one input a call, on one thread unless --threads says otherwise. Beside a file, a run is
    exported to be measured.
    """
    from seqfw.inspection.costs import costs
    from seqfw.workflows.scoring import task_and_examples

    rows, loaded = [], []
    for path in models:
        model = api.load(path, device=device, threads=threads or 1, plugins=plugin_files())
        task, examples = task_and_examples(model, test, overrides, plugin_files())
        scores = task.evaluate(model, examples)
        scores.warn()
        rows.append({"model": str(path), **scores.metrics})
        loaded.append((model, path, [task.inputs_of(example, model.description.inputs) for example in examples]))
    rows = [row | cost for row, cost in zip(rows, costs(loaded, device, threads or 1), strict=True)]
    if as_json:
        print_json(rows)
    else:
        print_table(rows)
