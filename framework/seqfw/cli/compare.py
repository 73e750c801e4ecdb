"""seqfw compare"""

import dataclasses
import math
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seqfw import api
from seqfw.cli.answers import render
from seqfw.cli.arguments import PATH, compute_options, json_option, plugin_files, plugin_option, set_option
from seqfw.cli.display import plain, print_json, print_table
from seqfw.system.hardware import Device

if TYPE_CHECKING:
    from seqfw.prediction.answers import Answer, Row
    from seqfw.prediction.description import Description

_SHOWN_CHANGES = 20
"""Of each kind."""
_SHOWN_CHARACTERS = 200
_SIGNIFICANT = 0.05


@click.command("compare")
@click.argument("models", metavar="MODEL...", type=PATH, nargs=-1, required=True)
@click.option("--test", type=PATH, multiple=True, required=True, help="Labelled data. Repeat it for two aligned files.")
@click.option("--changes", is_flag=True, help="For two models: where they differ, and whether that could be chance.")
@json_option
@set_option()
@compute_options
@plugin_option
def command(
    models: tuple[Path, ...],
    test: tuple[Path, ...],
    changes: bool,
    as_json: bool,
    overrides: dict[str, Any],
    device: Device,
    threads: int | None,
) -> None:
    """Put the quality, size and latency of runs and files side by side.

    Latency is that of one input a call, on one thread unless --threads says otherwise. Beside a file, a run is
    exported to be measured.
    """
    if changes and len(models) != 2:
        raise click.UsageError(f"--changes takes two models, the old and then the new, not {len(models)}.")
    from seqfw.inspection.changes import Scored, find_changes
    from seqfw.inspection.costs import costs
    from seqfw.workflows.scoring import task_and_examples

    rows, loaded, scored = [], [], []
    for path in models:
        model = api.load(path, device=device, threads=threads or 1, plugins=plugin_files())
        task, examples = task_and_examples(model, test, overrides, plugin_files())
        scores = task.evaluate(model, examples)
        scores.warn()
        rows.append({"model": str(path), **scores.metrics})
        scored.append(Scored(model, task, examples, scores))
        loaded.append((model, path, scored[-1].inputs))
    paired, changed = find_changes(scored[0], scored[1], _decision) if changes else ({}, [])
    rows = [row | cost for row, cost in zip(rows, costs(loaded, device, threads or 1), strict=True)]
    if as_json:
        print_json({"models": rows, **paired, "changes": changed} if changes else rows)
        return
    print_table(rows)
    if changes:
        _print_changes(changed, models)
        click.echo(f"\n{_conclusion(paired, models[1])}")


def _decision(inputs: "Row", answer: "Answer", model: "Description") -> str:
    """The answer without its probabilities, which differ between any two models."""
    views = [view for view in model.form.views if view.kind != "probability"]
    form = dataclasses.replace(model.form, views=views)
    return click.unstyle(render(inputs, answer, dataclasses.replace(model, form=form)))


def _print_changes(changes: list[dict[str, Any]], models: tuple[Path, ...]) -> None:
    titles = {"a": f"A: {models[0].name}", "b": f"B: {models[1].name}"}
    for kind in dict.fromkeys(row["change"] for row in changes):
        rows = [row for row in changes if row["change"] == kind]
        shown = [
            {titles.get(key, key): _short(row[key]) for key in ("line", "input", "a", "b") if key in row}
            for row in rows[:_SHOWN_CHANGES]
        ]
        more = f" (the first {len(shown)}; --json lists all)" * (len(rows) > len(shown))
        print_table(shown, f"{kind.capitalize()}: {len(rows):,}{more}")


def _short(value: Any) -> Any:
    return f"{value[:_SHOWN_CHARACTERS]}…" if isinstance(value, str) and len(value) > _SHOWN_CHARACTERS else value


def _conclusion(paired: dict[str, Any], model: Path) -> str:
    metric, difference, p_value = paired["metric"], paired["difference"], paired["p_value"]
    if math.isnan(difference):
        return f"{metric} is undefined for one of the models, so there is no test."
    if not difference:
        return f"The two have the same {metric}."
    direction = "better" if (difference < 0) == paired["lower_is_better"] else "worse"
    chance = "is unlikely to be chance" if p_value < _SIGNIFICANT else "could be chance"
    return plain(f"{model} is {direction} by {abs(difference):.4g} in {metric}. That {chance} (p = {p_value:.2g}).")
