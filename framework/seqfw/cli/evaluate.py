"""seqfw evaluate"""

import math
from pathlib import Path
from typing import Any

import click

from seqfw import api
from seqfw.cli.arguments import PATH, compute_options, json_option, plugin_files, plugin_option, set_option
from seqfw.cli.display import plain, print_facts, print_json, print_table
from seqfw.system.hardware import Device

SHOWN = {"confusions": 10, "mistakes": 0, "answers": 0, "scatter": 0, "drawn": 0, "totals": 0}
"""How many rows are printed, of the tables that are not printed whole."""
_TITLES = {"significance": "How to read the first figure: on more such data, it could be off by the margin"}


def _bounds(ctx: click.Context, parameter: click.Parameter, items: tuple[str, ...]) -> list[tuple[str, float]]:
    bounds = []
    for item in items:
        metric, _, number = item.partition("=")
        try:
            bound = float(number)
        except ValueError:
            bound = math.nan
        if not math.isfinite(bound):
            raise click.BadParameter(f"'{plain(item)}' is not a metric and a number, as accuracy=0.9 is.")
        bounds.append((metric.strip(), bound))
    return bounds


@click.command("evaluate")
@click.argument("model", type=PATH)
@click.argument("files", type=PATH, nargs=-1, required=True)
@click.option("--at-least", multiple=True, metavar="METRIC=X", callback=_bounds, help="Exit with 1 if it is lower.")
@click.option("--at-most", multiple=True, metavar="METRIC=X", callback=_bounds, help="Exit with 1 if it is higher.")
@json_option
@set_option()
@compute_options
@plugin_option
def command(
    model: Path,
    files: tuple[Path, ...],
    at_least: list[tuple[str, float]],
    at_most: list[tuple[str, float]],
    as_json: bool,
    overrides: dict[str, Any],
    device: Device,
    threads: int | None,
) -> None:
    """Score a run or an .onnx file on labelled data."""
    from seqfw.workflows.scoring import score

    predictor = api.load(model, device=device, threads=threads, plugins=plugin_files())
    scores = score(predictor, files, overrides, plugin_files())
    checks = [
        _check(scores.metrics, metric, side, bound)
        for side, bounds in (("at least", at_least), ("at most", at_most))
        for metric, bound in bounds
    ]
    if as_json:
        print_json(scores.json() | ({"checks": checks} if checks else {}))
    else:
        print_facts(scores.metrics)
        for name, rows in scores.tables.items():
            if shown := rows[: SHOWN.get(name)]:
                print_table(shown, _TITLES.get(name, name.replace("_", " ").capitalize()))
                if len(shown) < len(rows):
                    click.echo(f"and {len(rows) - len(shown):,} more")
    for check in checks:
        outcome = "Passed" if check["passed"] else "Failed"
        value = "undefined" if math.isnan(check["value"]) else f"{check['value']:.10g}"
        click.echo(f"{outcome}: {check['metric']} is {value}, and must be {check['side']} {check['bound']}.", err=True)
    if not all(check["passed"] for check in checks):
        click.get_current_context().exit(1)


def _check(metrics: dict[str, float], metric: str, side: str, bound: float) -> dict[str, Any]:
    """An undefined metric fails. One that misses its bound by rounding alone, as 1 - 0.9 misses 0.1, passes."""
    if metric not in metrics:
        raise click.UsageError(plain(f"There is no metric '{metric}' here. The metrics are: {', '.join(metrics)}."))
    value = float(metrics[metric])
    passed = (value > bound if side == "at least" else value < bound) or math.isclose(value, bound, rel_tol=1e-12)
    return {"metric": metric, "side": side, "bound": bound, "value": value, "passed": passed}
