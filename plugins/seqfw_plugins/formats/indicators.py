"""Several labels as one column for each, which holds 0 or 1."""

from collections.abc import Iterable, Sequence

from seqfw.data import Source

_FLAGS = {
    "1": True,
    "1.0": True,
    "true": True,
    "yes": True,
    "0": False,
    "0.0": False,
    "false": False,
    "no": False,
    "": False,
}


def as_cell(value: object) -> str:
    return "" if value is None else str(value)


def indicator_columns(columns: Iterable[int], sample: Sequence[Sequence[str]]) -> list[int]:
    """Those of `columns` whose cells are nearly all flags. A stray value is then refused, and loses no label."""
    found = []
    for column in columns:
        cells = [row[column].casefold() for row in sample if column < len(row) and row[column]]
        if sum(cell in _FLAGS for cell in cells) >= 0.8 * len(cells):
            found.append(column)
    return found


def flagged(source: Source, values: dict[str, object], line: int | str) -> list[str]:
    """The labels whose cell is true."""
    cells = {label: as_cell(value) for label, value in values.items()}
    for label, cell in cells.items():
        if cell.casefold() not in _FLAGS:
            raise source.error(f"the cell under '{label}' holds '{cell[:40]}', where the others hold 0 or 1.", line)
    return [label for label, cell in cells.items() if _FLAGS[cell.casefold()]]
