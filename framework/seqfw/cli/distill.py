"""seqfw distill"""

import shlex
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
from seqfw.system.hardware import Device


@click.command("distill")
@click.argument("teacher", type=PATH)
@click.option(
    "--unlabelled",
    "--unlabeled",
    type=PATH,
    multiple=True,
    help="Texts, one a line, or a table. Or none.",
)
@click.option("--student", metavar="SPEC", help="A recipe or a spec. By default, a small one for the teacher's task.")
@click.option("--train", type=PATH, multiple=True, help="Labelled data. By default, what the teacher's run learnt.")
@click.option("--dev", type=PATH, multiple=True, help="Labelled data on which to compare the two. It is never learnt.")
@click.option("--augment", type=click.IntRange(min=0), help="How many varied texts the teacher answers too.")
@set_option("Override a key of the student's spec.")
@click.option("-o", "--output", type=PATH, required=True, help="The student's run folder.")
@overwrite_option
@json_option
@compute_options
@plugin_option
def command(teacher: Path, output: Path, as_json: bool, device: Device, **options: Any) -> None:
    """Train a small model on a teacher's answers.

    TEACHER is a run or an .onnx file. If the command is stopped, give it again, and it resumes.
    """
    result = api.distill(teacher, output=output, device=device, plugins=plugin_files(), **options)
    if as_json:
        print_json(result)
        return
    print_table([{"": name, **result[name]} for name in ("teacher", "student")])
    click.echo()
    print_facts({f"agreement ({name})": value for name, value in result["agreement"].items()})
    click.echo(f"\nNext: seqfw export {shlex.quote(str(output))} -o model.onnx", err=True)
