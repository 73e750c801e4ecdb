"""It has a package of its own, as the generating heads are built on it too."""

from seqfw_plugins.generator import Generator

__all__ = ["Generator"]
