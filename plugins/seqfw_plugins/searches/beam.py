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


class _Hypotheses(NamedTuple):
    """A row for each hypothesis: an input's `beam_size` rows are adjacent, and the best comes first."""

    last: Tensor
    """[rows] The token that the decoder reads next."""
    tokens: Tensor
    """[rows, 1 + steps] The first column only gives the tensor a width to grow from."""
    scores: Tensor
    """[rows, 1] Log probabilities."""
    lengths: Tensor
    """[rows, 1]"""
    active: Tensor
    """[rows, 1] False once it has ended."""


_CARRIED = len(_Hypotheses._fields)
"""The loop carries this many tensors before the decoder's own state."""


class Beam(Search):
    class Options(plugin.Options):
        beam_size: int = Field(4, ge=1)
        """How many hypotheses are kept."""
        length_penalty: float = Field(1.0, ge=0)
        """0 ranks by probability alone, which favours short answers."""
        early_stop: bool = True
        """Stop once the best hypothesis has ended, rather than when all have."""

    def forward(self, decoding: Decoding, **settings: Tensor) -> tuple[Tensor, Tensor]:
        beam_size, device = self.options.beam_size, decoding.token.device
        inputs = torch.arange(decoding.token.shape[0], device=device)[:, None]
        input_of_row = inputs.expand(-1, beam_size).flatten()
        first_rows = inputs * beam_size  # [batch, 1]
        limits = decoding.limits[input_of_row][:, None]
        only_first = (torch.arange(beam_size, device=device) > 0) * MASKED

        def step(carried: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
            old, state = _Hypotheses(*carried[:_CARRIED]), carried[_CARRIED:]
            logits, state = decoding.step(old.last, state, constants)

            # Each hypothesis offers its best few tokens. One that has ended offers itself, once.
            offers = min(beam_size, logits.shape[1])
            log_probabilities, offered = logits.log_softmax(1).topk(offers)
            scores = old.scores + torch.where(old.active, log_probabilities, only_first[:offers])  # [rows, offers]
            lengths = old.lengths + old.active

            # Each input keeps the best offers of all its hypotheses.
            ranks = scores / lengths.clamp(min=1) ** self.options.length_penalty
            best = ranks.reshape(-1, beam_size * offers).topk(beam_size).indices
            kept = (best + first_rows * offers).flatten()  # [rows], into the flattened offers
            parents = kept.div(offers, rounding_mode="trunc")

            last = (offered * old.active).flatten().index_select(0, kept)
            lengths = lengths.index_select(0, parents)
            active = old.active.index_select(0, parents) & (lengths < limits)
            new = _Hypotheses(
                last,
                torch.cat([old.tokens.index_select(0, parents), last[:, None]], 1),
                scores.reshape(-1, 1).index_select(0, kept),
                lengths,
                self._still_active(active, last, decoding.end),
            )
            return new.active.any(), (*new, *(part.index_select(0, parents) for part in state))

        # An input's hypotheses begin alike, so all but the first begin as impossible.
        scores = only_first.expand(inputs.shape[0], -1).reshape(-1, 1)
        first = _Hypotheses(decoding.token[input_of_row], limits, scores, torch.zeros_like(scores), limits > 0)
        state = tuple(part[input_of_row] for part in decoding.state)
        constants = tuple(part[input_of_row] for part in decoding.constants)
        final = _Hypotheses(*loop(step, (*first, *state), constants)[:_CARRIED])
        return final.tokens[first_rows.squeeze(1), 1:], final.scores[first_rows.squeeze(1), 0]

    def _still_active(self, active: Tensor, last: Tensor, end: int | None) -> Tensor:
        if end is not None:
            active = active & (last[:, None] != end)
        if self.options.early_stop:
            by_input = active.reshape(-1, self.options.beam_size)
            active = (by_input & by_input[:, :1]).reshape(-1, 1)
        return active
