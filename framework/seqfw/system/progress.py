"""Shows that a long step is under way, and how far it has come."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

log = logging.getLogger(__name__)

_REPORT_SECONDS = 30

_open_bars: ContextVar["Progress | None"] = ContextVar("open bars", default=None)


@contextmanager
def progress(title: str) -> Iterator[Callable[[float], None]]:
    """Yields a function that takes the share that is done, from 0 to 1. A step that cannot tell need not call it.

    A terminal shows a bar until the step ends. Elsewhere the title is logged, and now and then the share.
    """
    with _bars() as bars:
        task, reported = bars.add_task(title, total=None), time.monotonic()
        if bars.disable:
            log.info(title)

        def show(share: float) -> None:
            nonlocal reported
            bars.update(task, total=1, completed=share)
            if bars.disable and time.monotonic() - reported > _REPORT_SECONDS:
                reported = time.monotonic()
                log.info(f"{title}: {share:.0%}")

        try:
            yield show
        finally:
            bars.remove_task(task)


@contextmanager
def _bars() -> Iterator["Progress"]:
    """A step within another gets a line of the same display."""
    from rich import progress as columns
    from rich.console import Console

    if bars := _open_bars.get():
        yield bars
        return
    console = Console(file=sys.stderr)  # this very stream, as a step may silence `sys.stderr`
    bars = columns.Progress(
        columns.TextColumn("{task.description}", markup=False),
        columns.BarColumn(),
        columns.TaskProgressColumn(),
        columns.TimeElapsedColumn(),
        columns.TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not console.is_terminal or logging.getLogger("seqfw").level > logging.INFO,
        refresh_per_second=2,
    )
    token = _open_bars.set(bars)
    try:
        with bars:
            yield bars
    finally:
        _open_bars.reset(token)
