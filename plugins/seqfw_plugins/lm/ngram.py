"""The next token from the last few, by their counts, with interpolated modified Kneser-Ney smoothing.

p(w | h) = share(h, w) + backoff(h) × p(w | h without its oldest token)
"""

from typing import Any

import torch
from pydantic import Field
from torch import Tensor

from seqfw import SeqfwError, plugin
from seqfw.control import Tensors, dynamic_size
from seqfw.interfaces import IGNORED, Memory, StepDecoder
from seqfw.layers import Lookup, Vocabulary
from seqfw_plugins.lm.kneser_ney import count_ngrams, history_keys


class Ngram(StepDecoder):
    class Options(plugin.Options):
        order: int = Field(5, ge=2, le=16)
        """The n-grams' length: the next token, and the history before it."""

    unigrams: Tensor
    backoffs: Tensor
    offsets: Tensor
    tokens: Tensor
    shares: Tensor

    def __init__(self, options: Options, vocabulary: Vocabulary, memory_size: int | None) -> None:
        super().__init__(options, vocabulary, memory_size)
        if memory_size:
            raise SeqfwError(f"{self.title} cannot read a source. Choose 'recurrent' or 'transformer'.")
        model = self.fitted(
            "ngrams", lambda: count_ngrams(vocabulary.stream(), vocabulary.size, options.order), grow=self._refuse
        )
        self.histories = Lookup(model["histories"])
        for name in ("unigrams", "backoffs", "offsets", "tokens", "shares"):
            self.register_buffer(name, model[name], persistent=False)

    def _refuse(self, earlier: Any) -> Any:
        raise SeqfwError(f"{self.title} is counted, and cannot go on from a run. Give --train for each file instead.")

    def start(self, like: Tensor, memory: Memory | None) -> tuple[Tensors, Tensors]:
        """The state is the history, the latest token first."""
        return (torch.full((like.shape[0], self.options.order - 1), -1, device=like.device),), ()

    def forward(self, token: Tensor, state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
        history = torch.cat([token[:, None], state[0][:, :-1]], 1)
        rows, weights = self._weights(history)
        first, end = self.offsets[rows].long(), self.offsets[rows + 1].long()
        places = first[:, :, None] + torch.arange(dynamic_size(end - first), device=token.device)
        real = places < end[:, :, None]  # [batch, order - 1, most followers]
        places = (places * real).flatten()
        shares = self.shares.gather(0, places).reshape(real.shape) * real * weights[:, 1:, None]
        followers = self.tokens.gather(0, places).reshape(real.shape).long()
        probabilities = (weights[:, :1] * self.unigrams).scatter_add(1, followers.flatten(1), shares.flatten(1))
        return probabilities.log(), (history,)

    def prime(self, tokens: Tensor, lengths: Tensor, state: Tensors, constants: Tensors) -> Tensors:
        places = lengths[:, None] - 1 - torch.arange(self.options.order - 1, device=tokens.device)
        return (torch.where(places < 0, -1, tokens.gather(1, places.clamp(min=0))),)

    def loss(
        self, tokens: Tensor, targets: Tensor, state: Tensors, constants: Tensors, smoothing: float = 0.0
    ) -> tuple[Tensor, Tensors]:
        """Finds each target among its histories' followers by bisection, and scores no other token."""
        histories = torch.cat([state[0].flip(1), tokens], 1).unfold(1, self.options.order - 1, 1)[:, 1:].flip(2)
        real = targets != IGNORED
        rows, weights = self._weights(histories[real])
        wanted, last = targets[real][:, None], len(self.tokens) - 1
        low, high = self.offsets[rows].long(), self.offsets[rows + 1].long()
        end = high
        for _ in range(len(self.unigrams).bit_length()):
            middle = (low + high) // 2
            beyond = (self.tokens[middle.clamp(max=last)] < wanted) & (low < high)
            low, high = torch.where(beyond, middle + 1, low), torch.where(beyond, high, middle)
        found = (low < end) & (self.tokens[low.clamp(max=last)] == wanted)
        shares = torch.cat([self.unigrams[wanted], self.shares[low.clamp(max=last)] * found], 1)
        return -(shares * weights).sum(1).log().sum(), (histories[:, -1],)

    def _weights(self, history: Tensor) -> tuple[Tensor, Tensor]:
        """The rows of its last 1, 2, … tokens, and the weight [batch, order] of each length from 0."""
        rows: Tensor = self.histories(history_keys(history))
        logs = self.backoffs[rows].log()
        totals = logs.sum(1, keepdim=True)
        return rows, torch.cat([totals, totals - logs.cumsum(1)], 1).exp()

    def facts(self) -> dict[str, Any]:
        return {"n-grams": len(self.tokens) + len(self.unigrams)}
