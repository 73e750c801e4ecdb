"""A tokenizer finds tokens in code points."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from seqfw.control import dynamic_size
from seqfw.interfaces.component import Component
from seqfw.options import Options


class Tokens(NamedTuple):
    """A batch of tokenized texts. All are int64 and padded with 0, and no axis but the batch is empty."""

    characters: Tensor
    """[batch, characters] The code points as given."""
    folded: Tensor
    """[batch, characters] As the tokenizer compares them: in lower case, if it was asked for that."""
    keys: Tensor
    """[batch, tokens] A hash of each token. Equal tokens have equal keys."""
    starts: Tensor
    """[batch, tokens] Offsets into the characters."""
    ends: Tensor
    """[batch, tokens] End excluded."""
    lengths: Tensor
    """[batch] The number of tokens, which may be 0."""

    @property
    def mask(self) -> Tensor:
        """[batch, tokens] True at real tokens."""
        return self.ends > 0

    def head(self, count: int) -> "Tokens":
        """The first `count` tokens of each text."""
        lengths = self.lengths.clamp(max=count)
        kept = torch.arange(dynamic_size(lengths), device=lengths.device)
        keys, starts, ends = (part.index_select(1, kept) for part in (self.keys, self.starts, self.ends))
        return self._replace(keys=keys, starts=starts, ends=ends, lengths=lengths)


def length_mask(lengths: Tensor, size: int) -> Tensor:
    """[batch, size] True before each row's length."""
    return torch.arange(size, device=lengths.device) < lengths[:, None]


class Tokenizer(Component, ABC):
    """Code points → tokens with offsets.

    `texts` is the training text, for use inside `fitted`. With `line_ends`, "\\n" must be a token.
    """

    def __init__(self, options: Options, texts: Iterable[str], line_ends: bool) -> None:
        super().__init__(options)

    @abstractmethod
    def forward(self, characters: Tensor) -> Tokens:
        """`characters` is int64 [batch, characters], padded with 0."""
