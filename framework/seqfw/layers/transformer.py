"""The blocks that pretrained Transformers are made of."""

from collections.abc import Callable
from functools import partial
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw.errors import SeqfwError
from seqfw.interfaces.attention import AttentionWeights
from seqfw.layers.attention import attend
from seqfw.layers.dropout import Dropout

Activation = Literal["gelu", "gelu_new", "gelu_fast", "gelu_pytorch_tanh", "relu", "silu", "swish", "tanh"]
"""As a checkpoint's config names it."""

_TANH_GELU = partial(functional.gelu, approximate="tanh")
ACTIVATIONS: dict[Activation, Callable[[Tensor], Tensor]] = {
    "gelu": functional.gelu,
    "gelu_new": _TANH_GELU,
    "gelu_fast": _TANH_GELU,
    "gelu_pytorch_tanh": _TANH_GELU,
    "relu": torch.relu,
    "silu": functional.silu,
    "swish": functional.silu,
    "tanh": torch.tanh,
}

Rotation = tuple[Tensor, Tensor]


class Rotary(nn.Module):
    """Rotary positions: dimension i of a head turns with dimension i + size / 2, by an angle for each position."""

    frequencies: Tensor

    def __init__(self, head_size: int, theta: float) -> None:
        super().__init__()
        frequencies = 1.0 / theta ** (torch.arange(0, head_size, 2) / head_size)
        # The first half turns the other way, so the sines carry the rotation's signs.
        self.register_buffer("frequencies", torch.cat([-frequencies, frequencies]), persistent=False)

    def forward(self, positions: Tensor) -> Rotation:
        """[batch, steps] → what `SelfAttention` takes as its `rotation`."""
        angles = positions[:, :, None, None] * self.frequencies  # [batch, steps, 1, head_size]
        return angles.cos(), angles.sin()


def rotate(x: Tensor, rotation: Rotation) -> Tensor:
    """`x` is [batch, steps, heads × head_size]."""
    cosines, sines = rotation
    heads = torch.unflatten(x, 2, (x.shape[2] // cosines.shape[3], cosines.shape[3]))
    first, second = heads.chunk(2, -1)
    return (heads * cosines + torch.cat([second, first], -1) * sines).flatten(2)


class SelfAttention(nn.Module):
    """softmax(Q Kᵀ / √d + bias) V for each head. Its weights are `query`, `key`, `value` and `output`."""

    def __init__(self, size: int, heads: int, bias: bool = True) -> None:
        super().__init__()
        if size % heads:
            raise SeqfwError(f"A width of {size} cannot be divided among {heads} heads. Mend the config.")
        self.heads, self.head_size = heads, size // heads
        self.query = nn.Linear(size, size, bias)
        self.key = nn.Linear(size, size, bias)
        self.value = nn.Linear(size, size, bias)
        self.output = nn.Linear(size, size, bias)
        self.weights = AttentionWeights()

    def forward(self, x: Tensor, bias: Tensor, rotation: Rotation | None = None) -> Tensor:
        """`x` is [batch, steps, size]. `bias` broadcasts to [batch, heads, steps, steps], and holds the mask. Or it is
        that mask itself, [batch, steps] and false at padding."""
        queries, keys, values = self.query(x), self.key(x), self.value(x)
        if rotation:
            queries, keys = rotate(queries, rotation), rotate(keys, rotation)
        mask, added = (bias, None) if bias.dim() == 2 else (None, bias)
        output: Tensor = self.output(attend(queries, keys, values, self.weights, self.heads, bias=added, mask=mask)[0])
        return output


class FeedForward(nn.Module):
    """`down(activation(up(x)))`. If it is `gated`, `up` is twice as wide, and its second half scales the first."""

    def __init__(self, size: int, inner: int, activation: Activation, gated: bool = False, bias: bool = True) -> None:
        super().__init__()
        self.gated, self.activation = gated, ACTIVATIONS[activation]
        self.up = nn.Linear(size, 2 * inner if gated else inner, bias)
        self.down = nn.Linear(inner, size, bias)

    def forward(self, x: Tensor) -> Tensor:
        if self.gated:
            inner, gate = self.up(x).chunk(2, -1)
            inner = self.activation(inner) * gate
        else:
            inner = self.activation(self.up(x))
        output: Tensor = self.down(inner)
        return output


class TransformerLayer(nn.Module):
    """Attention, then a feed-forward block, each added to its input.

    `norm` makes `attention_norm` and `output_norm`. They follow the sums, or with `norm_first` precede the blocks.
    """

    def __init__(
        self,
        attention: SelfAttention,
        feed_forward: FeedForward,
        norm: Callable[[], nn.Module],
        dropout: float,
        norm_first: bool = False,
    ) -> None:
        super().__init__()
        self.attention, self.feed_forward = attention, feed_forward
        self.attention_norm, self.output_norm = norm(), norm()
        self.dropout = Dropout(dropout)
        self.norm_first = norm_first

    def forward(self, x: Tensor, bias: Tensor, rotation: Rotation | None = None) -> Tensor:
        if self.norm_first:
            x = x + self.dropout(self.attention(self.attention_norm(x), bias, rotation))
            output: Tensor = x + self.dropout(self.feed_forward(self.output_norm(x)))
        else:
            x = self.attention_norm(x + self.dropout(self.attention(x, bias, rotation)))
            output = self.output_norm(x + self.dropout(self.feed_forward(x)))
        return output
