"""seqfw report"""

from pathlib import Path
from typing import Any

import click

from seqfw.cli.arguments import PATH, compute_options, plugin_files, plugin_option, set_option
from seqfw.system import files
from seqfw.system.hardware import Device


@click.command("report")
@click.argument("run", type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="The .html file to write.")
@click.option("--test", type=PATH, multiple=True, help="Show the scores on this data, in place of the dev data.")
@set_option()
@compute_options
@plugin_option
def command(
    run: Path, output: Path, test: tuple[Path, ...], overrides: dict[str, Any], device: Device, threads: int | None
) -> None:
    """Write one page on how a run learnt, and where it goes wrong."""
    if overrides and not test:
        raise click.UsageError("--set says how --test is read, and has no effect without it.")
    if output.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError("The page's name must end in .html.")
    from seqfw.data.given import as_files
    from seqfw.workflows.reporting import report
    from seqfw.workflows.runs import open_run

    files.check_output(output, [run, *as_files(test, [], output.parent), *plugin_files()])
    opened = open_run(run, plugin_files(), device, threads)
    page = report(opened, test, overrides, plugin_files())
    with files.replacing(output) as draft:
        draft.write_bytes(page.encode())
    click.echo(output)
