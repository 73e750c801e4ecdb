"""The layers that the Transformer's encoder and decoder share. Each is normalised first, and residual."""

import math

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from seqfw import plugin
from seqfw.control import Tensors
from seqfw.interfaces import AttentionWeights
from seqfw.layers import Dropout, attend


class TransformerOptions(plugin.Options):
    dim: int = Field(192, ge=2)
    """The width of the states."""
    heads: int = Field(4, ge=1)
    """Attention heads, which divide the width among them."""
    layers: int = Field(2, ge=1)
    """How many are stacked."""
    feed_forward: int = Field(512, ge=1)
    """The feed-forward layers' inner width."""
    dropout: float = Field(0.1, ge=0, lt=1)
    """On the input, and on what each layer adds."""

    @model_validator(mode="after")
    def _heads_divide_the_width(self) -> "TransformerOptions":
        if self.dim % self.heads:
            raise ValueError(f"dim ({self.dim}) must be a multiple of heads ({self.heads})")
        return self


class Positions(nn.Module):
    """Sines and cosines of the position, at wavelengths from 2π to 10,000 × 2π."""

    frequencies: Tensor
    phases: Tensor

    def __init__(self, dim: int) -> None:
        super().__init__()
        axis = torch.arange(dim)
        self.register_buffer("frequencies", 10_000 ** -(axis // 2 * 2 / dim), persistent=False)
        self.register_buffer("phases", axis % 2 * math.pi / 2, persistent=False)

    def forward(self, positions: Tensor) -> Tensor:
        return (positions[..., None] * self.frequencies + self.phases).sin()


class MultiHead(nn.Module):
    """softmax(Q Kᵀ / √d + bias) V. It projects `parts` tensors: the queries, and perhaps keys and values."""

    def __init__(self, options: TransformerOptions, parts: int) -> None:
        super().__init__()
        self.heads = options.heads
        self.norm = nn.LayerNorm(options.dim)
        self.input = nn.Linear(options.dim, parts * options.dim)
        self.weights = AttentionWeights()
        self.output = nn.Linear(options.dim, options.dim)
        self.dropout = Dropout(options.dropout)

    def forward(
        self, x: Tensor, *source: Tensor, bias: Tensor | None = None, mask: Tensor | None = None, cache: Tensors = ()
    ) -> tuple[Tensor, Tensors]:
        """`source` is the keys and values, where it projects none. Also returns the longer `cache`."""
        projected = self.input(self.norm(x))
        queries, keys, values = (projected, *source) if source else projected.chunk(3, 2)
        context, *longer = attend(queries, keys, values, self.weights, self.heads, bias=bias, mask=mask, cache=cache)
        return x + self.dropout(self.output(context)), tuple(longer)


class FeedForward(nn.Module):
    def __init__(self, options: TransformerOptions) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(options.dim)
        self.input = nn.Linear(options.dim, options.feed_forward)
        self.output = nn.Linear(options.feed_forward, options.dim)
        self.dropout = Dropout(options.dropout)

    def forward(self, x: Tensor) -> Tensor:
        added: Tensor = self.dropout(self.output(self.input(self.norm(x)).relu()))
        return x + added
