"""seqfw import"""

from pathlib import Path
from typing import Any

import click

from seqfw.commands import plugin_files, plugin_option, print_facts, set_option


@click.command("import")
@click.argument("checkpoint")
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path),
    required=True,
    help="The .onnx file to write, or the run folder to make.",
)
@click.option("--as", "recipe", metavar="RECIPE", help="A recipe or a spec. By default, the checkpoint chooses.")
@click.option("--revision", help="A branch, a tag or a commit on the hub.")
@click.option("--int8", is_flag=True, help="Store the file's weights in 8 bits.")
@click.option(
    "--trim-vocabulary",
    type=click.Path(path_type=Path),
    multiple=True,
    metavar="FILE",
    help="Keep only the pieces that texts like this file's need.",
)
@click.option(
    "--dev", type=click.Path(path_type=Path), multiple=True, help="Labelled data, for an int8 or trimmed file."
)
@set_option()
@click.option("--overwrite", is_flag=True, help="Replace a trained run.")
@click.option("--threads", type=click.IntRange(min=1), help="By default, all usable cores.")
@plugin_option
def command(
    checkpoint: str,
    output: Path,
    recipe: str | None,
    revision: str | None,
    int8: bool,
    trim_vocabulary: tuple[Path, ...],
    dev: tuple[Path, ...],
    overrides: dict[str, Any],
    overwrite: bool,
    threads: int | None,
) -> None:
    """Make one file, or a run, of a pretrained model.

    CHECKPOINT is a Hugging Face name or a folder. The result is compared with transformers, if that is installed.
    """
    import torch  # it takes a while

    from seqfw_plugins.pretrained.importing.importer import import_checkpoint

    if threads:  # building and exporting use no more than PyTorch has
        torch.set_num_threads(threads)
    facts = import_checkpoint(
        checkpoint,
        output,
        recipe=recipe,
        revision=revision,
        overrides=overrides,
        int8=int8,
        trim_vocabulary=trim_vocabulary,
        dev=dev,
        overwrite=overwrite,
        plugins=plugin_files(),
    )
    print_facts(facts)
