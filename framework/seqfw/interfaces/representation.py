"""A representation turns tokens into vectors."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from torch import Tensor

from seqfw.interfaces.component import Component
from seqfw.interfaces.corpus import Corpus
from seqfw.interfaces.tokenizer import Tokenizer, Tokens
from seqfw.options import Options, Part


class Sparse(NamedTuple):
    """Vectors that are mostly zero, as their entries: both are [..., entries], and repeats add up."""

    indices: Tensor
    values: Tensor


class TrainedOutput(NamedTuple):
    """The output layer that a checkpoint came with."""

    """What a representation's `trained_output(task)` returns, if it has that: a checkpoint's last layer."""

    labels: list[str]
    weight: Tensor
    """[labels, size]"""
    bias: Tensor
    sigmoid: bool = False
    """Whether the checkpoint passes its one output through a sigmoid."""


class Representation(Component, ABC):
    """Tokens → a vector for each token, or one for each text.

    `corpus` is the tokenized training text, for use inside `fitted`.
    """

    size: int
    """The vectors' width. Set it in `__init__`."""
    per_token: bool = True
    sparse: bool = False

    def __init__(self, options: Options, corpus: Corpus) -> None:
        super().__init__(options)

    @abstractmethod
    def forward(self, tokens: Tokens) -> Tensor | Sparse:
        """[batch, tokens, size], or [batch, size] unless `per_token`; a `Sparse` if `sparse`."""

    def is_truncated(self, tokens: Tokens) -> Tensor | None:
        """[batch] Whether `forward` leaves the end of a text unread. None where it never does."""
        return None

    @classmethod
    def own_tokenizer(cls, part: Part) -> Tokenizer | None:
        """The tokenizer that must be used, where this representation comes with a vocabulary."""
        return None

    def feature_names(self, tokens: Tokens) -> dict[int, str]:
        """For `seqfw trace`: what the sparse features of one text stand for, by index."""
        return {}
