"""Keeps the few best hypotheses at each step.

They are ranked by log probability / length^penalty. One that has ended stays in the beam as it is.
"""

import torch
from pydantic import Field
from torch import Tensor

from seqfw import plugin
from seqfw.control import Tensors, loop
from seqfw.interfaces import Decoding, Search
from seqfw.interfaces.attention import MASKED


class Beam(Search):
    class Options(plugin.Options):
        beam_size: int = Field(4, ge=1)
        """How many hypotheses are kept."""
        length_penalty: float = Field(1.0, ge=0)
        """0 ranks by probability alone, which favours short answers."""
        early_stop: bool = True
        """Stop once the best hypothesis has ended, rather than when all have."""

    def forward(self, decoding: Decoding, **settings: Tensor) -> tuple[Tensor, Tensor]:
        beams, device = self.options.beam_size, decoding.token.device
        origins = torch.arange(decoding.token.shape[0], device=device)[:, None]
        rows = origins.expand(-1, beams).flatten()  # from here on, a row is a hypothesis
        limits, origins = decoding.limits[rows][:, None], origins * beams
        only_first = (torch.arange(beams, device=device) > 0) * MASKED

        def step(carried: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
            token, tokens, scores, lengths, active, *state = carried
            logits, after = decoding.step(token, tuple(state), constants)
            width = min(beams, logits.shape[1])
            logs, followers = logits.log_softmax(1).topk(width)
            scores = scores + torch.where(active, logs, only_first[:width])
            lengths = lengths + active
            ranks = scores / lengths.clamp(min=1) ** self.options.length_penalty
            best = (ranks.reshape(-1, beams * width).topk(beams).indices + origins * width).flatten()
            parents = best.div(width, rounding_mode="trunc")
            chosen = (followers * active).flatten().index_select(0, best)
            tokens = torch.cat([tokens.index_select(0, parents), chosen[:, None]], 1)
            lengths, scores = lengths.index_select(0, parents), scores.reshape(-1, 1).index_select(0, best)
            active = active.index_select(0, parents) & (lengths < limits)
            if decoding.end is not None:
                active = active & (chosen[:, None] != decoding.end)
            if self.options.early_stop:
                by_input = active.reshape(-1, beams)
                active = (by_input & by_input[:, :1]).reshape(-1, 1)
            reordered = (part.index_select(0, parents) for part in after)
            return active.any(), (chosen, tokens, scores, lengths, active, *reordered)

        scores = only_first.expand(origins.shape[0], -1).reshape(-1, 1)
        first = decoding.token[rows], limits, scores, torch.zeros_like(scores), limits > 0
        state, constants = (tuple(part[rows] for part in parts) for parts in (decoding.state, decoding.constants))
        _, tokens, scores, *_ = loop(step, (*first, *state), constants)
        return tokens[origins.squeeze(1), 1:], scores[origins.squeeze(1), 0]
