"""seqfw inspect"""

import math
from pathlib import Path
from typing import Any

import click

from seqfw.cli.arguments import PATH, json_option, plugin_files, plugin_option
from seqfw.cli.display import print_facts, print_json, print_table

_SHOWN_LABELS = 50


@click.command("inspect")
@click.argument("model", type=PATH)
@json_option
@plugin_option
def command(model: Path, as_json: bool) -> None:
    """Show what a run or an .onnx file is."""
    from seqfw.inspection.facts import facts_of
    from seqfw.prediction.description import Setting

    facts = facts_of(model, plugin_files())
    if as_json:
        print_json(facts)
        return
    labels = facts["labels"][:_SHOWN_LABELS]
    if more := len(facts["labels"]) - len(labels):
        labels.append(f"and {more:,} more, which --json lists")
    summary = {name: facts[name] for name in ("kind", "task", "components", "answer", "max_characters")}
    print_facts(_in_words(summary | {"labels": labels}))
    for name in ("inputs", "outputs"):
        print_table([_in_words(row) for row in facts[name]], name.capitalize())
    if settings := facts["settings"]:
        ranges = (Setting(row["name"], row["minimum"], row["maximum"]).in_words() for row in settings)
        rows = [
            {"name": row["name"], "default": str(row["default"]), "range": text}
            for row, text in zip(settings, ranges, strict=True)
        ]
        print_table(rows, "Settings")
    parts = [*facts["bytes_by_part"].items(), ("total", facts["bytes"])]
    print_table(
        [{"part": part, "bytes": size, "share": f"{size / facts['bytes']:.1%}"} for part, size in parts], "Size"
    )
    if facts["scores"]:
        click.echo(f"\nScores, measured against {facts['measured_against'] or 'dev data that it does not name'}")
        print_facts({name: math.nan if value is None else value for name, value in facts["scores"].items()})
    else:
        click.echo("\nIt holds no scores. `seqfw evaluate` measures some.")
    click.echo("\nOrigin")
    print_facts(_in_words(facts["origin"]))


def _in_words(facts: dict[str, Any]) -> dict[str, Any]:
    """Lists and tables become text, and empty ones are left out."""
    shown = {}
    for name, value in facts.items():
        if isinstance(value, dict):
            value = [f"{key} {item}" for key, item in value.items()]
        if isinstance(value, list | tuple):
            value = ", ".join(map(str, value))
        if value != "":
            shown[name.replace("_", " ")] = value
    return shown
