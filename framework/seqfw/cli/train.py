"""seqfw train"""

import gc
import os
import shlex
from pathlib import Path
from typing import Any

import click

from seqfw import api
from seqfw.cli.arguments import (
    PATH,
    compute_options,
    data_options,
    overwrite_option,
    plugin_files,
    plugin_option,
    set_option,
)
from seqfw.cli.build import print_summary
from seqfw.cli.display import print_facts
from seqfw.system.hardware import Device


@click.command("train")
@click.argument("target", metavar="RUN")
@data_options
@set_option()
@click.option("-o", "--output", type=PATH, help="Build this run folder first. RUN is then a spec.")
@overwrite_option
@compute_options
@plugin_option
def command(
    target: str,
    train: tuple[Path, ...],
    dev: tuple[Path, ...],
    overrides: dict[str, Any],
    output: Path | None,
    overwrite: bool,
    start_from: Path | None,
    device: Device,
    threads: int | None,
) -> None:
    """Train a run, or resume its training.

    `seqfw train SPEC --train FILE -o RUN` builds it first.
    """
    if output:
        if int(os.environ.get("WORLD_SIZE", "1")) > 1:
            raise click.UsageError("Under torchrun, build the run first, and then give its folder alone.")
        print_summary(
            api.build_and_describe(
                target, train, dev, output, overrides, overwrite, plugin_files(), threads, start_from
            )
        )
        click.echo()
        gc.collect()  # the model that was built, before it is opened again
        overrides = {}
    elif train or dev or start_from:
        raise click.UsageError("--train, --dev and --from build a new run: name its folder with -o.")
    run = output or target
    try:
        metrics = api.train(run, overrides=overrides, device=device, threads=threads, plugins=plugin_files())
    except KeyboardInterrupt:
        click.echo(f"\nStopped. To resume: seqfw train {shlex.quote(str(run))}", err=True)
        raise SystemExit(130) from None
    if os.environ.get("RANK", "0") == "0":
        print_facts({f"dev {name}": value for name, value in metrics.items()})
