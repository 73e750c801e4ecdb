"""Self-attention and feed-forward layers, over vectors and their positions."""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from seqfw.control import Tensors
from seqfw.interfaces import Encoder
from seqfw.layers import CachedAttention, Dropout, attend, in_windows, length_mask
from seqfw_plugins.parts.transformer import Positions, TransformerOptions, layer_stack


class _UnpaddedAttention(CachedAttention):
    """Self-attention among a batch's real steps, [real, size]. They are padded only while they attend."""

    def forward(self, x: Tensor, mask: Tensor, layout: Tensors, rotation: object) -> tuple[Tensor, Tensors]:
        """The `layout` is each place's row of `x`, [batch, steps]; and each row's place, [real]."""
        rows, places = layout
        queries, keys, values = functional.embedding(rows, self.input(x)).split(self.widths, 2)
        [context] = attend(queries, keys, values, self.weights, self.heads, mask=mask)
        return self.output(context.flatten(0, 1).index_select(0, places)), ()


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
        sizes = options.dim, options.heads, options.dim // options.heads
        self.layers = layer_stack(options, [_UnpaddedAttention(*sizes) for _ in range(options.layers)])
        self.norm = nn.LayerNorm(self.size)

    def forward(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        return in_windows(self._encode, vectors, lengths, self.options.window, self.options.window // 8)

    def _encode(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        """In a batch of unlike lengths, half of the steps can be padding. So the layers read the real ones alone."""
        steps = vectors.shape[1]
        mask = length_mask(lengths.clamp(min=1), steps)  # an empty sequence keeps a step, which its padding repeats
        places = mask.flatten().nonzero().flatten()
        torch._check(places.shape[0] >= 1)
        rows = (mask.flatten().long().cumsum(0) - 1).reshape_as(mask)
        positions = self.positions(torch.arange(steps, device=vectors.device))
        x = self.input_norm(self.input(vectors)) + positions
        x = self.dropout(x.flatten(0, 1).index_select(0, places))
        for layer in self.layers:
            x, _ = layer(x, mask, (rows, places))
        return functional.embedding(rows, self.norm(x))
