"""What the Transformer's encoder and decoder share: their options, their positions and their layers."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import zip_longest

import torch
from pydantic import Field, model_validator
from torch import Tensor, nn

from seqfw import plugin
from seqfw.layers import CachedAttention, FeedForward, GeneratorLayer, LayerStack, SourceAttention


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


def self_attentions(options: TransformerOptions) -> list[CachedAttention]:
    return [CachedAttention(options.dim, options.heads, options.dim // options.heads) for _ in range(options.layers)]


def layer_stack(
    options: TransformerOptions, attentions: Sequence[CachedAttention], crossings: Sequence[SourceAttention] = ()
) -> LayerStack:
    """A layer for each attention, normalised first."""
    layers, norm = LayerStack(), partial(nn.LayerNorm, options.dim)
    for attention, crossing in zip_longest(attentions, crossings):
        feed_forward = FeedForward(options.dim, options.feed_forward, "relu")
        layers.append(GeneratorLayer(attention, feed_forward, norm, options.dropout, crossing))
    return layers
