"""Qwen 2 and 2.5: a Llama whose queries, keys and values have biases."""

from typing import Literal

from pydantic import PositiveInt

from seqfw.layers import CachedAttention
from seqfw_plugins.pretrained.architectures.llama import Llama


class Qwen2(Llama):
    class Options(Llama.Options):
        vocab_size: PositiveInt = 151936
        num_key_value_heads: PositiveInt | None = 32
        intermediate_size: PositiveInt = 22016
        max_position_embeddings: PositiveInt = 32768
        mlp_bias: Literal[False] = False
        use_mrope: Literal[False] = False
        layer_types: list[Literal["full_attention"]] | None = None
        use_sliding_window: Literal[False] = False
        sliding_window: int | None = None
        max_window_layers: int | None = None
        """These two count only with `use_sliding_window`."""

    def attention(self, heads: int, head_size: int) -> CachedAttention:
        return CachedAttention(self.size, heads, head_size, self.options.num_key_value_heads, output_bias=False)
