"""Keeps the few best hypotheses at each step.

They are ranked by log probability / length^penalty. One that has ended stays in the beam as it is.
"""

from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor

from seqfw import plugin
from seqfw.control import Tensors, loop
from seqfw.interfaces import MASKED, Decoding, Search

_STILL_ACTIVE = 0.8
"""The inputs that have ended are dropped once no more than this share go on."""


class _Hypotheses(NamedTuple):
    """A row for each hypothesis: an input's `beam_size` rows are adjacent, and the best comes first."""

    tokens: Tensor
    """[rows, 1 + steps] The decoder's first input, and what it has chosen."""
    last: Tensor
    """[rows] The token that the decoder reads next."""
    scores: Tensor
    """[rows, 1] Log probabilities."""
    lengths: Tensor
    """[rows, 1] One that may not begin counts as 1, so that it too has a rank."""
    active: Tensor
    """[rows, 1] False once it has ended."""


_CARRIED = len(_Hypotheses._fields)
"""The loop carries this many tensors before the decoder's own state."""


class Beam(Search):
    class Options(plugin.Options):
        beam_size: int = Field(4, ge=1)
        """How many hypotheses are kept."""
        length_penalty: float = 1.0
        """0 ranks by probability alone, which favours short answers."""
        early_stop: bool = True
        """Stop once the best hypothesis has ended, rather than when all have."""

        def without_effect(self) -> dict[str, str]:
            idle = ("length_penalty", "early_stop") if self.beam_size == 1 else ()
            return dict.fromkeys(idle, "a beam of 1 has no hypotheses to choose among")

    def forward(self, decoding: Decoding, **settings: Tensor) -> tuple[Tensor, Tensor]:
        inputs = torch.arange(decoding.token.shape[0], device=decoding.token.device)
        rows = inputs[:, None].expand(-1, self.options.beam_size).flatten()
        # An input's hypotheses begin alike, so all but the first begin as impossible.
        scores = self._only_first(inputs).expand(inputs.shape[0], -1).reshape(-1, 1)
        token, limits = decoding.token.index_select(0, rows), decoding.limits.index_select(0, rows)[:, None]
        first = _Hypotheses(token[:, None], token, scores, (limits <= 0).float(), limits > 0)
        if decoding.shared:
            state = decoding.state[0].index_select(0, rows), *decoding.state[1:]
            return self._dropping_the_ended(decoding, (*first, *state), limits, inputs)
        state, constants = (tuple(part[rows] for part in parts) for parts in (decoding.state, decoding.constants))
        tokens, scores = self._best(self._advanced(decoding, (*first, *state), constants, limits, 0))
        return tokens[:, 1:], scores

    def _dropping_the_ended(
        self, decoding: Decoding, carried: Tensors, limits: Tensor, inputs: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Takes some steps, notes the best hypotheses, and goes on with the inputs that have not ended."""
        beam_size, count = self.options.beam_size, len(carried)

        def stretch(outer: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
            tokens, scores, inputs, limits, *others = outer
            torch._check(inputs.shape[0] >= 1)
            torch._check(limits.shape[0] == inputs.shape[0] * beam_size)
            enough = torch.full((), inputs.shape[0], device=inputs.device) * _STILL_ACTIVE
            carried = self._advanced(decoding, tuple(others[:count]), tuple(others[count:]), limits, enough)
            found, found_scores = self._best(carried)
            tokens = torch.cat([tokens, tokens.new_zeros(tokens.shape[0], found.shape[1] - tokens.shape[1])], 1)
            tokens, scores = (
                tokens.scatter(0, inputs[:, None].expand_as(found), found),
                scores.scatter(0, inputs, found_scores),
            )

            going = self._is_going(_Hypotheses(*carried[:_CARRIED]).active)
            kept = going.nonzero().flatten()
            rows = (kept[:, None] * beam_size + torch.arange(beam_size, device=kept.device)).flatten()
            by_row = [part.index_select(0, rows) for part in (limits, *carried[: _CARRIED + 1])]
            by_input = [part.index_select(0, kept) for part in (*carried[_CARRIED + 1 :], *others[count:])]
            return going.any(), (tokens, scores, inputs.index_select(0, kept), *by_row, *by_input)

        nothing = decoding.token[:, None], torch.zeros_like(inputs).float()
        tokens, scores, *_ = loop(stretch, (*nothing, inputs, limits, *carried, *decoding.constants))
        return tokens[:, 1:], scores

    def _advanced(
        self, decoding: Decoding, carried: Tensors, constants: Tensors, limits: Tensor, enough: Tensor | int
    ) -> Tensors:
        """Takes steps until no more than `enough` inputs go on."""
        beam_size, only_first = self.options.beam_size, self._only_first(limits)
        first_rows = torch.arange(0, limits.shape[0], beam_size, device=limits.device)[:, None]
        leaders = first_rows.expand(-1, beam_size).flatten()
        by_row = 1 if decoding.shared else len(decoding.state)
        enough = enough * beam_size

        def step(carried: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
            old = _Hypotheses(*carried[:_CARRIED])
            logits, state = decoding.step(old.last, carried[_CARRIED:], constants)

            # Each hypothesis offers its best few tokens. One that has ended offers itself, once.
            offers = min(beam_size, logits.shape[1])
            log_probabilities, offered = logits.log_softmax(1).topk(offers)
            scores = old.scores + torch.where(old.active, log_probabilities, only_first[:offers])  # [rows, offers]
            lengths = old.lengths + old.active

            # Each input keeps the best offers of all its hypotheses.
            penalty = self.options.length_penalty
            ranks = scores / (lengths if penalty == 1 else lengths**penalty)
            best = ranks.reshape(first_rows.shape[0], beam_size * offers).topk(beam_size).indices
            kept = (best + first_rows * offers).reshape_as(old.last)  # [rows], into the flattened offers
            parents = kept.div(offers, rounding_mode="trunc")

            last = (offered * old.active).reshape(-1, 1).index_select(0, kept)
            scores = scores.reshape(-1, 1).index_select(0, kept)
            lengths = lengths.index_select(0, parents)
            tokens = torch.cat([old.tokens.index_select(0, parents), last], 1)
            active = old.active.index_select(0, parents) & (lengths < limits)
            active = active if decoding.end is None else active & (last != decoding.end)
            if self.options.early_stop:
                going = active.index_select(0, leaders)
                active = active & going
            else:
                going = self._is_going(active)[:, None].expand(-1, beam_size)
            state = *(part.index_select(0, parents) for part in state[:by_row]), *state[by_row:]
            return going.float().sum() > enough, (tokens, last.squeeze(1), scores, lengths, active, *state)

        return loop(step, carried, constants)

    def _only_first(self, like: Tensor) -> Tensor:
        return (torch.arange(self.options.beam_size, device=like.device) > 0) * MASKED

    def _is_going(self, active: Tensor) -> Tensor:
        """[inputs] Whether each needs more steps."""
        by_input = active.reshape(-1, self.options.beam_size)
        return by_input[:, 0] if self.options.early_stop else by_input.any(1)

    def _best(self, carried: Tensors) -> tuple[Tensor, Tensor]:
        """Each input's first hypothesis: its tokens, and its score."""
        final = _Hypotheses(*carried[:_CARRIED])
        firsts = torch.arange(0, final.scores.shape[0], self.options.beam_size, device=final.scores.device)
        return final.tokens.index_select(0, firsts), final.scores.index_select(0, firsts).flatten()
