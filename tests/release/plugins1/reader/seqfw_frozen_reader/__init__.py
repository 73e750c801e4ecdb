"""Registers the reader. Its module is imported when it is used, so that listing plugins needs no torch."""

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    target = "seqfw_frozen_reader.reader:FrozenReader"
    return [Registration("reader", "frozen-reader", target, "The reader of seqfw-frozen-reader")]
