"""seqfw trace"""

from pathlib import Path
from typing import Any

import click

from seqfw.cli.answers import render
from seqfw.cli.arguments import PATH, json_option, plugin_files, plugin_option, utf8
from seqfw.cli.display import print_json, print_table
from seqfw.errors import SeqfwError
from seqfw.system import files


@click.command("trace")
@click.argument("run", type=PATH)
@click.argument("texts", metavar="TEXT...", nargs=-1, required=True)
@click.option("-o", "--output", type=PATH, help="Draw heat maps in this .png or .svg file.")
@json_option
@plugin_option
def command(run: Path, texts: tuple[str, ...], output: Path | None, as_json: bool) -> None:
    """Follow one input through a run, step by step.

    Give a TEXT for each of the model's inputs, in order. A series is its numbers, row by row.
    """
    from seqfw.inspection.trace import trace_input
    from seqfw.workflows.runs import open_run

    if output:
        files.check_output(output, [run, *plugin_files()])
    opened = open_run(run, plugin_files())
    inputs = opened.description.inputs
    if len(texts) != len(inputs):
        raise SeqfwError(f"This model takes {' and '.join(item.name for item in inputs)}. Give each as one argument.")
    typed = {item.name: item.typed(utf8(text)) for item, text in zip(inputs, texts, strict=True)}
    row = opened.check(typed, "The input")
    [answer] = opened.answer([row], {})
    seen = trace_input(opened, row)
    if as_json:
        maps: dict[str, Any] = {m.title: {"rows": m.rows, "columns": m.columns, "values": m.values} for m in seen.maps}
        print_json({"answer": answer, "tables": seen.tables, "maps": maps})
    else:
        click.echo(render(row, answer, opened.description))
        for title, table in seen.tables.items():
            print_table(table, title[:1].upper() + title[1:])
    if output:
        from seqfw.inspection.charts import draw_heat_maps

        draw_heat_maps(seen.maps, output)
