"""What a program of commands does around each: its log, its streams, and a user's mistake as a message."""

import io
import logging
import os
import sys
from pathlib import Path
from typing import Any

import click

from seqfw.cli.display import plain
from seqfw.errors import PACKAGE, SeqfwError


class Program(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        log_to_standard_error()
        try:
            return super().invoke(ctx)
        except SeqfwError as error:
            raise click.ClickException(plain(str(error))) from error
        except BrokenPipeError:  # click ends quietly
            raise
        except OSError as error:
            if not error.errno:
                raise
            if not error.filename:  # or Python would try again as it ends, and print its own report
                sys.stdout = io.StringIO()
            raise click.ClickException(
                plain(f"{error.filename or 'The output cannot be written'}: {error.strerror}.")
            ) from error

    def run(self, name: str) -> None:
        for stream in (sys.stdout, sys.stderr):
            if isinstance(stream, io.TextIOWrapper):  # the locale never picks the encoding
                stream.reconfigure(encoding="utf-8", errors="backslashreplace")
        self(prog_name=name)


def log_to_standard_error() -> None:
    logger = logging.getLogger(PACKAGE)  # plugins log under it too
    logger.handlers = [_ToStandardError()]
    logger.setLevel(logging.INFO if os.environ.get("RANK", "0") == "0" else logging.ERROR)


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
        print(message, file=sys.stderr, flush=True)  # a progress bar may have replaced the stream
