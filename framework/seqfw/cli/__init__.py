"""The `seqfw` command."""

import io
import logging
import os
import sys
from pathlib import Path
from typing import Any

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
from seqfw.commands.arguments import plugin_files, plugin_option
from seqfw.commands.display import plain
from seqfw.errors import SeqfwError, suggest

_LATER = ("distill", "review", "tune")
"""These came after the first release. A plugin that has the name keeps it, and ours is then `seqfw:NAME`."""


class _Commands(click.Group):
    """Adds the commands that plugins register, and turns a user's mistake into a message."""

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        built_in = super().get_command(ctx, cmd_name.removeprefix("seqfw:"))
        if built_in and cmd_name not in _LATER:
            return built_in
        from seqfw.registry import Registry

        registry = Registry(plugin_files())
        if not registry.claims("command", cmd_name):
            if built_in:
                return built_in
            names = [entry.name for entry in registry.entries("command")]
            ctx.fail(f"There is no command '{cmd_name}'. {suggest(cmd_name, [*self.commands, *names])}")
        command: click.Command = registry.find("command", cmd_name).load()
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        from seqfw.registry import Registry

        rows = [(name, command.get_short_help_str(70)) for name, command in self.commands.items()]
        with formatter.section("Commands"):
            formatter.write_dl(rows + [(entry.name, entry.summary) for entry in Registry().entries("command")])

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except SeqfwError as error:
            raise click.ClickException(plain(str(error))) from error
        except OSError as error:
            if not error.filename:
                raise
            raise click.ClickException(plain(f"{error.filename}: {error.strerror}.")) from error


class _ToStandardError(logging.Handler):
    """A warning is printed once, though a command that builds and trains reads its data twice."""

    def __init__(self) -> None:
        super().__init__()
        self._warned: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        message = plain(record.getMessage())
        if record.levelno >= logging.WARNING:
            gist = message.replace(f"{Path.cwd()}{os.sep}", "")  # a run keeps its data's whole path
            if gist in self._warned:
                return
            self._warned.add(gist)
            message = f"Warning: {message}"
        print(message, file=sys.stderr)  # a progress bar may have replaced the stream


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="seqfw")
@plugin_option
def cli() -> None:
    """Train a sequence model on your own data, and export one ONNX file: raw text in, the answer out."""
    logger = logging.getLogger("seqfw")  # plugins log under it too
    logger.handlers = [_ToStandardError()]
    logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)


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
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # the locale never picks the encoding
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    cli(prog_name="seqfw")
