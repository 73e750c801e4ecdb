"""T5 and Flan-T5: an encoder and a decoder, with a learnt bias on attention in place of positions."""

from functools import partial
from typing import Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from seqfw import plugin
from seqfw.control import Tensors
from seqfw.interfaces import MASKED, GeneratorArchitecture, Memory
from seqfw.layers import (
    Activation,
    CachedAttention,
    FeedForward,
    GeneratorLayer,
    LayerStack,
    SourceAttention,
    causal_bias,
)
from seqfw_plugins.pretrained.architectures.relative import distance_buckets
from seqfw_plugins.pretrained.checkpoint.weights import joined_weights

_ACTIVATIONS: dict[str, Activation] = {"relu": "relu", "gelu": "gelu", "gated-gelu": "gelu_new", "gated-silu": "silu"}
_MAX_LENGTH = 1 << 14
"""It has no last position. Its tokenizer's config usually says how much it was trained to read."""


class T5(GeneratorArchitecture):
    class Options(plugin.Options):
        vocab_size: PositiveInt = 32128
        d_model: PositiveInt = 512
        d_kv: PositiveInt = 64
        d_ff: PositiveInt = 2048
        num_layers: PositiveInt = 6
        num_decoder_layers: PositiveInt | None = None
        num_heads: PositiveInt = 8
        relative_attention_num_buckets: PositiveInt = 32
        relative_attention_max_distance: PositiveInt = 128
        feed_forward_proj: Literal["relu", "gelu", "gated-gelu", "gated-silu"] = "relu"
        dropout_rate: float = Field(0.1, ge=0, lt=1)
        layer_norm_epsilon: float = 1e-6
        tie_word_embeddings: bool = True
        is_decoder: Literal[False] = False
        dense_act_fn: Activation | None = None
        is_gated_act: bool | None = None
        """By default, these two follow from `feed_forward_proj`."""
        # transformers 5 writes this. Earlier, tying said it.
        scale_decoder_outputs: bool | None = None

    has_encoder = True
    prefix = "transformer"
    names = {
        "words": "shared",
        "scorer": "lm_head",
        **{
            f"{side}.{ours}": f"{side}.{theirs}"
            for side, last in (("encoder", "block.{}.layer.1"), ("decoder", "block.{}.layer.2"))
            for ours, theirs in {
                "distances": "block.0.layer.0.SelfAttention.relative_attention_bias",
                "layers.{}.attention_norm": "block.{}.layer.0.layer_norm",
                "layers.{}.attention.input": "block.{}.layer.0.SelfAttention.q+k+v",
                "layers.{}.attention.output": "block.{}.layer.0.SelfAttention.o",
                "layers.{}.crossing_norm": "block.{}.layer.1.layer_norm",
                "layers.{}.crossing.query": "block.{}.layer.1.EncDecAttention.q",
                "layers.{}.crossing.key": "block.{}.layer.1.EncDecAttention.k",
                "layers.{}.crossing.value": "block.{}.layer.1.EncDecAttention.v",
                "layers.{}.crossing.output": "block.{}.layer.1.EncDecAttention.o",
                "layers.{}.output_norm": f"{last}.layer_norm",
                "layers.{}.feed_forward.up": f"{last}.DenseReluDense.wi",
                "layers.{}.feed_forward.down": f"{last}.DenseReluDense.wo",
                "norm": "final_layer_norm",
            }.items()
        },
    }

    def __init__(self, options: Options, tied: bool) -> None:
        super().__init__(options, tied)
        self.max_length = _MAX_LENGTH
        self.add_tables(options.vocab_size, options.d_model, tied)
        scaled = options.tie_word_embeddings if options.scale_decoder_outputs is None else options.scale_decoder_outputs
        self.scale: float = self.size**-0.5 if scaled else 1.0
        self.encoder = _Stack(options, options.num_layers, decodes=False)
        self.decoder = _Stack(options, options.num_decoder_layers or options.num_layers, decodes=True)

    def encode(self, ids: Tensor, mask: Tensor) -> Tensor:
        bias = self.encoder.bias(ids.shape[1], ids.shape[1]) + ~mask[:, None, None] * MASKED
        depths, _ = self.encoder.layers(self.words(ids), bias)
        states: Tensor = self.encoder.norm(depths[-1])
        return states

    def start(self, batch: int, memory: Memory | None) -> tuple[Tensors, Tensors]:
        return self.decoder.layers.start(batch, memory)

    def forward(self, ids: Tensor, mask: Tensor, caches: Tensors, constants: Tensors) -> tuple[list[Tensor], Tensors]:
        bias = self.decoder.bias(ids.shape[1], mask.shape[1]) + causal_bias(mask, ids.shape[1])
        states, longer = self.decoder.layers(self.words(ids), bias, caches, constants)
        return [*states[:-1], self.decoder.norm(states[-1])], longer

    def logits(self, states: Tensor) -> Tensor:
        return super().logits(states * self.scale)

    def convert(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        joined = joined_weights(weights, "q+k+v", "wi_0+wi_1")
        return {name.replace("wi_0+wi_1", "wi"): weight for name, weight in joined.items()}


class _Stack(nn.Module):
    buckets: Tensor

    def __init__(self, options: T5.Options, depth: int, decodes: bool) -> None:
        super().__init__()
        size, heads, count = options.d_model, options.num_heads, options.relative_attention_num_buckets
        norm, kind = partial(nn.RMSNorm, size, options.layer_norm_epsilon), options.feed_forward_proj
        gated = kind.startswith("gated") if options.is_gated_act is None else options.is_gated_act
        activation = options.dense_act_fn or _ACTIVATIONS[kind]
        self.farthest = options.relative_attention_max_distance
        self.register_buffer("buckets", distance_buckets(count, self.farthest, not decodes), persistent=False)
        self.distances, self.norm = nn.Embedding(count, heads), norm()
        self.layers = LayerStack()
        for _ in range(depth):
            attention = CachedAttention(size, heads, options.d_kv, bias=False, scale=1.0)
            crossing = SourceAttention(size, heads, options.d_kv, bias=False, scale=1.0) if decodes else None
            feed_forward = FeedForward(size, options.d_ff, activation, gated, bias=False)
            self.layers.append(GeneratorLayer(attention, feed_forward, norm, options.dropout_rate, crossing))

    def bias(self, steps: int, total: int) -> Tensor:
        """[1, heads, steps, total] For the last `steps` of `total` steps."""
        queries = torch.arange(steps, device=self.buckets.device)[:, None] + total - steps
        ahead = (torch.arange(total, device=queries.device) - queries).clamp(-self.farthest, self.farthest)
        return functional.embedding(ahead + self.farthest, self.distances(self.buckets)).permute(2, 0, 1)[None]
