"""seqfw build"""

from __future__ import annotations

import shlex
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from seqfw import api
from seqfw.cli.arguments import PATH, data_options, overwrite_option, plugin_files, plugin_option, set_option
from seqfw.cli.display import cell, plain, print_table

if TYPE_CHECKING:
    from seqfw.training.building import Built


@click.command("build")
@click.argument("spec")
@data_options
@set_option()
@click.option("-o", "--output", type=PATH, required=True, help="The run folder to make.")
@overwrite_option
@plugin_option
def command(
    spec: str,
    train: tuple[Path, ...],
    dev: tuple[Path, ...],
    overrides: dict[str, Any],
    output: Path,
    overwrite: bool,
    start_from: Path | None,
) -> None:
    """Check a spec and its data, and assemble the model.

    SPEC is a TOML file, or a recipe such as `classify`. `seqfw plugins list` shows the recipes.
    """
    print_summary(
        api.build_and_describe(spec, train, dev, output, overrides, overwrite, plugin_files(), None, start_from)
    )
    click.echo(f"\nNext: seqfw {'train' if train else 'export'} {shlex.quote(str(output))}", err=True)


def print_summary(built: Built) -> None:
    from seqfw.interfaces import Component

    if built.reading:
        click.echo("\n".join(map(plain, built.reading)) + "\n")
    unit = "rows" if built.head.inputs[0].columns else "characters"
    data = [
        {
            "data": name + (" (held out)" if name == "dev" and built.held_out else ""),
            "examples": survey.examples,
            f"median {unit}": _quantile(survey.lengths, 0.5),
            "95th percentile": _quantile(survey.lengths, 0.95),
            "longest": max(survey.lengths),
        }
        for name, survey in built.surveys.items()
        if survey.examples
    ]
    if data:
        print_table(data)
        click.echo()
    parts: dict[str, dict[str, Any]] = {}
    chosen = [built.head.part, *built.spec.parts()]  # a copy of another run has parts of its own
    for component in built.head.modules():
        if isinstance(component, Component) and component.part and any(component.part is part for part in chosen):
            facts = "; ".join(f"{name}: {cell(value)}" for name, value in component.facts().items())
            row = {
                "part": component.part.place,
                "type": component.part.entry.name,
                "parameters": 0,
                "": facts,
            }
            parts.setdefault(component.part.place, row)["parameters"] += sum(p.numel() for p in component.parameters())
    print_table(list(parts.values()))


def _quantile(counts: Counter[int], share: float) -> int:
    seen = 0
    for value in sorted(counts):
        seen += counts[value]
        if seen >= share * counts.total():
            break
    return value
