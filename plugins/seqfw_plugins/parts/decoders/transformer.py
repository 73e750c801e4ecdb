"""Causal self-attention with cached keys and values, and attention to the source if there is one.

With a source, the cache grows by a step at a time. A source's hypotheses write to one cache, and each has a bias
that hides what the others wrote. So a beam reorders those biases, and no keys or values.

A language model keeps its last `context` steps, and in place of position encodings it lowers each score in line with
the distance (ALiBi, Press et al. 2022), so that it can go on for ever.
"""

import torch
from pydantic import Field
from torch import Tensor, nn

from seqfw.control import Tensors, dynamic_size
from seqfw.interfaces import MASKED, Memory
from seqfw.layers import Dropout, Vocabulary, split_heads
from seqfw_plugins.parts.decoders.neural import NeuralDecoder, NeuralOptions
from seqfw_plugins.parts.transformer import FeedForward, MultiHead, Positions, TransformerOptions


class Transformer(NeuralDecoder):
    """The state is that bias, or a language model's position; and then each layer's keys and values. The constants are
    the source's mask, and each layer's keys and values of it."""

    class Options(NeuralOptions, TransformerOptions):
        context: int = Field(128, ge=1)
        """How many earlier tokens a language model attends to."""

    slopes: Tensor

    def __init__(self, options: Options, vocabulary: Vocabulary, memory_size: int | None) -> None:
        super().__init__(options, vocabulary, memory_size, options.dim)
        self.window = None if memory_size else options.context
        self.shares_among_hypotheses = bool(memory_size)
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
        state = self.bias.new_zeros(batch, 1 if memory is None else 0), *[empty] * (2 * options.layers)
        if memory is None:
            return state, ()
        sources = (part for projection in self.sources for part in projection(memory.states).chunk(2, 2))
        return state, (memory.mask.int(), *(split_heads(part, options.heads).contiguous() for part in sources))

    def forward(self, token: Tensor, state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
        if self.window:
            return super().forward(token, state, constants)
        hidden, caches = state[0], state[1:]
        inputs, cached = caches[0].shape[0], caches[0].shape[2]
        x = self.embed(token).reshape(inputs, -1, self.options.dim)
        places = torch.arange(x.shape[1], device=x.device)
        others = ((places[:, None] != places) * MASKED).expand(inputs, -1, -1).flatten(0, 1)
        hidden = torch.cat([hidden, others], 1)
        x = x + self.positions(torch.full((1,), cached, device=x.device).div(places[-1] + 1, rounding_mode="trunc"))
        layers, caches = self._layers(x, hidden.reshape(inputs, 1, x.shape[1], hidden.shape[1]), caches, constants)
        return self.logits(self.norm(layers[-1]).flatten(0, 1)), (hidden, *caches)

    def read(self, tokens: Tensor, state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
        layers, state = self._read(tokens, state, constants)
        return self.norm(layers[-1]), state

    def prime(self, tokens: Tensor, lengths: Tensor, state: Tensors, constants: Tensors) -> Tensors:
        # The rows are aligned at their ends. What stands before a row's start gets a negative position.
        kept = lengths.clamp(max=self.window)[:, None]
        steps = dynamic_size(kept)
        places = (lengths[:, None] - steps + torch.arange(steps, device=tokens.device)).clamp(min=0)
        return self.read(tokens.gather(1, places), ((kept - steps).float(), *state[1:]), constants)[1]

    def layer_states(self, tokens: Tensor) -> list[Tensor]:
        return self._read(tokens, *self.start(tokens, None))[0]

    def _read(self, tokens: Tensor, state: Tensors, constants: Tensors) -> tuple[list[Tensor], Tensors]:
        steps, cached, x = tokens.shape[1], state[1].shape[2], self.embed(tokens)
        places = torch.arange(steps, device=tokens.device)
        distances = places[:, None] + cached - torch.arange(cached + steps, device=tokens.device)
        if not self.window:
            layers, caches = self._layers(
                x + self.positions(places + cached), (distances < 0) * MASKED, state[1:], constants
            )
            return layers, (x.new_zeros(x.shape[0], cached + steps), *caches)
        reach = (state[0] + places).clamp(0.0, float(self.window))[:, None, :, None]
        bias = torch.where((distances < 0) | (distances > reach), MASKED, -self.slopes * distances)
        layers, caches = self._layers(x, bias, state[1:], constants)
        return layers, (state[0] + steps, *(part.narrow(2, steps, self.window) for part in caches))  # the oldest leave

    def _layers(self, x: Tensor, bias: Tensor, caches: Tensors, constants: Tensors) -> tuple[list[Tensor], Tensors]:
        layers = [self.dropout(x)]
        longer: Tensors = ()
        for depth, attention in enumerate(self.attentions):
            x, cache = attention(layers[-1], bias=bias, cache=caches[2 * depth : 2 * depth + 2])
            if constants:
                x, _ = self.crossings[depth](x, *constants[2 * depth + 1 : 2 * depth + 3], mask=constants[0])
            layers, longer = [*layers, self.feed_forwards[depth](x)], longer + cache
        return layers, longer
