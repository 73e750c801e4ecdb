"""The `seqfw-runtime` command."""

import click

from seqfw_runtime.cli import predict, serve
from seqfw_runtime.cli.group import Program


@click.group(
    cls=Program, commands=[predict.command, serve.command], context_settings={"help_option_names": ["-h", "--help"]}
)
@click.version_option(package_name="seqfw-runtime")
def cli() -> None:
    """Get answers from an .onnx file that seqfw exported, or serve it."""


def main() -> None:
    cli.run("seqfw-runtime")
