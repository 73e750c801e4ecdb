"""seqfw export"""

from pathlib import Path
from typing import Any

import click

from seqfw.cli.arguments import PATH, compute_options, plugin_files, plugin_option, set_option
from seqfw.cli.display import print_facts
from seqfw.system.hardware import Device


@click.command("export")
@click.argument("run", type=PATH)
@click.option("-o", "--output", type=PATH, required=True, help="The .onnx file to write.")
@click.option(
    "--input",
    "form",
    type=click.Choice(["text", "codepoints"]),
    default="text",
    show_default=True,
    help="codepoints: no strings in the file, and standard operators alone.",
)
@click.option("--int8", is_flag=True, help="Store the weights in 8 bits.")
@click.option(
    "--trim-vocabulary",
    type=PATH,
    multiple=True,
    metavar="FILE",
    help="Keep only those of a checkpoint's pieces that texts like this file's need.",
)
@click.option("--dev", type=PATH, multiple=True, help="Scores an int8 or trimmed file. By default, the run's dev data.")
@click.option("--exporter", default="onnx", show_default=True, help="A plugin may offer another format.")
@set_option("Set an option of the exporter.")
@compute_options
@plugin_option
def command(
    run: Path,
    output: Path,
    form: str,
    int8: bool,
    trim_vocabulary: tuple[Path, ...],
    dev: tuple[Path, ...],
    exporter: str,
    overrides: dict[str, Any],
    device: Device,
    threads: int | None,
) -> None:
    """Write a trained run as one ONNX file, and verify it."""
    from seqfw.workflows import runs

    table = {"type": exporter} | runs.exporter_options(form, int8, device) | overrides
    facts = runs.export(run, output, table, dev, plugin_files(), threads, trim_vocabulary)
    print_facts({"file": output, **facts})
