"""The `seqfw` command."""

import atexit
import gc

import click

from seqfw.cli import (
    build,
    compare,
    distill,
    doctor,
    evaluate,
    export,
    plugins,
    predict,
    report,
    review,
    serve,
    trace,
    train,
    tune,
)
from seqfw.cli.arguments import plugin_files, plugin_option
from seqfw.cli.group import Program
from seqfw.errors import suggest


class _Commands(Program):
    """Adds the commands that plugins register."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        from seqfw.registry import Registry

        registry = Registry(plugin_files())
        if registry.claims("command", cmd_name):
            command: click.Command = registry.find("command", cmd_name).load()
            return command
        if built_in := super().get_command(ctx, cmd_name.removeprefix("seqfw:")):
            return built_in
        names = [entry.name for entry in registry.entries("command")]
        ctx.fail(f"There is no command '{cmd_name}'. {suggest(cmd_name, [*self.commands, *names])}")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from seqfw.registry import Registry

        rows = [(name, command.get_short_help_str(70)) for name, command in self.commands.items()]
        with formatter.section("Commands"):
            formatter.write_dl(rows + [(entry.name, entry.summary) for entry in Registry().entries("command")])


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="seqfw")
@plugin_option
def cli() -> None:
    """Train a sequence model on your own data, and export one ONNX file: raw text in, the answer out."""


for module in (
    build,
    train,
    distill,
    tune,
    export,
    predict,
    evaluate,
    review,
    serve,
    report,
    trace,
    compare,
    plugins,
    doctor,
):
    cli.add_command(module.command)


def main() -> None:
    # Importing PyTorch makes millions of objects that live to the end. Searching them for garbage takes seconds.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    cli.run("seqfw")
