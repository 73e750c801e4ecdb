"""Where lines and sentences end, as tensor code."""

from enum import IntEnum
from functools import cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw.control import Tensors, branch, dynamic_size
from seqfw.layers import POWERS, REPLACEMENT, CodePointTable, Kind, Lookup, word_keys


class Role(IntEnum):
    """What a character says about the ends of lines and sentences. Spaces come first, and letters last."""

    SPACE = 0
    TAB = 1
    LINE_END = 2
    PARAGRAPH_END = 3
    OTHER = 4
    COLON = 5
    QUOTE = 6
    """Opens a quotation in English and Chinese, and closes one in German."""
    CLOSER = 7
    PERIOD = 8
    STOP = 9
    WIDE_STOP = 10
    """Ends a sentence with no space after it."""
    DIGIT = 11
    CAPITAL = 12
    SMALL = 13
    CASELESS = 14
    UNSPACED = 15
    """A letter of a script that puts no spaces between words."""


_MARKS = {
    Role.SPACE: "\0\u200b\ufeff",
    Role.TAB: "\t",
    Role.LINE_END: "\n\r\v\x85\u2028",
    Role.PARAGRAPH_END: "\f\u2029",
    Role.COLON: ":：",
    Role.QUOTE: "“‘«",
    Role.CLOSER: "\"')]”’»」』）》",
    Role.PERIOD: ".…",
    Role.STOP: "!?।؟۔։።",
    Role.WIDE_STOP: "。！？｡",
    Role.UNSPACED: chr(REPLACEMENT) + chr(CodePointTable.SIZE - 1),  # both stand for rare ideographs
}

FULL_LINE = 50
"""A line of prose with this many characters has probably reached the margin."""

_ABBREVIATIONS = (
    "mr mrs ms dr prof sr jr st mt rev gen gov sen capt col lt sgt inc ltd co corp dept ave blvd vs etc approx cf al "
    "hr fr nr bzw usw ca vgl ggf evtl inkl str mio mrd mme mlle sra dra"
)
_BEFORE_NUMBERS = "No Fig fig Vol vol pp Art Sec Eq Tel Jan Feb Mar Apr Jun Jul Aug Sep Sept Oct Nov Dec"
_AFTER_ORDINALS = "Januar Februar März April Mai Juni Juli August September Oktober November Dezember Jahrhundert"
_OPENERS = "The This That These There Then It He She We They You But What How Why When Der Die Das Er Sie Es"
"""After an abbreviation or a full line, these open a sentence all the same."""


class Roles(nn.Module):
    """Code points → the `Role` of each. Of CRLF, the first is a space."""

    def __init__(self) -> None:
        super().__init__()
        self.table = CodePointTable(_tables())

    def forward(self, characters: Tensor) -> Tensor:
        [roles] = self.table(characters, "role")
        is_half = (characters == ord("\r")) & (following(characters) == ord("\n"))
        return torch.where(is_half, Role.SPACE.value, roles.long())


def line_ends(roles: Tensor) -> Tensor:
    """How many lines each character ends. A paragraph's end is as an empty line."""
    return (roles == Role.LINE_END.value).long() + 2 * (roles == Role.PARAGRAPH_END.value).long()


def is_among(roles: Tensor, first: Role, last: Role) -> Tensor:
    return (roles >= first.value) & (roles <= last.value)


def preceding(values: Tensor) -> Tensor:
    """[batch, steps] The value before each, or 0."""
    return functional.pad(values, (1, 0))[:, :-1]


def following(values: Tensor) -> Tensor:
    """[batch, steps] The value after each, or 0."""
    return functional.pad(values, (0, 1))[:, 1:]


def group_totals(values: Tensor, groups: Tensor) -> Tensor:
    """[batch, steps] At each step, the sum of `values` in its group. Groups are numbered from 0 to steps."""
    return torch.zeros_like(functional.pad(groups, (1, 0))).scatter_add(1, groups, values.long()).gather(1, groups)


@cache
def _tables() -> dict[str, Tensor]:
    characters = np.arange(CodePointTable.SIZE, dtype=np.uint32).view("<U1")
    roles = np.full(CodePointTable.SIZE, Role.OTHER, np.uint8)
    roles[np.char.isspace(characters)] = Role.SPACE
    roles[np.char.isdecimal(characters)] = Role.DIGIT
    letters = np.char.isalpha(characters)
    roles[letters] = np.where(Kind.unspaced(), Role.UNSPACED, Role.CASELESS)[letters]
    roles[letters & np.char.islower(characters)] = Role.SMALL
    roles[letters & np.char.isupper(characters)] = Role.CAPITAL
    for role, marks in _MARKS.items():
        roles[list(map(ord, marks))] = role
    return CodePointTable.paged(role=roles)


class Sentences(NamedTuple):
    """The sentences of a batch, in order. Each text has one at least, which may be empty. All are [sentences]."""

    rows: Tensor
    starts: Tensor
    ends: Tensor
    line_ends: Tensor
    """How many lie before each."""


class SentenceSplitter(nn.Module):
    """Code points → `Sentences`. One ends at a stop, an empty line, or a line end that wraps no sentence."""

    powers: Tensor
    listed: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.roles = Roles()
        abbreviations = f"{_ABBREVIATIONS} {_ABBREVIATIONS.title()}"
        lists = [words.split() for words in (abbreviations, _BEFORE_NUMBERS, _AFTER_ORDINALS, _OPENERS)]
        words = sorted({word for some in lists for word in some})
        self.lookup = Lookup(word_keys(words))
        listed = [[word in some for some in lists] for word in ["", *words]]
        self.register_buffer("listed", torch.tensor(listed).float(), persistent=False)
        self.register_buffer("powers", torch.tensor(POWERS[:16]), persistent=False)

    def forward(self, characters: Tensor) -> Sentences:
        # Most texts are one sentence, with no stop but the last. They are only trimmed.
        roles = self.roles(characters)
        visible = roles >= Role.OTHER.value
        after = torch.arange(1, characters.shape[1] + 1, device=characters.device)
        starts, ends = visible.float().argmax(1), (visible * after).amax(1)
        may_end = is_among(roles, Role.LINE_END, Role.PARAGRAPH_END) | is_among(roles, Role.PERIOD, Role.WIDE_STOP)
        whole = Sentences(torch.arange(characters.shape[0], device=characters.device), starts, ends, ends * 0)
        _, _, *found = branch((may_end & (after < ends[:, None])).any(), self._split, (characters, roles, *whole))
        return Sentences(*found)

    def _split(self, state: Tensors) -> Tensors:
        """The characters and their roles → those again, and their `Sentences`."""
        characters, roles = state[:2]
        visible = (roles >= Role.OTHER.value).long()
        number = visible.cumsum(1) * visible

        def without_spaces(values: Tensor) -> Tensor:
            return torch.zeros_like(functional.pad(values, (1, 0))).scatter(1, number, values)[:, 1:]

        places = torch.ones_like(characters).cumsum(1) - 1
        ends, lines = without_spaces(places + 1), without_spaces(line_ends(roles).cumsum(1))
        real, spaced = ends > 0, ends - preceding(ends) > 1
        crossed = (lines - preceding(lines)).clamp(min=0) * (places > 0)
        opens = self._opens(without_spaces(characters), without_spaces(roles), spaced, crossed)
        opening = ((opens & real) | (places == 0)).long()
        closing = real.long() * (following(real.long() - opening) <= 0)

        sentence = opening.flatten().cumsum(0)
        empty = sentence.new_zeros(dynamic_size(sentence[-1:]) + 1)

        def at(chosen: Tensor, values: Tensor) -> Tensor:
            return empty.scatter(0, sentence * (chosen.flatten() > 0), values.flatten())[1:]

        rows = torch.ones_like(characters).cumsum(0) - 1
        starts = (ends - 1).clamp(min=0)
        return characters, roles, at(opening, rows), at(opening, starts), at(closing, ends), at(opening, crossed)

    def _opens(self, characters: Tensor, roles: Tensor, spaced: Tensor, crossed: Tensor) -> Tensor:
        """Whether each character opens a sentence. Spaces are left out: `spaced` and `crossed` tell of those before."""
        is_small, is_digit = roles == Role.SMALL.value, roles == Role.DIGIT.value
        is_unspaced = roles == Role.UNSPACED.value

        in_word = is_among(roles, Role.DIGIT, Role.CASELESS)
        words = (spaced | ~in_word | (preceding(in_word.long()) == 0)).long().cumsum(1)
        places = torch.ones_like(words).cumsum(1)
        firsts = (words != preceding(words)).long()
        starts = group_totals(places * firsts, words) - 1
        ends = starts + group_totals(torch.ones_like(words), words)
        depth = (places - 1 - starts).clamp(max=len(self.powers) - 1)
        terms = characters * self.powers.gather(0, depth.flatten()).reshape_as(depth)
        running = functional.pad(terms.cumsum(1), (1, 0))  # `group_totals` of keys would be inexact on CUDA
        keys = running.gather(1, ends) - running.gather(1, starts)
        listed = functional.embedding(self.lookup(keys), self.listed) > 0
        abbreviation, before_number, after_ordinal, opener = listed.unbind(2)
        size = group_totals(in_word, words)

        def before_period(flags: Tensor) -> Tensor:
            return (preceding(preceding(flags.long()) * ~spaced * (roles == Role.PERIOD.value))) > 0

        is_initial = (size == 1) & is_among(roles, Role.CAPITAL, Role.SMALL) & (preceding(roles) != Role.CLOSER.value)
        is_ordinal = is_digit & (size <= 2)
        opens_line = group_totals((crossed > 0) | (places == 1), words) > 0
        goes_on = (
            before_period(is_ordinal & opens_line)
            | (before_period(abbreviation | is_initial) & ~opener)
            | (before_period(before_number) & is_digit)
            | (before_period(is_ordinal) & (after_ordinal | is_small))
            | (before_period(roles == Role.PERIOD.value) & is_small)
        )

        # Closing quotes and brackets stay with the stop before them.
        ends_word = (following(spaced.long()) > 0) | (following(roles) == Role.SPACE.value)
        closes = ((roles == Role.CLOSER.value) & ~spaced) | (is_among(roles, Role.QUOTE, Role.CLOSER) & ends_word)
        marks = roles
        for _ in range(2):
            marks = torch.where(closes, preceding(marks), marks)
        last, after_closer = preceding(marks), preceding(closes.long()) > 0
        is_stop = is_among(roles, Role.PERIOD, Role.WIDE_STOP)
        # In normal form, the ！ and ？ of Chinese are narrow.
        beside_unspaced = is_unspaced | (preceding(preceding(is_unspaced.long())) > 0)
        needs_no_space = (last == Role.WIDE_STOP.value) | ((last == Role.STOP.value) & beside_unspaced)
        after_stop = is_among(last, Role.PERIOD, Role.WIDE_STOP) & (spaced | needs_no_space)
        after_stop = after_stop & ~(goes_on | is_stop | closes | (after_closer & is_small))

        width = group_totals(1 + spaced.long() + is_unspaced.long(), (crossed > 0).long().cumsum(1))
        has_stops = is_stop.long().sum(1, keepdim=True) > 0
        wrapped = (is_small & has_stops) | ((preceding(width) >= FULL_LINE) & (roles >= Role.DIGIT.value) & ~opener)
        return after_stop | (crossed > 1) | ((crossed == 1) & ~wrapped)
