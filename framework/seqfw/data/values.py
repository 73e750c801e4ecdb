"""Turns one file's cells into numbers and lists of labels. What is ambiguous raises a ValueError with the cause."""

import ast
import math
import re
from collections.abc import Iterable

_LARGEST = 1e35
_MISSING = re.compile(r"|n/?a|nan|null|none|[-?]+|#[a-z/0]+[!?]?", re.IGNORECASE)
_NUMBER = r"[-+]?(?:(?:[1-9]\d{{0,2}}(?:[{group} ']\d{{3}})+|\d+)(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?"
_PATTERNS = {mark: re.compile(_NUMBER.format(mark=mark, group=group)) for mark, group in (".,", ",.")}
_BARE = re.compile(r"-?\d{1,30}(?:\.\d+)?")
_TO_PYTHON = {".": str.maketrans("", "", ", '"), ",": str.maketrans(",", ".", ". '")}
_TYPOGRAPHY = str.maketrans("\u2212\u00a0\u202f\u2019．", "-  '.", "$€£¥₹₩￥%")
_FLAGS = {"true": "1", "false": "0", "yes": "1", "no": "0"}
# The # of C# divides nothing.
_SEPARATOR = re.compile(r"[,|;，；、]|(?<=\w)#(?=\w)")
_ADJACENT_STRINGS = re.compile(r"""(?<=['"])\s+(?=['"])""")


class Numbers:
    """Reads one file's numbers, which keep to one decimal mark. Thousands may be grouped, and currency is dropped."""

    def __init__(self, mark: str | None = None) -> None:
        self.mark = mark
        """None until a number has shown it."""
        self._point_may_group = False
        self._largest_whole, self._least_pointed = 0.0, (math.inf, "")

    @staticmethod
    def matches(cell: str) -> bool:
        """Whether it is a number with either mark."""
        return bool(_marks(_plain(cell)))

    @staticmethod
    def is_missing(cell: str) -> bool:
        return bool(_MISSING.fullmatch(cell))

    def survey(self, cells: Iterable[object], delimiter: object = None) -> None:
        """Settles the mark, if the cells show it. A table that semicolons divide is likely to have decimal commas."""
        if self.mark:
            return
        written = (_plain(cell) for cell in cells if type(cell) is str and ("," in cell or "." in cell))
        found = [(text, _marks(text)) for text in written]
        votes = sum((marks == ",") - (marks == ".") for _, marks in found)
        self._point_may_group = delimiter == ";"
        if votes:
            self.mark = "," if votes > 0 else "."
        elif delimiter == ";" and any(marks and "," in text for text, marks in found):
            self.mark = ","

    def __call__(self, cell: object) -> float | None:
        """None for a missing value. A cell that came typed has its `value`, and is not parsed."""
        if type(cell) is str and (self.mark == "." or cell.isdecimal()) and _BARE.fullmatch(cell):  # as nearly all are
            if not self.mark:
                self._check_thousands(cell, float(cell))
            return float(cell)
        value = getattr(cell, "value", cell)
        number = value if isinstance(value, int | float) else self._parse(str(cell))
        if number is not None and not abs(number) <= _LARGEST:
            raise ValueError(f"'{cell!s:.40}' is not a finite number below {_LARGEST:g}. Mend it, or remove the row.")
        return None if number is None else float(number)

    def _parse(self, cell: str) -> float | None:
        text = _plain(cell)
        if self.mark and _PATTERNS[self.mark].fullmatch(text):
            return float(text.translate(_TO_PYTHON[self.mark]))
        if not (marks := _marks(text)):
            if _MISSING.fullmatch(cell.strip()):
                return None
            raise ValueError(f"'{cell:.40}' is not a number. Mend it, or remove the row.")
        if self.mark or (marks == "," and self._least_pointed[1]):
            raise ValueError(f"'{cell:.40}' has another decimal mark than the other numbers. Use a point in all.")
        if len(marks) == 1:
            self.mark = marks
        elif "," in text or ("." in text and self._point_may_group):
            raise _in_doubt(text)
        number = float(text.translate(_TO_PYTHON[marks[0]]))
        if not self.mark:
            self._check_thousands(text, abs(number))
        return number

    def _check_thousands(self, text: str, size: float) -> None:
        """1.200 is a decimal beside 3 and 4, but beside 998 it may be 1200."""
        if "." in text:
            self._least_pointed = min(self._least_pointed, (size, text))
        else:
            self._largest_whole = max(self._largest_whole, size)
        if self._largest_whole > 10 * self._least_pointed[0]:
            raise _in_doubt(self._least_pointed[1])


def _plain(cell: str) -> str:
    return _FLAGS.get(cell.lower()) or cell.translate(_TYPOGRAPHY).strip()


def _marks(text: str) -> str:
    """The decimal marks with which it is a number."""
    return "".join(mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(text))


def _in_doubt(text: str) -> ValueError:
    return ValueError(
        f"the {'comma' if ',' in text else 'point'} in '{text}' may mark decimals or thousands. "
        "Name the decimal mark, with --set data.decimal=. or --set data.decimal=,"
    )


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
