"""Registers the decoder. Its module is imported when it is used, so that listing plugins needs no torch."""

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    target = "seqfw_frozen_decoder.decoder:FrozenDecoder"
    return [Registration("decoder", "frozen-decoder", target, "The decoder of seqfw-frozen-decoder")]
