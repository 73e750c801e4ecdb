"""Registers the head. Its module is imported when it is used, so that listing plugins needs no torch."""

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    target = "seqfw_frozen_head.head:FrozenHead"
    return [Registration("head", "frozen-head", target, "The head of seqfw-frozen-head")]
