"""Several labels as flags: a column of 0 and 1 for each, a list of them, or an object."""

import re
from collections.abc import Iterable, Sequence
from typing import Any

from seqfw.data import Source
from seqfw_plugins.formats.records import as_cell, decoded

_FLAGS = dict.fromkeys(["1", "1.0", "true", "yes"], True) | dict.fromkeys(["0", "0.0", "false", "no", ""], False)
_FLAG_LIST = re.compile(r"\[\s*(([01](\.0?)?|true|false)\b\.?[,\s]*){2,}\]", re.IGNORECASE)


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


def flag_names(source: Source, cells: Iterable[str]) -> list[str]:
    """Where each cell lists as many flags, as `[0, 1, 0]` does, their labels: `data.tag_names`, or their places."""
    filled = list(filter(None, cells))
    if not filled or sum(bool(_FLAG_LIST.fullmatch(cell)) for cell in filled) < len(filled):
        return []
    return source.settings.get("tag_names") or [str(place) for place in range(len(_listed(filled[0])))]


def labels_in(source: Source, cell: Any, names: list[str], line: int | str) -> Any:
    """The labels of a list of flags for `names`, of an object of flags, or of Label Studio's `{"choices": […]}`."""
    if isinstance(value := decoded(cell), dict):
        return value["choices"] if isinstance(value.get("choices"), list) else flagged(source, value, line)
    if not names or not as_cell(cell):
        return cell
    if len(flags := _listed(as_cell(cell))) != len(names):
        raise source.error(f"the row has {len(flags)} flags for {len(names)} labels (data.tag_names).", line)
    return flagged(source, dict(zip(names, flags, strict=True)), line)


def _listed(cell: str) -> list[str]:
    return [flag.rstrip(".") for flag in re.findall(r"[\w.]+", cell)]
