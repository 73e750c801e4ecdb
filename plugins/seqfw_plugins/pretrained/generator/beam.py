"""transformers' beam search, which a checkpoint's generation config was tuned for.

A hypothesis that ends leaves the beam for a pool, and another takes its place. The pool is ranked by log probability /
length^penalty, and the search stops when it is full, or when nothing in the beam promises to enter it.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from seqfw.control import Tensors, loop
from seqfw.interfaces import MASKED, Decoding, Search
from seqfw_plugins.parts.searches.beam import Beam


class _Hypotheses(NamedTuple):
    """An input's `beam_size` rows are adjacent."""

    tokens: Tensor
    """[rows, 1 + steps] The decoder's first input, and what it has chosen."""
    last: Tensor
    """[rows] The token that the decoder reads next."""
    scores: Tensor
    """[inputs, beam_size] Log probabilities, the best first."""
    length: Tensor
    """[1]"""
    pool: Tensor
    """[inputs, beam_size] The ranks of the best that have ended, and `MASKED` where there is room."""
    best: Tensor
    """[inputs, 1 + steps] The tokens of the pool's first."""
    best_score: Tensor
    """[inputs, 1]"""
    active: Tensor
    """[inputs, 1] False once its search has stopped."""


_CARRIED = len(_Hypotheses._fields)


class PooledBeam(Search):
    """Its decoder gives log probabilities, and they are not normalised again. With `decoding.shared`, an input's
    hypotheses share one row of the constants.

    Any of the `ends` ends a hypothesis. If it is `exhaustive`, one is judged by the rank that it could have at the
    greatest length, and not at its own.
    """

    ends: Tensor

    def __init__(self, options: Beam.Options, ends: list[int], exhaustive: bool) -> None:
        super().__init__(options)
        self.exhaustive = exhaustive and options.length_penalty > 0
        self.register_buffer("ends", torch.tensor(ends), persistent=False)

    def forward(self, decoding: Decoding, **settings: Tensor) -> tuple[Tensor, Tensor]:
        size, penalty, limits = self.options.beam_size, self.options.length_penalty, decoding.limits[:, None]
        inputs = torch.arange(limits.shape[0], device=limits.device)[:, None]
        rows = inputs.expand(-1, size).flatten()

        def step(carried: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
            old = _Hypotheses(*carried[:_CARRIED])
            log_probabilities, state = decoding.step(old.last, carried[_CARRIED:], constants)
            vocabulary, length = log_probabilities.shape[1], old.length + 1

            # So many are offered that a whole beam of them goes on.
            offers = size * min(len(self.ends) + 1, vocabulary)
            totals = (old.scores.reshape(-1, 1) + log_probabilities).reshape(limits.shape[0], size * vocabulary)
            scores, places = totals.topk(offers)  # [inputs, offers]
            beams = places.div(vocabulary, rounding_mode="trunc")
            parents, offered = beams + inputs * size, places - beams * vocabulary
            is_end = (offered[:, :, None] == self.ends).long().sum(2) > 0

            # Of those that end, only the ones that would have been in the beam enter the pool.
            in_beam = (torch.arange(offers, device=limits.device) < size) & (scores > MASKED / 2)
            enters = (is_end | (length == limits)) & in_beam & old.active
            ranks = torch.where(enters, scores / length.float() ** penalty, MASKED)
            first = ranks.argmax(1, keepdim=True)
            is_better = ranks.gather(1, first) > old.pool[:, :1]
            ending = torch.where(is_end, self.ends[0], offered).gather(1, first) * is_better
            found = old.tokens.index_select(0, parents.gather(1, first).flatten())
            best = torch.cat([torch.where(is_better, found, old.best), ending], 1)
            best_score = torch.where(is_better, scores.gather(1, first), old.best_score)
            pool = torch.cat([old.pool, ranks], 1).topk(size).values

            scores, kept = (scores + is_end * MASKED).topk(size)
            parents, last = (part.gather(1, kept).reshape_as(old.last) for part in (parents, offered))
            tokens = torch.cat([old.tokens.index_select(0, parents), last[:, None]], 1)
            if self.options.early_stop:
                promises = pool[:, -1:] == MASKED
            else:
                promises = scores[:, :1] / (limits if self.exhaustive else length).float() ** penalty > pool[:, -1:]
            active = old.active & promises & (length < limits)
            state = tuple(part.index_select(0, parents) for part in state)
            return active.any(), (tokens, last, scores, length, pool, best, best_score, active, *state)

        token, zeros = decoding.token.index_select(0, rows), torch.zeros_like(limits).float()
        # An input's hypotheses begin alike, so all but the first begin as impossible.
        scores = zeros + (torch.arange(size, device=limits.device) > 0) * MASKED
        pool, best = torch.full_like(scores, MASKED), decoding.token[:, None]
        first = _Hypotheses(token[:, None], token, scores, limits.new_zeros(1), pool, best, zeros, limits > 0)
        state = tuple(part.index_select(0, rows) for part in decoding.state)
        constants = tuple(part if decoding.shared else part.index_select(0, rows) for part in decoding.constants)
        final = _Hypotheses(*loop(step, (*first, *state), constants)[:_CARRIED])
        return final.best[:, 1:], final.best_score.flatten()
