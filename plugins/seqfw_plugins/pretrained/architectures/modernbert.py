"""ModernBERT: rotary positions, gated layers that are normalised first, and attention that is mostly local."""

from functools import partial
from typing import Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from seqfw import plugin
from seqfw.interfaces import MASKED, Architecture, CheckpointHead
from seqfw.layers import Activation, Dropout, FeedForward, Rotary, SelfAttention, TransformerLayer

Reach = Literal["full_attention", "sliding_attention"]


class Rope(plugin.Options):
    rope_type: Literal["default"] = "default"
    rope_theta: float


class ModernBert(Architecture):
    class Options(plugin.Options):
        vocab_size: PositiveInt = 50368
        hidden_size: PositiveInt = 768
        num_hidden_layers: PositiveInt = 22
        num_attention_heads: PositiveInt = 12
        intermediate_size: PositiveInt = 1152
        hidden_activation: Activation = "gelu"
        mlp_dropout: float = Field(0.0, ge=0, lt=1)
        max_position_embeddings: PositiveInt = 8192
        norm_eps: float = 1e-5
        norm_bias: bool = False
        attention_bias: bool = False
        mlp_bias: bool = False
        local_attention: PositiveInt = 128
        classifier_pooling: Literal["cls", "mean"] = "cls"
        classifier_activation: Activation = "gelu"
        classifier_bias: bool = False
        is_causal: Literal[False] = False
        is_decoder: Literal[False] = False
        rope_scaling: None = None
        position_embedding_type: str | None = None
        layer_norm_eps: float | None = None
        """Its first checkpoints have these two, which transformers does not read."""
        # transformers 5 writes these two, in place of the three after them.
        layer_types: list[Reach] | None = None
        rope_parameters: dict[Reach, Rope] | None = None
        global_attn_every_n_layers: PositiveInt = 3
        global_rope_theta: float = 160_000.0
        local_rope_theta: float | None = 10_000.0

    prefix = "model"
    names = {
        "words": "embeddings.tok_embeddings",
        "norm": "embeddings.norm",
        "layers.{}.attention_norm": "layers.{}.attn_norm",
        "layers.{}.attention.query": "layers.{}.attn.Wq",
        "layers.{}.attention.key": "layers.{}.attn.Wk",
        "layers.{}.attention.value": "layers.{}.attn.Wv",
        "layers.{}.attention.output": "layers.{}.attn.Wo",
        "layers.{}.output_norm": "layers.{}.mlp_norm",
        "layers.{}.feed_forward.up": "layers.{}.mlp.Wi",
        "layers.{}.feed_forward.down": "layers.{}.mlp.Wo",
        "final_norm": "final_norm",
        "head_dense": "head.dense",
        "head_norm": "head.norm",
    }
    outputs = {**Architecture.outputs, "QuestionAnswering": "classifier"}

    def __init__(self, options: Options, head: CheckpointHead | None) -> None:
        super().__init__(options, head)
        self.size = size = options.hidden_size
        self.vocabulary, self.max_length = options.vocab_size, options.max_position_embeddings
        self.head, self.reaches = head, _reaches(options)
        norm = partial(nn.LayerNorm, size, options.norm_eps, bias=options.norm_bias)
        self.words = nn.Embedding.from_pretrained(torch.empty(options.vocab_size, size), freeze=True)
        self.norm, self.final_norm = norm(), norm()
        self.dropout = Dropout(options.mlp_dropout)
        head_size = size // options.num_attention_heads
        self.rotary = nn.ModuleDict({reach: Rotary(head_size, theta) for reach, theta in _thetas(options).items()})
        self.layers = nn.ModuleList()
        for _ in self.reaches:
            attention = SelfAttention(size, options.num_attention_heads, options.attention_bias)
            gated = FeedForward(size, options.intermediate_size, options.hidden_activation, True, options.mlp_bias)
            self.layers.append(TransformerLayer(attention, gated, norm, options.mlp_dropout, norm_first=True))
        self.layers[0].attention_norm = nn.Identity()  # the embeddings have just been normalised
        if head:
            self.head_dense, self.head_norm = nn.Linear(size, size, options.classifier_bias), norm()

    def forward(self, ids: Tensor, mask: Tensor, segments: Tensor) -> Tensor:
        positions = mask.long().cumsum(1) - 1
        far = (positions[:, None] - positions[:, :, None]).abs() > self.options.local_attention // 2
        padding = ~mask[:, None, None] * MASKED
        biases = {"full_attention": padding, "sliding_attention": padding + far[:, None] * MASKED}
        rotations = {reach: rotary(positions) for reach, rotary in self.rotary.items()}
        x: Tensor = self.dropout(self.norm(self.words(ids)))
        for layer, reach in zip(self.layers, self.reaches, strict=True):
            x = layer(x, biases[reach], rotations[reach])
        x = self.final_norm(x)
        return self._head(x) if self.head in ("TokenClassification", "QuestionAnswering") else x

    def pool(self, states: Tensor, mask: Tensor) -> Tensor:
        if self.options.classifier_pooling == "cls":
            return self._head(states[:, 0])
        return self._head((states * mask[:, :, None]).sum(1) / mask.sum(1, keepdim=True))

    def _head(self, x: Tensor) -> Tensor:
        activation = FeedForward.activations[self.options.classifier_activation]
        output: Tensor = self.head_norm(activation(self.head_dense(x)))
        return output

    def convert(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        """A checkpoint keeps the queries', keys' and values' weights in one matrix."""
        for name in [name for name in weights if ".Wqkv." in name]:
            for part, weight in zip(("Wq", "Wk", "Wv"), weights[name].chunk(3), strict=True):
                weights[name.replace("Wqkv", part)] = weight
        return weights


def _reaches(options: ModernBert.Options) -> list[Reach]:
    every, depths = options.global_attn_every_n_layers, range(options.num_hidden_layers)
    return options.layer_types or ["sliding_attention" if depth % every else "full_attention" for depth in depths]


def _thetas(options: ModernBert.Options) -> dict[Reach, float]:
    thetas: dict[Reach, float] = {
        "full_attention": options.global_rope_theta,
        "sliding_attention": options.local_rope_theta or options.global_rope_theta,
    }
    return thetas | {reach: rope.rope_theta for reach, rope in (options.rope_parameters or {}).items()}
