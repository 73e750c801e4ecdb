"""seqfw report"""

from pathlib import Path
from typing import Any

import click

from seqfw import api
from seqfw.commands.arguments import PATH, compute_options, plugin_files, plugin_option, set_option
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
    if output.suffix.lower() not in (".html", ".htm"):
        raise click.UsageError("The page's name must end in .html.")
    from seqfw.inspection.report import page

    files.check_writable(output)
    opened = api.open_run(run, plugin_files(), device, threads)
    scores = api.score(opened, test, overrides, plugin_files()).json() if test else None
    files.write(output, page(opened, scores, " and ".join(path.name for path in test) or "dev"))
    click.echo(output)
