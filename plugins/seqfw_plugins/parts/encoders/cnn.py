"""Convolutions of several widths, side by side."""

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from seqfw import plugin
from seqfw.interfaces import Encoder
from seqfw.layers import length_mask


class Cnn(Encoder):
    class Options(plugin.Options):
        widths: list[PositiveInt] = Field([3, 4, 5], min_length=1)
        """How many neighbouring tokens each set of filters sees."""
        filters: int = Field(100, ge=1)
        """For each width."""
        layers: int = Field(1, ge=1)
        """How many are stacked. Those after the first are residual."""

    def __init__(self, options: Options, input_size: int) -> None:
        super().__init__(options, input_size)
        self.size = options.filters * len(options.widths)
        self.convolutions = nn.ModuleList(
            nn.Conv1d(size, options.filters, width)
            for size in [input_size] + [self.size] * (options.layers - 1)
            for width in options.widths
        )

    def forward(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        mask = length_mask(lengths, vectors.shape[1])[:, None]
        x = vectors.transpose(1, 2)  # [batch, size, steps]
        convolutions = iter(self.convolutions)
        for depth in range(self.options.layers):
            real = x * mask
            padded = (functional.pad(real, (width // 2, (width - 1) // 2)) for width in self.options.widths)
            found = torch.cat([next(convolutions)(window) for window in padded], 1).relu()
            x = x + found if depth else found
        return x.transpose(1, 2)
