"""Tokenizer → representation → encoder: the part of a model that heads over text share."""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

from seqfw.data.ragged import code_points
from seqfw.errors import SeqfwError
from seqfw.interfaces.corpus import Corpus
from seqfw.interfaces.encoder import Encoder, at_last
from seqfw.interfaces.head import Slots
from seqfw.interfaces.representation import Representation, Sparse
from seqfw.interfaces.tokenized import Tokenized
from seqfw.interfaces.tokenizer import Tokenizer, Tokens
from seqfw.layers.linear import SparseLinear
from seqfw.options import Part, creating

DENSE_SIZE = 128


def densifier(size: int) -> SparseLinear:
    """Projects sparse vectors, where the next part takes dense ones."""
    return SparseLinear(size, DENSE_SIZE, scale=0.1)


def required(slots: Slots, kind: str) -> Part:
    """The spec's top-level part of that kind, or an error that says who needs it."""
    if part := slots[kind]:
        return part
    raise SeqfwError(f"{kind}.type is none, but {creating.get()} needs a {kind}.")


class TextStack(nn.Module):
    """Builds the spec's `tokenizer`, `representation` and `encoder` on the training `texts`.

    With `per_text`, the head can take one vector for a whole text. With `sparse`, it can take a `Sparse`.
    """

    def __init__(self, slots: Slots, texts: Iterable[str], *, per_text: bool = False, sparse: bool = False):
        super().__init__()
        chosen, encoder = required(slots, "representation"), slots.get("encoder")
        own = chosen.cls.own_tokenizer(chosen)
        self.tokenizer: Tokenizer = own or required(slots, "tokenizer").create(Tokenizer, texts, False)
        self.corpus = Corpus(texts, self.tokenizer)
        self.representation = chosen.create(Representation, self.corpus)
        self.per_token = self.representation.per_token
        if not self.per_token and (encoder or not per_text):
            raise SeqfwError(
                f"{chosen} gives one vector for a whole text, but {encoder or creating.get()} needs one for "
                "each token. Choose a representation such as 'embedding'"
                + (", or set encoder.type=none." if per_text else ".")
            )
        self.size = self.representation.size
        self.sparse = self.representation.sparse
        self.projection = None
        if self.sparse and (encoder or not sparse):
            self.projection = densifier(self.size)
            self.size, self.sparse = DENSE_SIZE, False
        self.encoder = encoder.create(Encoder, self.size) if encoder else None
        if self.encoder:
            self.size = self.encoder.size

    def forward(self, tokens: Tokens) -> Tensor | Sparse:
        """[batch, tokens, size], or [batch, size] unless `per_token`."""
        vectors: Tensor | Sparse = self.representation(tokens)
        if self.projection:
            vectors = self.projection(vectors)
        if self.encoder:
            vectors = self.encoder(vectors, tokens.lengths)
        return vectors

    def last(self, states: Tensor, lengths: Tensor) -> Tensor:
        """[batch, size] The state after the whole text."""
        return self.encoder.last(states, lengths) if self.encoder else at_last(states, lengths)

    def tokenize(self, texts: Iterable[str]) -> Tokens:
        """One batch, on the model's device."""
        device = next(self.buffers(), torch.zeros(0)).device
        tokens: Tokens = self.tokenizer(torch.from_numpy(code_points(list(texts))).to(device, torch.int64))
        return tokens

    def tokenize_all(self, texts: Iterable[str]) -> Tokenized:
        """A whole data set, from which batches are then cut."""
        return Tokenized.of(texts, self.tokenizer)
