"""Self-attention and feed-forward layers, over vectors and their positions."""

import torch
from pydantic import Field
from torch import Tensor, nn

from seqfw.interfaces import Encoder
from seqfw.layers import Dropout, in_windows, length_mask
from seqfw_plugins.parts.transformer import Positions, TransformerOptions, layer_stack, self_attentions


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
        self.layers = layer_stack(options, self_attentions(options))
        self.norm = nn.LayerNorm(self.size)

    def forward(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        return in_windows(self._encode, vectors, lengths, self.options.window, self.options.window // 8)

    def _encode(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        steps = vectors.shape[1]
        mask = length_mask(lengths, steps)
        positions = self.positions(torch.arange(steps, device=vectors.device))
        x = self.dropout(self.input_norm(self.input(vectors)) + positions)
        depths, _ = self.layers(x, mask)
        states: Tensor = self.norm(depths[-1])
        return states
