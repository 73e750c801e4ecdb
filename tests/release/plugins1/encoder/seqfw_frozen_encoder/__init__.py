"""Registers the encoder. Its module is imported when it is used, so that listing plugins needs no torch."""

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    target = "seqfw_frozen_encoder.encoder:FrozenEncoder"
    return [Registration("encoder", "frozen-encoder", target, "The encoder of seqfw-frozen-encoder")]
