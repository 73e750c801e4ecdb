"""What a plugin needs in order to register. Importing it does not import torch."""

from seqfw.hookspecs import Registration, hookimpl
from seqfw.options import Options, Part, slot

__all__ = ["Options", "Part", "Registration", "hookimpl", "slot"]
