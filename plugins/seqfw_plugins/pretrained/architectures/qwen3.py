"""Qwen 3: a Llama that normalises each head's queries and keys."""

from typing import Any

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
        self.query_norm, self.key_norm = (nn.RMSNorm(head_size, options.rms_norm_eps) for _ in range(2))

    def project(self, x: Tensor) -> Tensors:
        queries, keys, values = super().project(x)
        queries = self.query_norm(queries.unflatten(2, (self.heads * self.groups, self.head_size)))
        keys = self.key_norm(keys.unflatten(2, (self.heads, self.head_size)))
        return queries.flatten(2), keys.flatten(2), values
