"""Guesses how a table is written: its delimiter, its header, its numbers and its dates."""

from seqfw.plugin import Registration, hookimpl


@hookimpl
def seqfw_components() -> list[Registration]:
    return [
        Registration("verb", "open_table", f"{__name__}.cells:open_table", "Finds a table's cells", yields=True),
        Registration("verb", "read_series", f"{__name__}.series:read", "Finds a table's series", yields=True),
    ]
