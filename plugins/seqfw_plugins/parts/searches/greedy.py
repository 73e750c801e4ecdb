"""The likeliest token at each step."""

import torch
from torch import Tensor

from seqfw.control import Tensors, loop
from seqfw.interfaces import Decoding, Search


class Greedy(Search):
    def next_token(self, logits: Tensor, tokens: Tensor, number: Tensor, **settings: Tensor) -> Tensor:
        """[batch, 1] The token for step `number`, given the logits [batch, size] and the tokens so far."""
        return logits.argmax(1, keepdim=True)

    def forward(self, decoding: Decoding, **settings: Tensor) -> tuple[Tensor, Tensor]:
        limits = decoding.limits[:, None]

        def step(carried: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
            number, token, tokens, score, active, *state = carried
            logits, after = decoding.step(token, tuple(state), constants)
            chosen = self.next_token(logits, tokens, number, **settings) * active
            gained = logits.log_softmax(1).gather(1, chosen) * active
            score, number = score + gained.double(), number + 1  # a long sum would drift in float32
            has_room = number < limits
            active = has_room if decoding.end is None else active & has_room & (chosen != decoding.end)
            return active.any(), (number, chosen.squeeze(1), torch.cat([tokens, chosen], 1), score, active, *after)

        number, score = limits.new_zeros(1), torch.zeros_like(limits).double()
        first = number, decoding.token, decoding.token[:, None], score, limits > 0
        _, _, tokens, score, *_ = loop(step, (*first, *decoding.state), decoding.constants)
        return tokens[:, 1:], score.squeeze(1).float()
