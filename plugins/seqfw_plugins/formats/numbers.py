"""Reads a series' values, whatever marks their decimals, thousands and currency."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from seqfw.data import Array, Source

_NUMBER = r"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|\d+)(?:[{point}]\d*)?|[{point}]\d+)(?:[eE][-+]?\d+)?"
_WITH_POINT = re.compile(_NUMBER.format(group=",", point="."))
_WITH_COMMA = re.compile(_NUMBER.format(group=".", point=","))
MISSING = re.compile(r"NA|N/A|n/a|[Nn]a[Nn]|null|NULL|None|[-?]+|#[A-Z/0]+[!?]?")
_GROUPED_BY_POINT = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")
_TYPOGRAPHY = str.maketrans("\u2212\u00a0\u202f\u2019．", "-  '.", "$€£¥₹₩￥%")
_FLAGS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
_LARGEST = 1e35


def is_number(cell: str) -> bool:
    cell = _plain(cell)
    return bool(_WITH_POINT.fullmatch(cell) or _WITH_COMMA.fullmatch(cell))


def read_numbers(source: Source, delimiter: str, named: Mapping[str, list[str]], lines: Sequence[int]) -> Array:
    """[rows, columns] With NaN for a missing value, if the source may have gaps."""
    columns = [list(map(_plain, cells)) for cells in named.values()]
    comma = (source.settings.get("decimal") or _decimal_mark(source, delimiter, columns, lines)) == ","
    pattern = _WITH_COMMA if comma else _WITH_POINT
    bare = str.maketrans(",", ".", ". '") if comma else str.maketrans("", "", ", '")
    values = np.array(
        [[float(c.translate(bare)) if pattern.fullmatch(c) else np.nan for c in cells] for cells in columns]
    ).T
    names = list(named)
    for row, column in np.argwhere(~(abs(values) <= _LARGEST)).tolist():
        cell, line = named[names[column]][row], lines[row]
        if source.gaps and (not cell or MISSING.fullmatch(cell)):
            source.note("Empty cells are taken as missing values", line)
            continue
        fault = f"holds '{cell[:40]}', not a number like the others" if cell else "is empty"
        if not np.isnan(values[row, column]):
            fault = f"holds '{cell[:40]}', which is past {_LARGEST:g}"
        raise source.error(
            f"the cell under '{names[column]}' {fault}. Mend it, or choose other columns with data.series.", line
        )
    return values


def _plain(cell: str) -> str:
    return _FLAGS.get(cell.lower()) or cell.translate(_TYPOGRAPHY).strip()


def _decimal_mark(source: Source, delimiter: str, columns: list[list[str]], lines: Sequence[int]) -> str:
    marked = [(c, line) for cells in columns for c, line in zip(cells, lines, strict=True) if "," in c or "." in c]
    marked = [(cell, line) for cell, line in marked if is_number(cell)]
    votes = sum(bool(_WITH_COMMA.fullmatch(cell)) - bool(_WITH_POINT.fullmatch(cell)) for cell, _ in marked)
    if votes or not marked:
        return "," if votes > 0 else "."
    commas = [(cell, line) for cell, line in marked if "," in cell]
    if commas and delimiter == ";":
        return ","
    if not commas and delimiter != ";" and not any(map(_crosses_a_thousand, columns)):
        return "."
    cell, line = (commas or marked)[0]
    raise source.error(
        f"the {'comma' if commas else 'point'} in '{cell}' may mark decimals or thousands. "
        "Name the decimal mark, with --set data.decimal=. or --set data.decimal=,",
        line,
    )


def _crosses_a_thousand(cells: list[str]) -> bool:
    """As 998, 1.001 and 1.204 do: the whole numbers are all far above the others."""
    whole = [abs(int(cell)) for cell in cells if re.fullmatch(r"-?[1-9]\d{0,2}", cell)]
    pointed = [abs(float(cell)) for cell in cells if _GROUPED_BY_POINT.fullmatch(cell)]
    return bool(whole and pointed) and bool(np.median(whole) > 10 * np.median(pointed))
