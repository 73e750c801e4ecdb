"""Properties of code points, as tensor code."""

import unicodedata
from collections.abc import Iterable
from enum import IntEnum
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

REPLACEMENT = 0xFFFD
"""The code point that stands for a character that cannot be read."""
_PAGE = 64

_UNSPACED = (
    (0x0E00, 0x0EFF),  # Thai, Lao
    (0x0F00, 0x109F),  # Tibetan, Myanmar
    (0x1780, 0x17FF),  # Khmer
    (0x2E80, 0x312F),  # radicals, kana, bopomofo
    (0x3190, 0xA4CF),  # ideographs, Yi
    (0xF900, 0xFAFF),  # compatibility ideographs
    (0xFF66, 0xFF9F),  # half-width kana
)


class Kind(IntEnum):
    """What a character is to a tokenizer. `Kind.table` gives each one's."""

    SPACE = 0
    """White space, control characters and padding."""
    LETTER = 1
    """Letters and digits of scripts that put spaces between words."""
    SOLO = 2
    """Punctuation, symbols, and the characters of Chinese and other scripts without spaces."""
    MARK = 3
    """Belongs to the character before it, and letters may follow."""
    TAIL = 4
    """Belongs to the character before it, and ends the token."""
    LINE_END = 5
    """A token that nothing joins, for tokenizers that keep line ends."""

    @staticmethod
    @cache
    def table() -> NDArray[np.uint8]:
        """[CodePointTable.SIZE] Each code point's `Kind`, by this Python's version of Unicode."""
        category = np.array([unicodedata.category(chr(point)) for point in range(CodePointTable.SIZE)])
        major = category.astype("<U1")
        table = np.full(CodePointTable.SIZE, Kind.SOLO, np.uint8)
        table[(major == "L") | (major == "N")] = Kind.LETTER
        table[(major == "M") | (category == "Cf")] = Kind.MARK
        for first, last in _UNSPACED:
            script = table[first : last + 1]
            script[:] = np.where(script == Kind.MARK, Kind.TAIL, Kind.SOLO)
        table[[*range(0xFE00, 0xFE10), *range(0x1F3FB, 0x1F400), 0x20E3]] = Kind.TAIL  # emoji modifiers
        table[(major == "Z") | (category == "Cc")] = Kind.SPACE
        table[[0x200B, 0xFEFF]] = Kind.SPACE
        return table

    @staticmethod
    @cache
    def unspaced() -> NDArray[np.uint8]:
        """[CodePointTable.SIZE] 1 for the characters and punctuation of scripts that put no spaces between words."""
        table = np.zeros(CodePointTable.SIZE, np.uint8)
        for first, last in (*_UNSPACED, (0xFF00, 0xFF65), (CodePointTable.SIZE - 1, CodePointTable.SIZE)):
            table[first : last + 1] = 1
        return table


class CodePointTable(nn.Module):
    """Looks code points up in the columns that were given to `paged`."""

    SIZE = 0x20000
    """Later planes hold ideographs and little else, and share the last entry."""
    shifts: Tensor

    def __init__(self, tables: dict[str, Tensor]) -> None:
        super().__init__()
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

    def forward(self, characters: Tensor, *columns: str) -> list[Tensor]:
        points = characters.flatten().clamp(0, len(self.shifts) * _PAGE - 1)
        index = self.shifts.long().gather(0, points.div(_PAGE, rounding_mode="trunc")) + points
        return [getattr(self, name).gather(0, index).reshape_as(characters) for name in columns]

    @staticmethod
    def paged(**columns: NDArray[np.integer]) -> dict[str, Tensor]:
        """Compresses tables over the code points: equal pages are stored once."""
        pages = np.stack(list(columns.values()), -1).reshape(-1, _PAGE * len(columns))
        numbers: dict[bytes, int] = {}
        page_of = np.array([numbers.setdefault(page.tobytes(), len(numbers)) for page in pages])
        kept = np.unique(page_of, return_index=True)[1]
        shifts = (page_of - np.arange(len(pages))) * _PAGE
        tables = {name: column.reshape(-1, _PAGE)[kept].ravel() for name, column in columns.items()}
        return {name: torch.from_numpy(table) for name, table in {"shifts": shifts.astype(np.int32), **tables}.items()}


def distinct_characters(texts: Iterable[str]) -> set[str]:
    """Those of the texts that are more than ASCII, each in both its cases."""
    characters: set[str] = set()
    for text in texts:
        if not text.isascii():
            characters.update(text)
    return {form for c in characters for form in c + c.lower() + c.upper()}


def alphabet(characters: Iterable[str]) -> Tensor:
    """The code points that a model tells apart: these `characters`, and all that shape words.

    An exported file must list each one, at about 9 bytes. The others, such as ideographs and emoji that
    the model never saw, are read as U+FFFD by the run and the file alike.
    """
    seen = {REPLACEMENT, *range(0x3040), *range(0x1F3FB, 0x1F400)}
    seen.update(np.flatnonzero(Kind.table()[:0x10000] != Kind.SOLO).tolist())
    return torch.tensor(sorted(seen | set(map(ord, characters)) - set(range(0xD800, 0xE000))), dtype=torch.int32)


class Alphabet(nn.Module):
    """Replaces the code points that are not listed with U+FFFD, and negative numbers with the padding."""

    def __init__(self, points: Tensor) -> None:
        super().__init__()
        self.points: list[int] = points.tolist()
        listed = np.zeros((max(self.points) // _PAGE + 2) * _PAGE, np.uint8)
        listed[self.points] = 1
        self.table = CodePointTable(CodePointTable.paged(listed=listed))

    def forward(self, characters: Tensor) -> Tensor:
        [listed] = self.table(characters, "listed")
        return torch.where(listed.bool(), characters.clamp(min=0), REPLACEMENT)
