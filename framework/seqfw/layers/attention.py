"""Multi-head attention, written once. An exporter may put one fused node in its place."""

import torch
from torch import Tensor

from seqfw.control import Tensors, recorder
from seqfw.interfaces.attention import MASKED, AttentionWeights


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

    `queries` are [batch, steps, heads × size]. So are `keys` and `values`, unless `split_heads` has prepared them.
    `cache` holds the keys and values of earlier steps, in that prepared form. `bias` broadcasts to
    [batch, heads, steps, all keys], and `mask` [batch, all keys] is false or 0 at padding.

    Returns the context, of the queries' shape; and, if there was a cache, the two longer ones.
    """
    scale = scale or (queries.shape[2] // heads) ** -0.5
    active = recorder.get()
    if active and getattr(active, "fuses_attention", False):
        return active.attend(queries, keys, values, heads, scale, bias, mask, cache)
    if keys.dim() == 3:
        keys, values = split_heads(keys, heads), split_heads(values, heads)
    if cache:
        keys, values = torch.cat([cache[0], keys], 2), torch.cat([cache[1], values], 2)
    scores = split_heads(queries, heads) @ keys.mT * scale
    if bias is not None:
        scores = scores + bias
    if mask is not None:
        scores = scores + (mask == 0)[:, None, None] * MASKED
    context = (weights(scores) @ values).transpose(1, 2).flatten(2)
    return (context, keys, values) if cache else (context,)


def split_heads(x: Tensor, heads: int) -> Tensor:
    """[batch, steps, heads × size] → [batch, heads, steps, size]"""
    return torch.unflatten(x, 2, (heads, x.shape[2] // heads)).transpose(1, 2)
