"""Ends an entity where its line ends, unless a sentence was wrapped there. A tokenizer reads both as a space."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence

import torch
from torch import Tensor, nn

from seqfw.control import Tensors, branch
from seqfw.data import Example
from seqfw.interfaces import Tokens
from seqfw.layers import CodePointTable
from seqfw_plugins.parts.sentences import FULL_LINE, Role, Roles, group_totals, is_among, line_ends, preceding

_OFTEN = 0.25


def multiline_labels(examples: Iterable[Example]) -> list[str]:
    """The labels whose spans often take several lines, as addresses do."""
    spans, multiline = Counter[str](), Counter[str]()
    for example in examples:
        for start, end, label in example["spans"]:
            spans[label] += 1
            multiline[label] += len(example["text"][start:end].strip().splitlines()) > 1
    return sorted(label for label, count in spans.items() if multiline[label] > _OFTEN * count)


class EntityLines(nn.Module):
    """Turns `I-` into `B-` after such a line end. `names` are BIO tags, with a `B-` for each `I-`."""

    opening: Tensor
    outside: Tensor
    multiline: Tensor
    ends_line: Tensor
    """By code point, up to the one after the last that does. It is quicker to ask than `roles`."""

    def __init__(self, names: Sequence[str], multiline: Collection[str]) -> None:
        super().__init__()
        self.roles = Roles()
        columns = {
            "opening": [names.index("B-" + name[2:] if name[:2] == "I-" else name) for name in names],
            "outside": [name[:2] not in ("B-", "I-") for name in names],
            "multiline": [name[2:] in multiline for name in names],
        }
        for name, column in columns.items():
            self.register_buffer(name, torch.tensor(column).long(), persistent=False)
        ends_line = line_ends(self.roles(torch.arange(CodePointTable.SIZE)[None]))[0].to(torch.uint8)
        self.register_buffer("ends_line", ends_line[: ends_line.nonzero().max() + 2].clone(), persistent=False)

    def forward(self, tags: Tensor, tokens: Tokens) -> Tensor:
        """`tags` [batch, tokens] are indexes into `names`."""
        return branch(self._has_lines(tokens), self._cut, (tags, tokens.starts, tokens.characters))[0]

    def cut_words(self, begins: Tensor, tokens: Tokens) -> Tensor:
        """`begins` [batch, tokens] is 1 where a word does. So does each line."""

        def cut(state: Tensors) -> Tensors:
            begins, starts, characters = state
            return torch.where(_lines_before(self.roles(characters), starts) > 0, 1, begins), starts, characters

        return branch(self._has_lines(tokens), cut, (begins, tokens.starts, tokens.characters))[0]

    def _has_lines(self, tokens: Tokens) -> Tensor:
        points = tokens.characters.flatten().clamp(max=len(self.ends_line) - 1)
        return self.ends_line.gather(0, points).max().bool()

    def _cut(self, state: Tensors) -> Tensors:
        tags, starts, characters = state
        roles = self.roles(characters)
        opening, outside, multiline = (column.take(tags) for column in (self.opening, self.outside, self.multiline))
        crossed = _lines_before(roles, starts)
        first, before_first = roles.gather(1, starts), preceding(roles).gather(1, starts)

        # A field is a line, or its part between colons and tabs. It is prose if, outside its entities, it has a stop
        # or a word with no capital.
        edges = (is_among(roles, Role.TAB, Role.PARAGRAPH_END) | (roles == Role.COLON.value)).long()
        fields = (_since_last_token(edges, starts) != 0).long().cumsum(1)
        is_word = is_among(first, Role.SMALL, Role.CASELESS) & (before_first < Role.DIGIT.value)
        is_prose = is_word | (first == Role.UNSPACED.value) | is_among(first, Role.PERIOD, Role.WIDE_STOP)
        prose = group_totals(is_prose.long() * outside * (tags > 0), fields)
        width = group_totals(torch.ones_like(roles), edges.cumsum(1)).gather(1, starts)
        prose_before, prose_after, is_full = preceding(prose) > 0, prose > 0, preceding(width) >= FULL_LINE

        # A part is what an entity has on one line. One word is likelier than several to be a broken name's half.
        continues = (opening != tags) & (opening == preceding(opening)) & (crossed == 0)
        spaces = group_totals(continues & (before_first == Role.SPACE.value), (~continues).long().cumsum(1))
        has_lone_word = (spaces == 0) | (preceding(spaces) == 0)

        wrapped = (prose_before & (prose_after | is_full)) | ((prose_before | prose_after) & has_lone_word)
        cut = (crossed > 1) | ((crossed == 1) & ~wrapped & (multiline == 0))
        return torch.where(cut, opening, tags), starts, characters


def _lines_before(roles: Tensor, starts: Tensor) -> Tensor:
    """[batch, tokens] The number of line ends between each token and the one before."""
    return _since_last_token(line_ends(roles), starts)


def _since_last_token(counts: Tensor, starts: Tensor) -> Tensor:
    totals = counts.cumsum(1).gather(1, starts)
    return totals - preceding(totals)
