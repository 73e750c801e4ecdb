"""BERT, and so MiniLM, E5, BGE and LaBSE: learnt positions, and layers that are normalised last."""

from functools import partial
from typing import Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from seqfw import plugin
from seqfw.interfaces import Architecture, CheckpointHead
from seqfw.layers import Activation, Dropout, FeedForward, SelfAttention, TransformerLayer


class Bert(Architecture):
    class Options(plugin.Options):
        vocab_size: PositiveInt = 30522
        hidden_size: PositiveInt = 768
        num_hidden_layers: PositiveInt = 12
        num_attention_heads: PositiveInt = 12
        intermediate_size: PositiveInt = 3072
        hidden_act: Activation = "gelu"
        hidden_dropout_prob: float = Field(0.1, ge=0, lt=1)
        max_position_embeddings: PositiveInt = 512
        type_vocab_size: int = Field(2, ge=0)
        layer_norm_eps: float = 1e-12
        position_embedding_type: Literal["absolute"] = "absolute"
        is_decoder: Literal[False] = False

    prefix = "bert"
    names = {
        "words": "embeddings.word_embeddings",
        "positions": "embeddings.position_embeddings",
        "segments": "embeddings.token_type_embeddings",
        "norm": "embeddings.LayerNorm",
        "layers.{}.attention.query": "encoder.layer.{}.attention.self.query",
        "layers.{}.attention.key": "encoder.layer.{}.attention.self.key",
        "layers.{}.attention.value": "encoder.layer.{}.attention.self.value",
        "layers.{}.attention.output": "encoder.layer.{}.attention.output.dense",
        "layers.{}.attention_norm": "encoder.layer.{}.attention.output.LayerNorm",
        "layers.{}.feed_forward.up": "encoder.layer.{}.intermediate.dense",
        "layers.{}.feed_forward.down": "encoder.layer.{}.output.dense",
        "layers.{}.output_norm": "encoder.layer.{}.output.LayerNorm",
        "pooler": "pooler.dense",
    }

    def __init__(self, options: Options, head: CheckpointHead | None) -> None:
        super().__init__(options, head)
        self.size = size = options.hidden_size
        self.vocabulary, self.max_length = options.vocab_size, options.max_position_embeddings
        norm = partial(nn.LayerNorm, size, options.layer_norm_eps)
        # Most words are in no training text. Moving only the others would set them apart, and is slow.
        self.words = nn.Embedding.from_pretrained(torch.empty(options.vocab_size, size), freeze=True)
        self.positions = nn.Embedding(options.max_position_embeddings, size)
        self.segments = nn.Embedding(options.type_vocab_size, size) if options.type_vocab_size else None
        self.norm = norm()
        self.dropout = Dropout(options.hidden_dropout_prob)
        self.layers = nn.ModuleList()
        for _ in range(options.num_hidden_layers):
            attention = SelfAttention(size, options.num_attention_heads)
            feed_forward = FeedForward(size, options.intermediate_size, options.hidden_act)
            self.layers.append(TransformerLayer(attention, feed_forward, norm, options.hidden_dropout_prob))
        if head == "SequenceClassification":
            self.pooler = nn.Linear(size, size)

    def forward(self, ids: Tensor, mask: Tensor, segments: Tensor) -> Tensor:
        x: Tensor = self.words(ids) + self.positions(self.position_ids(ids, mask))
        if self.segments:
            x = x + self.segments(segments.clamp(max=self.segments.num_embeddings - 1))
        x = self.dropout(self.norm(x))
        bias = self.attention_bias(mask)
        for layer in self.layers:
            x = layer(x, bias)
        states: Tensor = x
        return states

    def position_ids(self, ids: Tensor, mask: Tensor) -> Tensor:
        return mask.long().cumsum(1) - 1

    def attention_bias(self, mask: Tensor) -> Tensor:
        return mask

    def pool(self, states: Tensor, mask: Tensor) -> Tensor:
        return torch.tanh(self.pooler(states[:, 0]))
