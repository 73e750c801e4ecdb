"""The hooks, the registry of what plugins offer, and components' options."""

from seqfw.registry.discovery import Entry, Registry

__all__ = ["Entry", "Registry"]
