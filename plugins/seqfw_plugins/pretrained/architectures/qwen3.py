"""Qwen 3: a Llama that normalises each head's queries and keys."""

from typing import Any

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from seqfw.control import Tensors
from seqfw.layers import CachedAttention
from seqfw_plugins.pretrained.architectures.llama import Llama
from seqfw_plugins.pretrained.architectures.qwen2 import Qwen2


class Qwen3(Llama):
    class Options(Qwen2.Options):
        head_dim: PositiveInt = 128

    names = Llama.names | {
        "layers.{}.attention.query_norm": "layers.{}.self_attn.q_norm",
        "layers.{}.attention.key_norm": "layers.{}.self_attn.k_norm",
    }

    def attention(self, heads: int, head_size: int) -> CachedAttention:
        return _NormedAttention(self.options, heads, head_size)


class _NormedAttention(CachedAttention):
    def __init__(self, options: Any, heads: int, head_size: int) -> None:
        super().__init__(options.hidden_size, heads, head_size, options.num_key_value_heads, options.attention_bias)
        self.query_norm, self.key_norm = (_HeadNorm(head_size, options.rms_norm_eps) for _ in range(2))

    def project(self, x: Tensor) -> Tensors:
        queries, keys, values = super().project(x)
        return self.query_norm(queries), self.key_norm(keys), values


class _HeadNorm(nn.Module):
    """RMS norm of each head. On four axes, PyTorch's own asks about their sizes, which an export does not know."""

    def __init__(self, head_size: int, eps: float) -> None:
        super().__init__()
        self.weight, self.eps = nn.Parameter(torch.ones(head_size)), eps

    def forward(self, x: Tensor) -> Tensor:
        """[batch, steps, heads × head_size] → the same"""
        heads = torch.unflatten(x, 2, (x.shape[2] // len(self.weight), len(self.weight)))
        return (heads / ((heads * heads).mean(3, keepdim=True) + self.eps).sqrt() * self.weight).flatten(2)
