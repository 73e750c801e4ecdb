"""Causal self-attention with cached keys and values, and attention to the source if there is one.

With a source, the cache grows by a step at a time. A language model keeps its last `context` steps, and in
place of position encodings it lowers each score in line with the distance (ALiBi, Press et al. 2022), so that it
can go on for ever.
"""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn

from seqfw.control import Tensors, dynamic_size, is_static_one
from seqfw.interfaces import MASKED, Memory
from seqfw.layers import Dropout, Vocabulary
from seqfw_plugins.decoders.neural import NeuralDecoder, NeuralOptions
from seqfw_plugins.transformer import FeedForward, MultiHead, Positions, TransformerOptions


class _Cache(NamedTuple):
    """What one layer attends to. Both are [batch, heads, steps, head_size]."""

    keys: Tensor
    values: Tensor


def _packed(first: Tensor, caches: Iterable[_Cache]) -> Tensors:
    """A search carries flat tuples. The state is the position and the layers' caches of their own steps. The
    constants are the source's padding bias and the layers' caches of the source."""
    return first, *(tensor for cache in caches for tensor in cache)


def _unpacked(packed: Tensors) -> tuple[Tensor, list[_Cache]]:
    return packed[0], [_Cache(*packed[index : index + 2]) for index in range(1, len(packed), 2)]


class Transformer(NeuralDecoder):
    class Options(NeuralOptions, TransformerOptions):
        context: int = Field(128, ge=1)
        """How many earlier tokens a language model attends to."""

    slopes: Tensor

    def __init__(self, options: Options, vocabulary: Vocabulary, memory_size: int | None) -> None:
        super().__init__(options, vocabulary, memory_size, options.dim)
        self.window = None if memory_size else options.context
        self.positions = Positions(options.dim)
        self.dropout = Dropout(options.dropout)
        depth = range(options.layers)
        self.attentions: list[MultiHead] = nn.ModuleList(MultiHead(options, 3) for _ in depth)  # type: ignore[assignment]
        self.crossings: list[MultiHead] = nn.ModuleList(MultiHead(options, 1) for _ in depth if memory_size)  # type: ignore[assignment]
        self.sources = nn.ModuleList(nn.Linear(memory_size, 2 * options.dim) for _ in depth if memory_size)
        self.feed_forwards = nn.ModuleList(FeedForward(options) for _ in depth)
        self.norm = nn.LayerNorm(options.dim)
        slopes = 2 ** (-8 * torch.arange(0.5, options.heads) / options.heads)
        self.register_buffer("slopes", slopes[:, None, None], persistent=False)

    def start(self, like: Tensor, memory: Memory | None) -> tuple[Tensors, Tensors]:
        options, batch = self.options, like.shape[0]
        empty = self.bias.new_zeros(batch, options.heads, self.window or 0, options.dim // options.heads)
        state = _packed(self.bias.new_zeros(batch, 1), [_Cache(empty, empty)] * options.layers)
        if memory is None:
            return state, ()
        sources = []
        for crossing, projection in zip(self.crossings, self.sources, strict=True):
            keys, values = crossing.split(projection(memory.states))
            sources.append(_Cache(keys.contiguous(), values.contiguous()))
        return state, _packed(~memory.mask[:, None, None] * MASKED, sources)

    def read(self, tokens: Tensor, state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
        layers, state = self._layers(tokens, state, constants)
        return self.norm(layers[-1]), state

    def prime(self, tokens: Tensor, lengths: Tensor, state: Tensors, constants: Tensors) -> Tensors:
        # The rows are aligned at their ends. What stands before a row's start gets a negative position.
        kept = lengths.clamp(max=self.window)[:, None]
        steps = dynamic_size(kept)
        places = (lengths[:, None] - steps + torch.arange(steps, device=tokens.device)).clamp(min=0)
        _, caches = _unpacked(state)
        return self.read(tokens.gather(1, places), _packed((kept - steps).float(), caches), constants)[1]

    def layer_states(self, tokens: Tensor) -> list[Tensor]:
        return self._layers(tokens, *self.start(tokens, None))[0]

    def _layers(self, tokens: Tensor, state: Tensors, constants: Tensors) -> tuple[list[Tensor], Tensors]:
        (position, caches), steps = _unpacked(state), tokens.shape[1]
        positions = position if is_static_one(steps) else position + torch.arange(steps, device=tokens.device)
        x = self.embed(tokens)
        x = self.dropout(x if self.window else x + self.positions(positions))
        # One step may read all of a cache that grows, so it needs no mask.
        bias = None if is_static_one(steps) and not self.window else self._bias(positions, caches[0].keys.shape[2])
        layers, new_caches = [x], []
        for depth, attention in enumerate(self.attentions):
            queries, keys, values = attention.project(x)
            cache = _Cache(torch.cat([caches[depth].keys, keys], 2), torch.cat([caches[depth].values, values], 2))
            x = attention(x, queries, cache.keys, cache.values, bias)
            if self.window:  # the oldest steps leave it
                cache = _Cache(cache.keys.narrow(2, steps, self.window), cache.values.narrow(2, steps, self.window))
            new_caches.append(cache)
            if constants:
                x = self._read_source(depth, x, constants)
            x = self.feed_forwards[depth](x)
            layers.append(x)
        return layers, _packed(position + steps, new_caches)

    def _read_source(self, depth: int, x: Tensor, constants: Tensors) -> Tensor:
        padding_bias, sources = _unpacked(constants)
        [queries] = self.crossings[depth].project(x)
        attended: Tensor = self.crossings[depth](x, queries, sources[depth].keys, sources[depth].values, padding_bias)
        return attended

    def _bias(self, positions: Tensor, cached: int) -> Tensor:
        """Broadcasts to [batch, heads, steps, cached + steps]."""
        steps, device = positions.shape[1], positions.device
        distances = torch.arange(steps, device=device)[:, None] + cached - torch.arange(cached + steps, device=device)
        if not self.window:
            return (distances < 0) * MASKED
        reach = positions.clamp(0.0, float(self.window))[:, None, :, None]
        return torch.where((distances < 0) | (distances > reach), MASKED, -self.slopes * distances)
