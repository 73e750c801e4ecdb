"""The hooks that a plugin implements. A package names its module in the entry-point group `seqfw`."""

from collections.abc import Iterable, Mapping
from dataclasses import KW_ONLY, dataclass
from pathlib import Path
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("seqfw")
hookimpl = pluggy.HookimplMarker("seqfw")
"""Marks a function of a plugin as one of the hooks below."""


@dataclass(frozen=True)
class Registration:
    """Offers `target` under a name.

    `target` is the object itself, or "module:attribute", which is imported only when the name is used,
    so that listing plugins needs no torch. ".module:attribute" is relative to the plugin's package.
    """

    kind: str
    name: str
    target: object
    summary: str = ""
    _: KW_ONLY
    task: str | None = None
    """For a head: its `Task` class as "module:attribute", so that a file is scored without importing the head."""
    listed: bool = True
    """False for what only a migration names, such as an older model."""


@dataclass(frozen=True)
class Host:
    """A small model in which `seqfw plugins check` tries the components of one interface."""

    interface: str
    """Their base class, as "module:attribute"."""
    place: str
    """The dotted key of `spec` that the component takes."""
    spec: dict[str, Any]


@hookspec
def seqfw_components() -> Iterable[Registration]:  # type: ignore[empty-body]
    """Components of any kind. A click command registered with the kind "command" joins the CLI."""


@hookspec
def seqfw_recipes() -> Iterable[Path]:  # type: ignore[empty-body]
    """Spec files. Each is named by its stem and described by the comment on its first line."""


@hookspec
def seqfw_hosts() -> Iterable[Host]:  # type: ignore[empty-body]
    """Where the components of an interface are checked."""


@hookspec
def seqfw_migrations() -> Iterable[str]:  # type: ignore[empty-body]
    """Functions, as "module:attribute", that bring the plugin's own parts of an `OldRun` up to date."""


@hookspec(firstresult=True)
def seqfw_import_model(checkpoint: str, output: Path, options: Mapping[str, Any]) -> bool | None:
    """Makes a file or a run of a pretrained model, and returns True. None leaves it to the next plugin.

    `options` are the other arguments of `seqfw.import_model`, by name.
    """
