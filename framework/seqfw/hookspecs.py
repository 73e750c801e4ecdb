"""The hooks that a plugin implements. A package names its module in the entry-point group `seqfw`."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import pluggy

hookspec = pluggy.HookspecMarker("seqfw")
hookimpl = pluggy.HookimplMarker("seqfw")


@dataclass(frozen=True)
class Registration:
    """Offers `target` under a name.

    `target` is the object itself, or "module:attribute", which is imported only when the name is used,
    so that listing plugins needs no torch.
    """

    kind: str
    name: str
    target: object
    summary: str = ""


@hookspec
def seqfw_components() -> Iterable[Registration]:  # type: ignore[empty-body]
    """Components of any kind. A click command registered with the kind "command" joins the CLI."""


@hookspec
def seqfw_recipes() -> Iterable[Path]:  # type: ignore[empty-body]
    """Spec files. Each is named by its stem and described by the comment on its first line."""
