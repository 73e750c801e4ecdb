"""The likeliest token at each step."""

import torch
from torch import Tensor

from seqfw.control import Tensors, loop
from seqfw.interfaces import Decoding, Search


class Greedy(Search):
    def next_token(self, logs: Tensor, number: Tensor, **settings: Tensor) -> Tensor:
        """[batch, 1] The token for step `number`, given the log probabilities [batch, size]."""
        return logs.argmax(1, keepdim=True)

    def forward(self, decoding: Decoding, **settings: Tensor) -> tuple[Tensor, Tensor]:
        limits = decoding.limits[:, None]

        def step(carried: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
            number, token, tokens, score, active, *state = carried
            logits, after = decoding.step(token, tuple(state), constants)
            logs = logits.log_softmax(1)
            chosen = self.next_token(logs, number, **settings) * active
            score = score + (logs.gather(1, chosen) * active).double()  # a long sum would drift in float32
            number = number + 1
            active = number < limits if decoding.end is None else active & (number < limits) & (chosen != decoding.end)
            return active.any(), (number, chosen.squeeze(1), torch.cat([tokens, chosen], 1), score, active, *after)

        first = limits.new_zeros(1), decoding.token, limits, torch.zeros_like(limits).double(), limits > 0
        _, _, tokens, score, *_ = loop(step, (*first, *decoding.state), decoding.constants)
        return tokens[:, 1:], score.squeeze(1).float()
