"""A start and an end score for each token. The answer is the best span that is not too long."""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from seqfw import plugin
from seqfw.interfaces import MASKED, SpanDecoder
from seqfw.layers import length_mask


class Span(SpanDecoder):
    class Options(plugin.Options):
        max_length: int = Field(50, ge=1)
        """The most tokens in an answer."""

    def __init__(self, options: Options, input_size: int) -> None:
        super().__init__(options, input_size)
        self.scores = nn.Linear(input_size, 2)

    def forward(self, vectors: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        starts, ends = self._logs(vectors, lengths).unbind(1)
        longest = self.options.max_length
        places = torch.arange(starts.shape[1], device=starts.device)
        reach = places[:, None] + torch.arange(longest, device=starts.device)
        # [batch, start, length − 1]
        spans = (starts[:, :, None] + functional.pad(ends, (0, longest), value=MASKED)[:, reach]).flatten(1)
        best = spans.argmax(1)
        first = best.div(longest, rounding_mode="trunc")
        return torch.stack([first, first + best - first * longest], 1), spans.amax(1).exp()

    def loss(self, vectors: Tensor, lengths: Tensor, spans: Tensor) -> Tensor:
        return -self._logs(vectors, lengths).gather(2, spans[:, :, None]).mean()

    def _logs(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        """[batch, 2, tokens] The log probability of starting, and of ending, at each token."""
        scores: Tensor = self.scores(vectors).float().transpose(1, 2)
        return (scores + ~length_mask(lengths.clamp(min=1), vectors.shape[1])[:, None] * MASKED).log_softmax(2)
