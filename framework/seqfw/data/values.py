"""Turns one file's cells into numbers and lists of labels. What is ambiguous raises a ValueError with the cause."""

import ast
import re

_LARGEST = 1e30
_MISSING = {"", "na", "n/a", "nan", "null", "none", "#n/a"}
_WITH_POINT = re.compile(r"[-+]?(?:(?:[1-9]\d{0,2}(?:,\d{3})+|\d+)(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
_WITH_COMMA = re.compile(r"[-+]?(?:[1-9]\d{0,2}(?:\.\d{3})+|\d+),\d+(?:[eE][-+]?\d+)?")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}(?:\.\d{3})+")
# The # of C# divides nothing.
_SEPARATOR = re.compile(r"[,|;，；、]|(?<=\w)#(?=\w)")
_ADJACENT_STRINGS = re.compile(r"""(?<=['"])\s+(?=['"])""")


class Numbers:
    def __init__(self, decimal: str | None = None) -> None:
        self._decimal_marks = {decimal} if decimal else set()
        self._groups_by_point = decimal == ","

    def __call__(self, value: object) -> float | None:
        """None for a missing value."""
        if isinstance(value, int | float):
            number = float(value) if abs(value) <= _LARGEST else None
        elif (text := str(value).strip().replace("\u2212", "-")).casefold() in _MISSING:
            return None
        else:
            number = self._parse(text)
        if number is None or abs(number) > _LARGEST:
            raise ValueError(f"'{value!s:.40}' is not a finite number below {_LARGEST:g}. Mend it, or remove the row.")
        return number

    def _parse(self, text: str) -> float:
        if self._groups_by_point and _GROUPED.fullmatch(text):
            return float(text.replace(".", ""))
        with_point, with_comma = _WITH_POINT.fullmatch(text), _WITH_COMMA.fullmatch(text)
        if not with_point and not with_comma:
            raise ValueError(f"'{text:.40}' is not a number. Mend it, or remove the row.")
        if with_point and with_comma:  # as 1,200 is, which only the file's other numbers can settle
            if not self._decimal_marks:
                raise ValueError(f"the comma in '{text}' may mark decimals or thousands. Set data.decimal to . or ,")
        elif with_comma or "." in text:
            self._decimal_marks.add("," if with_comma else ".")
        if len(self._decimal_marks) > 1:
            raise ValueError(f"'{text}' has another decimal mark than the numbers before it. Use a point in all.")
        if "," in self._decimal_marks:
            return float(text.replace(".", "").replace(",", "."))
        return float(text.replace(",", ""))


class LabelLists:
    """With no `separator`, the file may use any one of the usual ones."""

    def __init__(self, separator: str | None) -> None:
        self._separator = separator
        self._seen: set[str] = set()

    def __call__(self, value: object) -> list[str]:
        items = value if isinstance(value, list | tuple) else self._split(str(value).strip())
        labels = [str(item).strip() for item in items]
        return list(dict.fromkeys(filter(None, labels)))

    def _split(self, cell: str) -> list[object]:
        if cell.startswith("[") and cell.endswith("]"):
            return _listed(cell)
        if self._separator:
            return list(cell.split(self._separator))
        self._seen.update(_SEPARATOR.findall(cell))
        if len(self._seen) > 1:
            marks = " and ".join(f"'{mark}'" for mark in sorted(self._seen))
            raise ValueError(f"the labels hold both {marks}. Say which divides them, with data.label_separator.")
        return list(_SEPARATOR.split(cell))


def _listed(cell: str) -> list[object]:
    """A list as pandas writes one into a cell. It puts no commas in one that was a numpy array."""
    if re.fullmatch(r"\[[\d\s]*\]", cell):
        return list(cell[1:-1].split())
    try:
        items = ast.literal_eval(_ADJACENT_STRINGS.sub(", ", cell))
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        items = None
    if not isinstance(items, list) or not all(isinstance(item, str | int) for item in items):
        raise ValueError(f'\'{cell:.40}\' is not a list of labels. Write it as ["a", "b"], or as a|b.')
    return items
