"""Registers the representation. Its module is imported when it is used, so that listing plugins needs no torch."""

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    target = "seqfw_frozen_representation.representation:FrozenRepresentation"
    return [Registration("representation", "frozen-representation", target, "The representation of seqfw-frozen-representation")]
