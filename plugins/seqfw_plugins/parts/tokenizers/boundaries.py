"""What the tokenizers share: classify each character, and compare neighbours."""

from collections.abc import Iterable
from functools import cache

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from seqfw import plugin
from seqfw.control import dynamic_size
from seqfw.data import code_points
from seqfw.interfaces import Tokenizer, Tokens
from seqfw.layers import POWERS, CodePointTable, Kind
from seqfw_plugins.parts.joined import MARK, Joined, Row, chosen, join

_PAGE = 64


class BoundaryTokenizer(Tokenizer):
    class Options(plugin.Options):
        lowercase: bool = False
        """Compare tokens in lower case. Offsets and spelling features still see the text as given."""
        zero_digits: bool = False
        """Compare tokens as if every digit were 0."""

    kinds: Tensor
    changes: Tensor
    opens: Tensor
    powers: Tensor

    def __init__(self, options: Options, texts: Iterable[str], line_ends: bool) -> None:
        super().__init__(options, texts, line_ends)
        # Stored with the run, so that a later version of Unicode does not move its tokens.
        self.table = CodePointTable(self.fitted("table", lambda: self.tables(line_ends)))
        # Without pages, a look-up is one step. A last page serves `MARK`: a token that nothing joins, and folds to 0.
        kinds, changes = self.table(torch.arange(CodePointTable.SIZE), "kind", "change")
        self.register_buffer("kinds", functional.pad(kinds.long(), (0, _PAGE), value=Kind.LINE_END), persistent=False)
        self.register_buffer("changes", functional.pad(changes.long(), (0, _PAGE), value=-MARK), persistent=False)
        pairs = [(before, after) for before in Kind for after in Kind]
        opens = [after != Kind.SPACE and not _continues(before, after) for before, after in pairs]
        self.register_buffer("opens", torch.tensor(opens).long(), persistent=False)
        self.register_buffer("powers", torch.tensor(POWERS), persistent=False)

    def classify(self, unicode: NDArray[np.uint8]) -> NDArray[np.uint8]:
        """This tokenizer's `Kind` of each code point, given Unicode's."""
        return unicode

    def forward(self, characters: Tensor) -> Tokens:
        kind, folded = self.read(characters)
        return self.tokens(characters, folded, *self.boundaries(kind))

    def read(self, characters: Tensor) -> tuple[Tensor, Tensor]:
        """Each character's `Kind`, and its folded form."""
        points = characters.clamp(max=CodePointTable.SIZE - 1)
        return _at(self.kinds, points, characters), characters + _at(self.changes, points, characters)

    @property
    def joins(self) -> bool:
        """Whether `joined` finds the tokens that `forward` does. A subclass with rules of its own does not."""
        return type(self).forward is BoundaryTokenizer.forward

    def joined(self, characters: Tensor) -> Joined:
        """The tokens of [batch, characters] in one row."""
        row = join(characters)
        kind, folded = self.read(row)
        opens, in_token = self._opens(kind), kind.sign()
        is_first, marks = opens.bool(), row == MARK
        place = in_token.cumsum(0)
        depth = place - chosen(place, is_first).gather(0, opens.cumsum(0) - 1)
        # Spaces add nothing, so a token's key is whole where the next one opens.
        sums = chosen(self._running_hash(folded * in_token, depth), functional.pad(is_first, (-1, 1), value=True))
        words = Row(sums - functional.pad(sums, (1, -1)), chosen(marks, is_first))
        return Joined(Row(folded, marks), words, characters.shape[0])

    def boundaries(self, kind: Tensor) -> tuple[Tensor, Tensor]:
        """[batch, characters] → whether a token opens at each character, and closes after it (1 or 0)."""
        opens, in_token = self._opens(kind), kind.sign()
        return opens, in_token - functional.pad(in_token - opens, (-1, 1))

    def _opens(self, kind: Tensor) -> Tensor:
        return _at(self.opens, functional.pad(kind, (1, -1)) * len(Kind) + kind, kind)

    def tokens(self, characters: Tensor, folded: Tensor, opens: Tensor, closes: Tensor) -> Tokens:
        number = opens.cumsum(1)  # from 1, of the last token that opened
        lengths = number[:, -1]
        after = torch.ones_like(characters).cumsum(1)
        position = after - 1
        # Column 0 takes what belongs to no token, and is dropped.
        empty = number.new_zeros(number.shape[0], dynamic_size(lengths) + 1)
        starts = empty.scatter(1, number * opens, position)
        ends = empty.scatter(1, number * closes, after)
        sums = functional.pad(self._running_hash(folded, position - starts.gather(1, number)), (1, 0))
        starts, ends = starts[:, 1:], ends[:, 1:]
        return Tokens(characters, folded, sums.gather(1, ends) - sums.gather(1, starts), starts, ends, lengths)

    def _running_hash(self, folded: Tensor, depth: Tensor) -> Tensor:
        """A token's key is what this grows by across it. `depth` is each character's place in its token."""
        return (folded * _at(self.powers, depth.clamp(0, len(POWERS) - 1), folded)).cumsum(-1)  # see POWERS

    def tables(self, line_ends: bool) -> dict[str, Tensor]:
        """What `table` holds."""
        return CodePointTable.paged(**self.columns(line_ends))

    def columns(self, line_ends: bool) -> dict[str, NDArray[np.integer]]:
        kind = self.classify(Kind.table().copy())
        if line_ends:
            kind[ord("\n")] = Kind.LINE_END
        kind[0] = Kind.SPACE
        points = np.arange(CodePointTable.SIZE, dtype=np.int32)
        folded = points.copy()
        if self.options.lowercase:
            folded[:] = _lower_cases()
        if self.options.zero_digits:
            folded[[point for point in range(CodePointTable.SIZE) if chr(point).isdecimal()]] = ord("0")
        folded[1:][kind[1:] == Kind.SPACE] = ord(" ")
        return {"kind": kind, "change": folded - points}


def _at(table: Tensor, places: Tensor, like: Tensor) -> Tensor:
    """`like` has the shape of `places`. Steps that name the same tensor share the node that measures it."""
    return table.take(places.flatten()).reshape_as(like)


def lower_case(text: str) -> str:
    """Each letter by itself. Two small letters that share a capital, as Turkish ı and i do, become one."""
    return text.replace("İ", "i").lower().replace("ı", "i").replace("ς", "σ")


@cache
def _lower_cases() -> NDArray[np.int32]:
    return code_points([lower_case("".join(map(chr, range(CodePointTable.SIZE))))]).ravel()


def _continues(before: Kind, after: Kind) -> bool:
    if after == Kind.LETTER:
        return before in (Kind.LETTER, Kind.MARK)
    return after in (Kind.MARK, Kind.TAIL) and before not in (Kind.SPACE, Kind.LINE_END)
