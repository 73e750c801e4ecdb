"""The hooks, and the registry of what plugins offer."""

from seqfw.registry.discovery import Entry, Registry

__all__ = ["Entry", "Registry"]
