"""The `seqfw` command."""

import atexit
import gc
from importlib.metadata import entry_points

import click

from seqfw.cli import (
    build,
    compare,
    distill,
    doctor,
    evaluate,
    export,
    inspect,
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
from seqfw.errors import PACKAGE, suggest


class _Commands(Program):
    """Adds the commands that plugins register. Theirs win, and `seqfw:NAME` reaches ours."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        built_in = super().get_command(ctx, cmd_name.removeprefix("seqfw:"))
        if built_in and not (plugin_files() or _has_installed_plugins()):
            return built_in  # nothing can replace it, and a file predicts with no plugin loaded
        from seqfw.registry import Registry

        registry = Registry(plugin_files())
        if registry.claims("command", cmd_name):
            entry = registry.find("command", cmd_name)
            if built_in:
                registry.announce(entry)
            command: click.Command = entry.load()
            return command
        if built_in:
            return built_in
        names = [entry.name for entry in registry.entries("command")]
        ctx.fail(f"There is no command '{cmd_name}'. {suggest(cmd_name, [*self.commands, *names])}")

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from seqfw.registry import Registry

        entries = sorted(Registry().entries("command"), key=lambda entry: not entry.is_built_in)
        rows = {name: command.get_short_help_str(70) for name, command in self.commands.items()}
        rows |= {entry.name: entry.summary for entry in entries}
        with formatter.section("Commands"):
            formatter.write_dl(list(rows.items()))


def _has_installed_plugins() -> bool:
    distributions = {point.dist for point in entry_points(group=PACKAGE)}
    return any(not distribution or distribution.name != PACKAGE for distribution in distributions)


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
    inspect,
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
