"""Llama, and so SmolLM: rotary positions, grouped queries, RMS norm and gated layers."""

import math
from functools import partial
from typing import Literal

from pydantic import PositiveFloat, PositiveInt
from torch import Tensor, nn

from seqfw import plugin
from seqfw.control import Tensors
from seqfw.interfaces import GeneratorArchitecture, Memory
from seqfw.layers import (
    Activation,
    CachedAttention,
    FeedForward,
    GeneratorLayer,
    LayerStack,
    Rotary,
    causal_bias,
    step_positions,
)
from seqfw_plugins.pretrained.checkpoint.weights import joined_weights


class _Rope(plugin.Options):
    rope_type: Literal["default", "llama3"] = "default"
    rope_theta: float | None = None
    factor: PositiveFloat = 1.0
    low_freq_factor: PositiveFloat = 1.0
    high_freq_factor: PositiveFloat = 4.0
    original_max_position_embeddings: PositiveInt = 8192

    def scaled(self, frequencies: Tensor) -> Tensor:
        """Llama 3 slows the dimensions that turn few times over the original length, and blends those between."""
        if self.rope_type == "default":
            return frequencies
        turns = frequencies.abs() * self.original_max_position_embeddings / (2 * math.pi)
        blend = ((turns - self.low_freq_factor) / (self.high_freq_factor - self.low_freq_factor)).clamp(0, 1)
        return frequencies * (blend + (1 - blend) / self.factor)


class Llama(GeneratorArchitecture):
    class Options(plugin.Options):
        vocab_size: PositiveInt = 32000
        hidden_size: PositiveInt = 4096
        num_hidden_layers: PositiveInt = 32
        num_attention_heads: PositiveInt = 32
        num_key_value_heads: PositiveInt | None = None
        head_dim: PositiveInt | None = None
        intermediate_size: PositiveInt = 11008
        hidden_act: Activation = "silu"
        max_position_embeddings: PositiveInt = 2048
        rms_norm_eps: float = 1e-6
        attention_bias: bool = False
        mlp_bias: bool = False
        tie_word_embeddings: bool = False
        is_decoder: bool = False
        """It is one either way."""
        # transformers 5 writes this, in place of the next two.
        rope_parameters: _Rope | None = None
        rope_scaling: _Rope | None = None
        rope_theta: float = 10_000.0

    prefix = "model"
    names = {
        "words": "embed_tokens",
        "layers.{}.attention_norm": "layers.{}.input_layernorm",
        "layers.{}.attention.input": "layers.{}.self_attn.q_proj+k_proj+v_proj",
        "layers.{}.attention.output": "layers.{}.self_attn.o_proj",
        "layers.{}.output_norm": "layers.{}.post_attention_layernorm",
        "layers.{}.feed_forward.up": "layers.{}.mlp.gate_proj+up_proj",
        "layers.{}.feed_forward.down": "layers.{}.mlp.down_proj",
        "norm": "norm",
        "scorer": "lm_head",
    }

    def __init__(self, options: Options, tied: bool) -> None:
        super().__init__(options, tied)
        size, heads = options.hidden_size, options.num_attention_heads
        head_size = options.head_dim or size // heads
        self.max_length = options.max_position_embeddings
        self.groups = heads // (options.num_key_value_heads or heads)
        self.add_tables(options.vocab_size, size, tied)
        norm = partial(nn.RMSNorm, size, options.rms_norm_eps)
        rope = options.rope_scaling or options.rope_parameters or _Rope()
        self.rotary, self.norm = Rotary(head_size, rope.rope_theta or options.rope_theta), norm()
        self.rotary.frequencies = rope.scaled(self.rotary.frequencies)
        self.layers = LayerStack()
        for _ in range(options.num_hidden_layers):
            attention = self.attention(heads, head_size)
            gated = FeedForward(size, options.intermediate_size, options.hidden_act, True, options.mlp_bias)
            self.layers.append(GeneratorLayer(attention, gated, norm, dropout=0))

    def attention(self, heads: int, head_size: int) -> CachedAttention:
        options = self.options
        return CachedAttention(self.size, heads, head_size, options.num_key_value_heads, options.attention_bias)

    def start(self, batch: int, memory: Memory | None) -> tuple[Tensors, Tensors]:
        return self.layers.start(batch)

    def forward(self, ids: Tensor, mask: Tensor, caches: Tensors, constants: Tensors) -> tuple[list[Tensor], Tensors]:
        rotation = self.rotary(step_positions(mask, ids.shape[1]))
        bias = causal_bias(mask, ids.shape[1], self.groups)
        states, longer = self.layers(self.words(ids), bias, caches, rotation=rotation)
        return [*states[:-1], self.norm(states[-1])], longer

    def convert(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        return joined_weights(weights, "q_proj+k_proj+v_proj", "gate_proj+up_proj")
