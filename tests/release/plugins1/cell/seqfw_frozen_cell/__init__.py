"""Registers the cell. Its module is imported when it is used, so that listing plugins needs no torch."""

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    target = "seqfw_frozen_cell.cell:FrozenCell"
    return [Registration("cell", "frozen-cell", target, "The cell of seqfw-frozen-cell")]
