"""seqfw export"""

from pathlib import Path

import click

from seqfw import api
from seqfw.cli.arguments import PATH, compute_options, plugin_files, plugin_option
from seqfw.cli.display import print_facts
from seqfw.hardware import Device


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
@click.option("--dev", type=PATH, multiple=True, help="Scores the int8 file. By default, the run's dev data.")
@compute_options
@plugin_option
def command(
    run: Path, output: Path, form: str, int8: bool, dev: tuple[Path, ...], device: Device, threads: int | None
) -> None:
    """Write a trained run as one ONNX file, and verify it."""
    table = {"type": "onnx", "input": form, "int8": int8, "dev": list(dev), "device": device}
    print_facts({"file": output, **api.export_and_describe(run, output, table, plugin_files(), threads)})
