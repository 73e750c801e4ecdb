"""What a plugin needs in order to register, and to declare options. Importing it does not import torch."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from seqfw.errors import suggest
from seqfw.registry.discovery import Registry
from seqfw.registry.hookspecs import Host, Registration, hookimpl
from seqfw.system.files import check_output, replacing, scratch_beside
from seqfw.system.progress import progress

__all__ = [
    "Host",
    "Options",
    "Part",
    "Registration",
    "Registry",
    "check_output",
    "hookimpl",
    "progress",
    "replacing",
    "scratch_beside",
    "slot",
    "suggest",
]

if TYPE_CHECKING:
    from seqfw.options import Options, Part, slot
else:

    def __getattr__(name: str) -> Any:
        """pydantic takes as long to import as all else that `seqfw --help` needs."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module("seqfw.options"), name)
