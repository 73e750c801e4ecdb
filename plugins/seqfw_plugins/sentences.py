"""Where lines and sentences end, as tensor code."""

from enum import IntEnum
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw.layers import REPLACEMENT, TABLE_SIZE, CodePointTable, paged, unspaced


class Role(IntEnum):
    """What a character says about the ends of lines and sentences. Spaces come first, and letters last."""

    SPACE = 0
    TAB = 1
    LINE_END = 2
    PARAGRAPH_END = 3
    OTHER = 4
    COLON = 5
    CLOSER = 6
    PERIOD = 7
    STOP = 8
    WIDE_STOP = 9
    """Ends a sentence with no space after it."""
    DIGIT = 10
    CAPITAL = 11
    SMALL = 12
    CASELESS = 13
    UNSPACED = 14
    """A letter of a script that puts no spaces between words."""


_MARKS = {
    Role.SPACE: "\0\u200b\ufeff",
    Role.TAB: "\t",
    Role.LINE_END: "\n\r\v\x85\u2028",
    Role.PARAGRAPH_END: "\f\u2029",
    Role.COLON: ":：",
    Role.CLOSER: "\"')]”’»」』）》",
    Role.PERIOD: ".…",
    Role.STOP: "!?।؟۔։።",
    Role.WIDE_STOP: "。！？｡",
    Role.UNSPACED: chr(REPLACEMENT) + chr(TABLE_SIZE - 1),  # both stand for rare ideographs
}


class Roles(nn.Module):
    """Code points → the `Role` of each. Of CRLF, the first is a space."""

    def __init__(self) -> None:
        super().__init__()
        self.table = CodePointTable(_tables())

    def forward(self, characters: Tensor) -> Tensor:
        [roles] = self.table(characters, "role")
        is_half = (characters == ord("\r")) & (following(characters) == ord("\n"))
        return roles.long() * ~is_half


def line_ends(roles: Tensor) -> Tensor:
    """How many lines each character ends. A paragraph's end is as an empty line."""
    return (roles == Role.LINE_END.value).long() + 2 * (roles == Role.PARAGRAPH_END.value).long()


def is_among(roles: Tensor, first: Role, last: Role) -> Tensor:
    return (roles >= first.value) & (roles <= last.value)


def preceding(values: Tensor) -> Tensor:
    """[batch, steps] The value before each, or 0."""
    return functional.pad(values, (1, -1))


def following(values: Tensor) -> Tensor:
    """[batch, steps] The value after each, or 0."""
    return functional.pad(values, (-1, 1))


def group_totals(values: Tensor, groups: Tensor) -> Tensor:
    """[batch, steps] At each step, the sum of `values` in its group. Groups are numbered from 0 to steps."""
    return torch.zeros_like(functional.pad(groups, (0, 1))).scatter_add(1, groups, values.long()).gather(1, groups)


@cache
def _tables() -> dict[str, Tensor]:
    characters = np.arange(TABLE_SIZE, dtype=np.uint32).view("<U1")
    roles = np.full(TABLE_SIZE, Role.OTHER, np.uint8)
    roles[np.char.isspace(characters)] = Role.SPACE
    roles[np.char.isdecimal(characters)] = Role.DIGIT
    letters = np.char.isalpha(characters)
    roles[letters] = np.where(unspaced(), Role.UNSPACED, Role.CASELESS)[letters]
    roles[letters & np.char.islower(characters)] = Role.SMALL
    roles[letters & np.char.isupper(characters)] = Role.CAPITAL
    for role, marks in _MARKS.items():
        roles[list(map(ord, marks))] = role
    return paged(role=roles)
