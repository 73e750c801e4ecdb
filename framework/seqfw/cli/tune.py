"""seqfw tune"""

from pathlib import Path
from typing import Any

import click

from seqfw import api
from seqfw.cli.arguments import (
    PATH,
    compute_options,
    json_option,
    overwrite_option,
    plugin_files,
    plugin_option,
    set_option,
)
from seqfw.cli.display import print_facts, print_json, print_table


@click.command("tune")
@click.argument("spec")
@click.option("--train", type=PATH, multiple=True, required=True, help="Training data.")
@click.option(
    "--minutes", type=click.FloatRange(min=0, min_open=True), default=5, show_default=True, help="For all of it."
)
@set_option("Override a key of the spec. It is then not varied.")
@click.option("-o", "--output", type=PATH, required=True, help="The run folder to make.")
@overwrite_option
@json_option
@compute_options
@plugin_option
def command(spec: str, output: Path, as_json: bool, **options: Any) -> None:
    """Choose settings by cross-validation, and train the best.

    The spec's [tune] table lists the values to try.
    """
    from seqfw.workflows.tune import spelt

    result = api.tune(spec, output=output, plugins=plugin_files(), **options)
    if as_json:
        print_json(result)
        return
    print_table([trial | {"settings": spelt(trial["settings"])} for trial in result["trials"]])
    click.echo()
    dev = {f"dev {name}": value for name, value in result["dev"].items()}
    print_facts({"chosen": spelt(result["settings"]), **dev})
