"""Runs the checks that suit a component."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from seqfw.errors import SeqfwError
from seqfw.registry import Entry, Registry
from seqfw.system.logs import only_errors
from seqfw.testing.models import ModelTrial
from seqfw.testing.readers import ReaderTrial
from seqfw.training.devices import using_threads
from seqfw.verification.faults import raised_in


def outcomes(
    entry: Entry, options: Mapping[str, Any], registry: Registry, export: bool
) -> Iterator[tuple[str, str | None]]:
    """Each check's name, and its fault if it failed. None follows wrong shapes, on which all would fail."""
    with tempfile.TemporaryDirectory() as folder:
        trial = (ReaderTrial if entry.kind == "reader" else ModelTrial)(entry, options, registry, Path(folder))
        for name, check in trial.checks().items():
            if export or name != "export":
                with _contained():
                    fault = _fault(check, f"The {entry.kind} '{entry.name}'")
                yield name, fault
                if fault and name == "shapes":
                    return


def _fault(check: Callable[[], str | None], subject: str) -> str | None:
    try:
        fault = check()
    except SeqfwError as error:
        return str(error)
    except Exception as error:
        place = f" in {found[0].title} ({found[1]})" if (found := raised_in(error)) else ""
        return f"{subject} leads to {type(error).__name__}{place}: {error}"
    return fault and f"{subject} {fault}"


@contextmanager
def _contained() -> Iterator[None]:
    """A toy model logs nothing, is quickest on one thread, and leaves the caller's random numbers alone."""
    with only_errors(), using_threads(1), torch.random.fork_rng(devices=[]):
        yield
