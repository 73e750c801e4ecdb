"""MPNet: RoBERTa, with a learnt bias on attention for the distance between two tokens."""

import math
from typing import Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from seqfw.interfaces import CheckpointHead
from seqfw_plugins.architectures.roberta import Roberta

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
        self.register_buffer("buckets", _bucket(torch.arange(-_FARTHEST, _FARTHEST + 1)), persistent=False)

    def attention_bias(self, mask: Tensor) -> Tensor:
        positions = mask.long().cumsum(1)
        ahead = (positions[:, None] - positions[:, :, None]).clamp(-_FARTHEST, _FARTHEST)  # [batch, query, key]
        learnt = functional.embedding(ahead + _FARTHEST, self.distances(self.buckets))
        return learnt.permute(0, 3, 1, 2) + super().attention_bias(mask)


def _bucket(ahead: Tensor) -> Tensor:
    """Each direction has 16 buckets: one for each distance below 8, and 8 that widen geometrically."""
    distance = ahead.abs()
    widening = 8 + (torch.log(distance.clamp(min=8) / 8) / math.log(_FARTHEST / 8) * 8).long()
    return 16 * (ahead > 0) + torch.where(distance < 8, distance, widening.clamp(max=15))
