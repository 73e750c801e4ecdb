"""Self-attention and feed-forward layers, over vectors and their positions."""

import torch
from pydantic import Field
from torch import Tensor, nn

from seqfw.interfaces import Encoder
from seqfw.layers import Dropout, in_windows, length_mask
from seqfw_plugins.parts.transformer import FeedForward, MultiHead, Positions, TransformerOptions


class Transformer(Encoder):
    class Options(TransformerOptions):
        window: int = Field(256, ge=8)
        """A longer sequence is read in overlapping windows of this many steps."""

    def __init__(self, options: Options, input_size: int) -> None:
        super().__init__(options, input_size)
        self.size = options.dim
        self.input = nn.Identity() if input_size == self.size else nn.Linear(input_size, self.size)
        self.input_norm = nn.LayerNorm(self.size)
        self.positions = Positions(self.size)
        self.dropout = Dropout(options.dropout)
        self.attentions = nn.ModuleList(MultiHead(options, 3) for _ in range(options.layers))
        self.feed_forwards = nn.ModuleList(FeedForward(options) for _ in range(options.layers))
        self.norm = nn.LayerNorm(self.size)

    def forward(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        return in_windows(self._encode, vectors, lengths, self.options.window, self.options.window // 8)

    def _encode(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        steps = vectors.shape[1]
        mask = length_mask(lengths, steps)
        positions = self.positions(torch.arange(steps, device=vectors.device))
        x = self.dropout(self.input_norm(self.input(vectors)) + positions)
        for attention, feed_forward in zip(self.attentions, self.feed_forwards, strict=True):
            x = feed_forward(attention(x, mask=mask)[0])
        states: Tensor = self.norm(x)
        return states
