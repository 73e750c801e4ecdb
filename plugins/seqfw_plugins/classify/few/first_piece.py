"""The state of a text's first piece, which tells a question from an order where a sentence vector does not."""

from typing import Protocol, runtime_checkable

from torch import Tensor

from seqfw.interfaces import Representation, Tokens


@runtime_checkable
class ShowsFirstPiece(Protocol):
    @property
    def first_piece_size(self) -> int: ...

    def with_first_piece(self, tokens: Tokens) -> tuple[Tensor, Tensor]:
        """The texts' vectors [batch, size], and those states [batch, first_piece_size]."""


def first_piece_size(representation: Representation) -> int:
    return representation.first_piece_size if isinstance(representation, ShowsFirstPiece) else representation.size


def with_first_piece(representation: Representation, tokens: Tokens) -> tuple[Tensor, Tensor]:
    """Where the representation shows no such state, the text's vector stands for it."""
    if isinstance(representation, ShowsFirstPiece):
        return representation.with_first_piece(tokens)
    return (representation(tokens),) * 2
