"""The blocks that pretrained generators are made of. Each layer keeps its keys and values in a cache."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from seqfw.control import Tensors
from seqfw.errors import SeqfwError
from seqfw.interfaces.attention import MASKED, AttentionWeights
from seqfw.layers.attention import attend, split_heads
from seqfw.layers.dropout import Dropout
from seqfw.layers.transformer import FeedForward, Rotation, rotate


def step_positions(mask: Tensor, steps: int) -> Tensor:
    """[batch, steps] Of the last `steps` steps of `mask` [batch, all steps]. Padding takes no position."""
    latest = torch.arange(steps, device=mask.device) + mask.shape[1] - steps
    return (mask.long().cumsum(1).index_select(1, latest) - 1).clamp(min=0)


def causal_bias(mask: Tensor, steps: int, groups: int = 1) -> Tensor:
    """[batch, 1, steps × groups, all steps] The last `steps` steps see no padding, and nothing after themselves."""
    every = torch.arange(mask.shape[1], device=mask.device)
    latest = torch.arange(steps * groups, device=mask.device).div(groups, rounding_mode="trunc") + mask.shape[1] - steps
    return torch.where(mask[:, None, None] & (every <= latest[:, None]), 0.0, MASKED)


class CachedAttention(nn.Module):
    """Self-attention. `input` makes the queries, the keys and the values. With fewer `key_heads` than `heads`, groups
    of queries share their keys, and the bias needs a row for each query of a group."""

    def __init__(
        self,
        size: int,
        heads: int,
        head_size: int,
        key_heads: int | None = None,
        bias: bool = True,
        scale: float | None = None,
    ) -> None:
        super().__init__()
        self.heads, self.head_size, self.scale = key_heads or heads, head_size, scale
        if heads % self.heads:
            raise SeqfwError(f"{heads} heads cannot share {self.heads} heads of keys. Mend the config.")
        self.groups, self.widths = heads // self.heads, [heads * head_size, *[self.heads * head_size] * 2]
        self.input = nn.Linear(size, sum(self.widths), bias)
        self.output = nn.Linear(heads * head_size, size, bias)
        self.weights = AttentionWeights()

    def empty_cache(self, batch: int) -> Tensors:
        return (self.output.weight.new_zeros(batch, self.heads, 0, self.head_size),) * 2

    def forward(self, x: Tensor, bias: Tensor, cache: Tensors, rotation: Rotation | None) -> tuple[Tensor, Tensors]:
        queries, keys, values = self.input(x).split(self.widths, 2)
        if rotation:
            queries, keys = rotate(queries, rotation), rotate(keys, rotation)
        if self.groups > 1:  # a group's queries attend as steps of one head, so that no key is copied
            queries = queries.unflatten(2, (self.heads, self.groups, self.head_size)).transpose(2, 3)
            queries = queries.reshape(x.shape[0], x.shape[1] * self.groups, self.widths[1])
        context, *longer = attend(
            queries, keys, values, self.weights, self.heads, scale=self.scale, bias=bias, cache=cache
        )
        if self.groups > 1:
            context = context.reshape(*x.shape[:2], self.groups, self.heads, self.head_size).transpose(2, 3).flatten(2)
        return self.output(context), tuple(longer)


class SourceAttention(nn.Module):
    """Reads an encoder's states, through the keys and values that `prepare` makes of them once."""

    def __init__(self, size: int, heads: int, head_size: int, bias: bool = True, scale: float | None = None) -> None:
        super().__init__()
        self.heads, self.scale = heads, scale
        self.query, self.key, self.value = (nn.Linear(size, heads * head_size, bias) for _ in range(3))
        self.output = nn.Linear(heads * head_size, size, bias)
        self.weights = AttentionWeights()

    def prepare(self, states: Tensor) -> Tensors:
        return split_heads(self.key(states), self.heads), split_heads(self.value(states), self.heads)

    def forward(self, x: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        [context] = attend(self.query(x), keys, values, self.weights, self.heads, scale=self.scale, mask=mask)
        output: Tensor = self.output(context)
        return output


class GeneratorLayer(nn.Module):
    """Attention, perhaps attention to a source, and a feed-forward block. Each is normalised first, and residual."""

    def __init__(
        self,
        attention: CachedAttention,
        feed_forward: FeedForward,
        norm: Callable[[], nn.Module],
        dropout: float,
        crossing: SourceAttention | None = None,
    ) -> None:
        super().__init__()
        self.attention, self.crossing, self.feed_forward = attention, crossing, feed_forward
        self.attention_norm, self.output_norm = norm(), norm()
        self.crossing_norm = norm() if crossing else None
        self.dropout = Dropout(dropout)

    def forward(
        self, x: Tensor, bias: Tensor, cache: Tensors, rotation: Rotation | None = None, source: Tensors = ()
    ) -> tuple[Tensor, Tensors]:
        """`source` is what the `crossing` takes after `x`."""
        attended, cache = self.attention(self.attention_norm(x), bias, cache, rotation)
        x = x + self.dropout(attended)
        if self.crossing and self.crossing_norm:
            x = x + self.dropout(self.crossing(self.crossing_norm(x), *source))
        return x + self.dropout(self.feed_forward(self.output_norm(x))), cache
