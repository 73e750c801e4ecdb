"""Multi-head attention, and the three ways to project its inputs. An exporter may fuse `attend` into one node."""

import torch
from torch import Tensor, nn
from torch.fx.experimental.symbolic_shapes import statically_known_true

from seqfw.control import Tensors, recorder
from seqfw.errors import SeqfwError
from seqfw.interfaces.attention import MASKED, AttentionWeights
from seqfw.layers.positions import Rotation, rotate


def attend(
    queries: Tensor,
    keys: Tensor,
    values: Tensor,
    weights: AttentionWeights,
    heads: int,
    *,
    scale: float | None = None,
    bias: Tensor | None = None,
    mask: Tensor | None = None,
    cache: Tensors = (),
) -> Tensors:
    """softmax(Q Kᵀ × scale + bias) V for each head. The scale is 1 / √(a head's size), unless it is given.

    `queries` are [batch, steps, heads × size]. So are `keys` and `values`, or else [batch, heads, steps, size].
    `cache` holds the keys and values of earlier steps, in that second form. `bias` broadcasts to
    [batch, heads, steps, all keys], and `mask` [batch, all keys] is false or 0 at padding.

    Returns the context, of the queries' shape; and, if there was a cache, the two longer ones.
    """
    scale = scale or (queries.shape[2] // heads) ** -0.5
    active = recorder.get()
    if active and active.fuses_attention:
        return active.attend(queries, keys, values, heads, scale, bias, mask, cache)
    if keys.dim() == 3:
        keys, values = _split_heads(keys, heads), _split_heads(values, heads)
    if cache:
        keys, values = torch.cat([cache[0], keys], 2), torch.cat([cache[1], values], 2)
    scores = _split_heads(queries, heads) @ keys.mT * scale
    if bias is not None:
        scores = scores + bias
    if mask is not None:
        scores = scores + (mask == 0)[:, None, None] * MASKED
    context = (weights(scores) @ values).transpose(1, 2).flatten(2)
    return (context, keys, values) if cache else (context,)


def _split_heads(x: Tensor, heads: int) -> Tensor:
    """[batch, steps, heads × size] → [batch, heads, steps, size]"""
    return torch.unflatten(x, 2, (heads, x.shape[2] // heads)).transpose(1, 2)


def _bias_or_mask(bias: Tensor) -> tuple[Tensor | None, Tensor | None]:
    is_mask = bias.dim() == 2 and not bias.is_floating_point()
    return (None, bias) if is_mask else (bias, None)


class SelfAttention(nn.Module):
    """An encoder's attention. Its weights are `query`, `key`, `value` and `output`."""

    def __init__(self, size: int, heads: int, bias: bool = True) -> None:
        super().__init__()
        if size % heads:
            raise SeqfwError(f"A width of {size} cannot be divided among {heads} heads. Mend the config.")
        self.heads = heads
        self.query, self.key, self.value, self.output = (nn.Linear(size, size, bias) for _ in range(4))
        self.weights = AttentionWeights()

    def forward(self, x: Tensor, bias: Tensor, rotation: Rotation | None = None) -> Tensor:
        """`x` is [batch, steps, size]. `bias` broadcasts to [batch, heads, steps, steps], and holds the mask. Or it is
        that mask itself, [batch, steps] and false at padding."""
        queries, keys, values = self.query(x), self.key(x), self.value(x)
        if rotation:
            queries, keys = rotate(queries, rotation), rotate(keys, rotation)
        added, mask = _bias_or_mask(bias)
        [context] = attend(queries, keys, values, self.weights, self.heads, bias=added, mask=mask)
        output: Tensor = self.output(context)
        return output


class CachedAttention(nn.Module):
    """Self-attention that can keep its keys and values. One matrix, `input`, makes the queries, keys and values.

    With fewer `key_heads` than `heads`, groups of queries share their keys, and the bias needs a row for each query of
    a group. `output` has a bias if `input` has, unless `output_bias` says otherwise.
    """

    def __init__(
        self,
        size: int,
        heads: int,
        head_size: int,
        key_heads: int | None = None,
        bias: bool = True,
        scale: float | None = None,
        output_bias: bool | None = None,
    ) -> None:
        super().__init__()
        self.heads, self.head_size, self.scale = key_heads or heads, head_size, scale
        if heads % self.heads:
            raise SeqfwError(f"{heads} heads cannot share {self.heads} heads of keys. Mend the config.")
        self.groups = heads // self.heads
        query_width, key_width = heads * head_size, self.heads * head_size
        self.widths = [query_width, key_width, key_width]
        self.input = nn.Linear(size, sum(self.widths), bias)
        self.output = nn.Linear(query_width, size, bias if output_bias is None else output_bias)
        self.weights = AttentionWeights()

    def empty_cache(self, batch: int, steps: int = 0) -> Tensors:
        """Keys and values of zeros, [batch, heads, steps, head_size]."""
        return (self.output.weight.new_zeros(batch, self.heads, steps, self.head_size),) * 2

    def project(self, x: Tensor) -> Tensors:
        """The queries, keys and values, [batch, steps, their width]. A family that normalises them overrides this."""
        return tuple(self.input(x).split(self.widths, 2))

    def forward(self, x: Tensor, bias: Tensor, cache: Tensors, rotation: Rotation | None) -> tuple[Tensor, Tensors]:
        """`x` and `bias` are as in `SelfAttention`. Also returns the longer `cache`, unless that is ()."""
        queries, keys, values = self.project(x)
        if rotation:
            queries, keys = rotate(queries, rotation), rotate(keys, rotation)
        if self.groups > 1:  # a group's queries attend as steps of one head, so that no key is copied
            queries = queries.unflatten(2, (self.heads, self.groups, self.head_size)).transpose(2, 3)
            queries = queries.reshape(x.shape[0], x.shape[1] * self.groups, self.widths[1])
        added, mask = _bias_or_mask(bias)
        context, *longer = attend(
            queries, keys, values, self.weights, self.heads, scale=self.scale, bias=added, mask=mask, cache=cache
        )
        if self.groups > 1:
            context = context.reshape(*x.shape[:2], self.groups, self.heads, self.head_size).transpose(2, 3).flatten(2)
        return self.output(context), tuple(longer)


class SourceAttention(nn.Module):
    """Reads an encoder's states, through the keys and values that `prepare` makes of them once.

    Without `projects`, it has no weights `key` and `value`: the caller projects the states, and calls `split`.
    """

    def __init__(
        self,
        size: int,
        heads: int,
        head_size: int,
        bias: bool = True,
        scale: float | None = None,
        projects: bool = True,
    ) -> None:
        super().__init__()
        self.heads, self.scale = heads, scale
        self.query = nn.Linear(size, heads * head_size, bias)
        if projects:
            self.key, self.value = (nn.Linear(size, heads * head_size, bias) for _ in range(2))
        self.output = nn.Linear(heads * head_size, size, bias)
        self.weights = AttentionWeights()

    def prepare(self, states: Tensor) -> Tensors:
        """[batch, source, size] → keys and values, [batch, heads, source, head_size]"""
        return self.split(self.key(states), self.value(states))

    def split(self, keys: Tensor, values: Tensor) -> Tensors:
        return _split_heads(keys, self.heads).contiguous(), _split_heads(values, self.heads).contiguous()

    def forward(self, x: Tensor, keys: Tensor, values: Tensor, mask: Tensor) -> Tensor:
        """`x` is [rows, steps, size], and `mask` [batch, source] is false at padding. A source may have several
        adjacent rows, as a beam's hypotheses are. They attend as steps of one row, so that no key is copied."""
        queries, is_shared = self.query(x), not statically_known_true(x.shape[0] == keys.shape[0])
        grouped = queries.reshape(keys.shape[0], -1, queries.shape[2]) if is_shared else queries
        [context] = attend(grouped, keys, values, self.weights, self.heads, scale=self.scale, mask=mask)
        output: Tensor = self.output(context.reshape_as(queries) if is_shared else context)
        return output
