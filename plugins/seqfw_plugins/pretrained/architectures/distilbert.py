"""DistilBERT: BERT under other names, with no segments, and a ReLU in its classifier."""

from typing import Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor

from seqfw import plugin
from seqfw.interfaces import CheckpointHead
from seqfw.layers import Activation
from seqfw_plugins.pretrained.architectures.bert import Bert


class DistilBert(Bert):
    class Options(plugin.Options):
        vocab_size: PositiveInt = 30522
        dim: PositiveInt = 768
        n_layers: PositiveInt = 6
        n_heads: PositiveInt = 12
        hidden_dim: PositiveInt = 3072
        activation: Activation = "gelu"
        dropout: float = Field(0.1, ge=0, lt=1)
        max_position_embeddings: PositiveInt = 512
        is_decoder: Literal[False] = False

    prefix = "distilbert"
    names = {
        "words": "embeddings.word_embeddings",
        "positions": "embeddings.position_embeddings",  # sinusoidal ones are stored too
        "norm": "embeddings.LayerNorm",
        "layers.{}.attention.query": "transformer.layer.{}.attention.q_lin",
        "layers.{}.attention.key": "transformer.layer.{}.attention.k_lin",
        "layers.{}.attention.value": "transformer.layer.{}.attention.v_lin",
        "layers.{}.attention.output": "transformer.layer.{}.attention.out_lin",
        "layers.{}.attention_norm": "transformer.layer.{}.sa_layer_norm",
        "layers.{}.feed_forward.up": "transformer.layer.{}.ffn.lin1",
        "layers.{}.feed_forward.down": "transformer.layer.{}.ffn.lin2",
        "layers.{}.output_norm": "transformer.layer.{}.output_layer_norm",
        "pooler": "pre_classifier",
    }

    def __init__(self, options: Options, head: CheckpointHead | None) -> None:
        as_bert = Bert.Options(
            vocab_size=options.vocab_size,
            hidden_size=options.dim,
            num_hidden_layers=options.n_layers,
            num_attention_heads=options.n_heads,
            intermediate_size=options.hidden_dim,
            hidden_act=options.activation,
            hidden_dropout_prob=options.dropout,
            max_position_embeddings=options.max_position_embeddings,
            type_vocab_size=0,
        )
        super().__init__(as_bert, head)

    def pool(self, states: Tensor, mask: Tensor) -> Tensor:
        return torch.relu(self.pooler(states[:, 0]))
