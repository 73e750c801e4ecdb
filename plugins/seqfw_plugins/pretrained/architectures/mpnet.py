"""MPNet: RoBERTa, with a learnt bias on attention for the distance between two tokens."""

from typing import Literal

from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from seqfw.interfaces import MASKED, CheckpointHead
from seqfw_plugins.pretrained.architectures.relative import distance_buckets
from seqfw_plugins.pretrained.architectures.roberta import Roberta

_FARTHEST = 128
"""Longer distances share its bucket."""


class MpNet(Roberta):
    class Options(Roberta.Options):
        vocab_size: PositiveInt = 30527
        type_vocab_size: Literal[0] = 0
        pad_token_id: Literal[1] = 1
        relative_attention_num_buckets: Literal[32] = 32

    prefix = "mpnet"
    names = {
        **Roberta.names,
        "layers.{}.attention.query": "encoder.layer.{}.attention.attn.q",
        "layers.{}.attention.key": "encoder.layer.{}.attention.attn.k",
        "layers.{}.attention.value": "encoder.layer.{}.attention.attn.v",
        "layers.{}.attention.output": "encoder.layer.{}.attention.attn.o",
        "layers.{}.attention_norm": "encoder.layer.{}.attention.LayerNorm",
        "distances": "encoder.relative_attention_bias",
    }
    buckets: Tensor

    def __init__(self, options: Options, head: CheckpointHead | None) -> None:
        super().__init__(options, head)
        self.distances = nn.Embedding(options.relative_attention_num_buckets, options.num_attention_heads)
        self.register_buffer("buckets", distance_buckets(32, _FARTHEST, both_ways=True), persistent=False)

    def attention_bias(self, mask: Tensor) -> Tensor:
        positions = mask.long().cumsum(1)
        ahead = (positions[:, None] - positions[:, :, None]).clamp(-_FARTHEST, _FARTHEST)  # [batch, query, key]
        learnt = functional.embedding(ahead + _FARTHEST, self.distances(self.buckets))
        return learnt.permute(0, 3, 1, 2) + ~mask[:, None, None] * MASKED
