"""Causal self-attention with cached keys and values, and attention to the source if there is one.

The state is each row's position, then each layer's keys and values. With a source, they grow by a step at a
time. A language model keeps the last `context` of them, and in place of position encodings it lowers each
score in line with the distance (ALiBi, Press et al. 2022), so that it can go on for ever.
"""

import torch
from pydantic import Field
from torch import Tensor, nn

from seqfw.control import Tensors, is_one, largest
from seqfw.interfaces import Memory
from seqfw.interfaces.attention import MASKED
from seqfw.layers import Dropout, Vocabulary
from seqfw_plugins.decoders.neural import NeuralDecoder, NeuralOptions
from seqfw_plugins.transformer import FeedForward, MultiHead, Positions, TransformerOptions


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
        cache = self.bias.new_zeros(batch, options.heads, self.window or 0, options.dim // options.heads)
        state = self.bias.new_zeros(batch, 1), *[cache] * (2 * options.layers)
        if memory is None:
            return state, ()
        pairs = zip(self.crossings, self.sources, strict=True)
        source = [part.contiguous() for crossing, linear in pairs for part in crossing.split(linear(memory.states))]
        return state, (~memory.mask[:, None, None] * MASKED, *source)

    def read(self, tokens: Tensor, state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
        layers, state = self._layers(tokens, state, constants)
        return self.norm(layers[-1]), state

    def prime(self, tokens: Tensor, lengths: Tensor, state: Tensors, constants: Tensors) -> Tensors:
        # The rows are aligned at their ends. What stands before a row's start gets a negative position.
        kept = lengths.clamp(max=self.window)[:, None]
        steps = largest(kept)
        places = (lengths[:, None] - steps + torch.arange(steps, device=tokens.device)).clamp(min=0)
        return self.read(tokens.gather(1, places), ((kept - steps).float(), *state[1:]), constants)[1]

    def layer_states(self, tokens: Tensor) -> list[Tensor]:
        return self._layers(tokens, *self.start(tokens, None))[0]

    def _layers(self, tokens: Tensor, state: Tensors, constants: Tensors) -> tuple[list[Tensor], Tensors]:
        steps = tokens.shape[1]
        positions = state[0] if is_one(steps) else state[0] + torch.arange(steps, device=tokens.device)
        x = self.embed(tokens)
        x = self.dropout(x if self.window else x + self.positions(positions))
        bias = None if is_one(steps) and not self.window else self._bias(positions, state[1].shape[2])
        layers, after = [x], [state[0] + steps]
        for depth, attention in enumerate(self.attentions):
            queries, *new = attention.project(x)
            cache = [torch.cat(pair, 2) for pair in zip(state[1 + 2 * depth :], new, strict=False)]
            after += [part.narrow(2, steps, self.window) for part in cache] if self.window else cache
            x = attention(x, queries, *cache, bias)
            if constants:
                crossing = self.crossings[depth]
                x = crossing(x, *crossing.project(x), *constants[1 + 2 * depth : 3 + 2 * depth], constants[0])
            x = self.feed_forwards[depth](x)
            layers.append(x)
        return layers, tuple(after)

    def _bias(self, positions: Tensor, cached: int) -> Tensor:
        """Broadcasts to [batch, heads, steps, cached + steps]."""
        steps, device = positions.shape[1], positions.device
        distances = torch.arange(steps, device=device)[:, None] + cached - torch.arange(cached + steps, device=device)
        if not self.window:
            return (distances < 0) * MASKED
        reach = positions.clamp(0.0, float(self.window))[:, None, :, None]
        return torch.where((distances < 0) | (distances > reach), MASKED, -self.slopes * distances)
