"""Learns a softmax for each token, and finds the likeliest sequence that is well formed.

Where each token's best tag makes such a sequence, Viterbi would find that one. So its scans seldom need to run.
"""

from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional

from seqfw import plugin
from seqfw.control import Tensors, branch
from seqfw.interfaces import Grammar
from seqfw.layers import length_mask
from seqfw_plugins.tag.decoders.crf import forbidding, relative, tag_marginals, viterbi
from seqfw_plugins.tag.decoders.softmax import Softmax


class Constrained(Softmax):
    class Options(plugin.Options):
        confidence: Literal["marginal", "local"] = "local"
        """`local` is a token's own softmax. `marginal`, a tag's probability over the well-formed paths, is slower."""

    forbidden: Tensor
    ill_formed: Tensor

    def __init__(self, options: Options, input_size: int, grammar: Grammar) -> None:
        super().__init__(options, input_size, grammar)
        self.register_buffer("forbidden", forbidding(grammar), persistent=False)
        # From each tag to each tag. One more tag stands for all that is before a text or after it.
        allowed = functional.pad(grammar.follows, (0, 1, 0, 1), value=True)
        allowed[-1, :-1], allowed[:-1, -1] = grammar.first, grammar.last
        self.register_buffer("ill_formed", (~allowed).long().flatten(), persistent=False)

    def forward(self, vectors: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        emissions = self.emissions(vectors)
        tags = emissions.argmax(2)
        tags = branch(self._any_ill_formed(tags, lengths), self._search, (tags, emissions, lengths))[0]
        if self.options.confidence == "local":
            return tags, emissions.softmax(2)
        return tags, tag_marginals(relative(emissions), lengths, self.forbidden)

    def _any_ill_formed(self, tags: Tensor, lengths: Tensor) -> Tensor:
        edge = self.forbidden.shape[1]
        tags = torch.where(length_mask(lengths, tags.shape[1]), tags, edge)
        pairs = functional.pad(tags, (1, 0), value=edge) * (edge + 1) + functional.pad(tags, (0, 1), value=edge)
        return self.ill_formed.gather(0, pairs.flatten()).max() > 0

    def _search(self, state: Tensors) -> Tensors:
        """A row that was well formed keeps its tags, even in a tie: its relative emissions add up to exactly 0."""
        _, emissions, lengths = state
        return viterbi(relative(emissions), lengths, self.forbidden), emissions, lengths
