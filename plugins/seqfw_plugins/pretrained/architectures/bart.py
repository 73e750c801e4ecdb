"""BART: an encoder and a decoder, with learnt positions, and layers that are normalised last."""

from functools import partial
from typing import ClassVar, Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn

from seqfw import plugin
from seqfw.control import Tensors
from seqfw.interfaces import Architecture, CheckpointHead, GeneratorArchitecture, Memory
from seqfw.layers import (
    Activation,
    CachedAttention,
    Dropout,
    FeedForward,
    GeneratorLayer,
    LayerStack,
    SourceAttention,
    causal_bias,
    step_positions,
)
from seqfw_plugins.pretrained.checkpoint.weights import joined_weights

_SIDES = ("encoder", "decoder")
_INPUT = "self_attn.q_proj+self_attn.k_proj+self_attn.v_proj"


class Bart(GeneratorArchitecture):
    class Options(plugin.Options):
        vocab_size: PositiveInt = 50265
        d_model: PositiveInt = 1024
        encoder_layers: PositiveInt = 12
        encoder_attention_heads: PositiveInt = 16
        encoder_ffn_dim: PositiveInt = 4096
        decoder_layers: PositiveInt = 12
        decoder_attention_heads: PositiveInt = 16
        decoder_ffn_dim: PositiveInt = 4096
        max_position_embeddings: PositiveInt = 1024
        activation_function: Activation = "gelu"
        dropout: float = Field(0.1, ge=0, lt=1)
        scale_embedding: bool = False
        tie_word_embeddings: bool = True
        decoder_start_token_id: int = Field(2, ge=0)
        is_decoder: Literal[False] = False
        # Older configs have these. Other values are those of mBART and Pegasus.
        normalize_before: Literal[False] = False
        add_final_layer_norm: Literal[False] = False
        prefix: Literal["", " "] | None = None

    has_encoder = True
    normalises_embeddings: ClassVar[bool] = True
    prefix = "model"
    names = {
        "words": "shared",
        "source_words": "encoder.embed_tokens",
        "scorer": "lm_head",
        "scores": "final_logits",
        **{
            f"{side}.{ours}": f"{side}.{theirs}"
            for side in _SIDES
            for ours, theirs in {
                "positions": "embed_positions",
                "norm": "layernorm_embedding",
                "layers.{}.attention.input": "layers.{}." + _INPUT,
                "layers.{}.attention.output": "layers.{}.self_attn.out_proj",
                "layers.{}.attention_norm": "layers.{}.self_attn_layer_norm",
                "layers.{}.crossing.query": "layers.{}.encoder_attn.q_proj",
                "layers.{}.crossing.key": "layers.{}.encoder_attn.k_proj",
                "layers.{}.crossing.value": "layers.{}.encoder_attn.v_proj",
                "layers.{}.crossing.output": "layers.{}.encoder_attn.out_proj",
                "layers.{}.crossing_norm": "layers.{}.encoder_attn_layer_norm",
                "layers.{}.feed_forward.up": "layers.{}.fc1",
                "layers.{}.feed_forward.down": "layers.{}.fc2",
                "layers.{}.output_norm": "layers.{}.final_layer_norm",
            }.items()
        },
    }

    def __init__(self, options: Options, tied: bool) -> None:
        super().__init__(options, tied)
        self.max_length, targets = options.max_position_embeddings, self.target_vocabulary()
        self.add_tables(targets or options.vocab_size, options.d_model, tied)
        if targets or not options.tie_word_embeddings:
            self.source_words = nn.Embedding.from_pretrained(torch.empty(options.vocab_size, self.size))
        self.scores = nn.ParameterDict({"bias": nn.Parameter(torch.empty(self.vocabulary))})
        self.encoder, self.decoder = (_Stack(options, side, self.normalises_embeddings) for side in _SIDES)

    def target_vocabulary(self) -> int | None:
        """Its size, where the decoder has one of its own."""
        return None

    def encode(self, ids: Tensor, mask: Tensor) -> Tensor:
        states: list[Tensor] = self.encoder((self.source_words or self.words)(ids), mask)[0]
        return states[-1]

    def start(self, batch: int, memory: Memory | None) -> tuple[Tensors, Tensors]:
        return self.decoder.layers.start(batch, memory)

    def forward(self, ids: Tensor, mask: Tensor, caches: Tensors, constants: Tensors) -> tuple[list[Tensor], Tensors]:
        read: tuple[list[Tensor], Tensors] = self.decoder(self.words(ids), mask, caches, constants)
        return read

    def logits(self, states: Tensor) -> Tensor:
        bias: Tensor = self.scores["bias"]
        return super().logits(states) + bias

    def convert(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        bias = weights.get("final_logits_bias", torch.zeros(self.vocabulary)).flatten()
        converted = _converted(weights, self.max_length) | {"final_logits.bias": bias}
        if "shared.weight" in weights:  # unless they are tied, each side has a table of its own
            converted.setdefault("encoder.embed_tokens.weight", weights["shared.weight"])
            converted["shared.weight"] = weights.get("decoder.embed_tokens.weight", weights["shared.weight"])
        return converted


class BartStates(Architecture):
    """Under a classifier or a reader, the decoder reads the text again, one step late, and gives the states."""

    Options = Bart.Options
    prefix = Bart.prefix
    names = {**Bart.names, "pooler": "classification_head.dense"}
    outputs = {**Architecture.outputs, "SequenceClassification": "classification_head.out_proj"}

    def __init__(self, options: Bart.Options, head: CheckpointHead | None) -> None:
        super().__init__(options, head)
        self.size, self.vocabulary = options.d_model, options.vocab_size
        self.max_length = options.max_position_embeddings
        self.words = nn.Embedding.from_pretrained(torch.empty(self.vocabulary, self.size))
        self.encoder, self.decoder = (_Stack(options, side, normalises=True) for side in _SIDES)
        if head == "SequenceClassification":
            self.pooler = nn.Linear(self.size, self.size)

    def forward(self, ids: Tensor, mask: Tensor, segments: Tensor) -> Tensor:
        source = self.encoder(self.words(ids), mask)[0][-1]
        _, constants = self.decoder.layers.start(ids.shape[0], Memory(source, mask, source[:, 0]))
        counts = mask.long().cumsum(1)
        in_order = torch.cat([ids[:, :1], ids], 1).scatter(1, counts * mask, ids)  # column 0 takes the padding
        earlier = torch.where(counts > 1, in_order.gather(1, counts - 1), self.options.decoder_start_token_id)
        states: Tensor = self.decoder(self.words(earlier), mask, (), constants)[0][-1]
        return states

    def pool(self, states: Tensor, mask: Tensor) -> Tensor:
        """From the state at the token that ends the text."""
        is_last = mask & (mask.long().cumsum(1) == mask.long().sum(1, keepdim=True))
        return torch.tanh(self.pooler((states * is_last[:, :, None]).sum(1)))

    def convert(self, weights: dict[str, Tensor]) -> dict[str, Tensor]:
        return _converted(weights, self.max_length)


class _Stack(nn.Module):
    def __init__(self, options: Bart.Options, side: str, normalises: bool) -> None:
        super().__init__()
        depth, heads, inner = (getattr(options, f"{side}_{key}") for key in ("layers", "attention_heads", "ffn_dim"))
        size, self.decodes = options.d_model, side == "decoder"
        norm = partial(nn.LayerNorm, size)
        self.scale: float = size**0.5 if options.scale_embedding else 1.0
        self.positions = nn.Embedding.from_pretrained(torch.empty(options.max_position_embeddings, size))
        self.norm, self.dropout = norm() if normalises else nn.Identity(), Dropout(options.dropout)
        self.layers = LayerStack()
        for _ in range(depth):
            attention = CachedAttention(size, heads, size // heads)
            crossing = SourceAttention(size, heads, size // heads) if self.decodes else None
            feed_forward = FeedForward(size, inner, options.activation_function)
            layer = GeneratorLayer(attention, feed_forward, norm, options.dropout, crossing, norm_first=False)
            self.layers.append(layer)

    def forward(
        self, words: Tensor, mask: Tensor, caches: Tensors = (), constants: Tensors = ()
    ) -> tuple[list[Tensor], Tensors]:
        """`words` [batch, steps, size] are the vectors of the last steps of `mask`."""
        steps = words.shape[1]
        x = self.dropout(self.norm(words * self.scale + self.positions(step_positions(mask, steps))))
        read: tuple[list[Tensor], Tensors] = self.layers(
            x, causal_bias(mask, steps) if self.decodes else mask, caches, constants
        )
        return read


def _converted(weights: dict[str, Tensor], positions: int) -> dict[str, Tensor]:
    """BART's tables of positions begin with two rows that it never reads."""
    joined = joined_weights(weights, _INPUT)
    return {name: weight[-positions:] if "embed_positions" in name else weight for name, weight in joined.items()}
