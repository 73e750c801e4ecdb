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
from seqfw.layers import Dropout, SourceAttention, Vocabulary
from seqfw_plugins.parts.decoders.neural import NeuralDecoder, NeuralOptions
from seqfw_plugins.parts.transformer import Positions, TransformerOptions, layer_stack, self_attentions


class Transformer(NeuralDecoder):
    """The state is that bias, or a language model's position; and then each layer's keys and values. The constants are
    those of its `LayerStack`."""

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
        dim, heads, depth = options.dim, options.heads, range(options.layers)
        attentions = self_attentions(options)
        crossings = [SourceAttention(dim, heads, dim // heads, projects=False) for _ in depth if memory_size]
        # One matrix makes a layer's keys and values, from a source of any width.
        self.sources = nn.ModuleList(nn.Linear(memory_size, 2 * dim) for _ in depth if memory_size)
        self.layers = layer_stack(options, attentions, crossings)
        self.norm = nn.LayerNorm(options.dim)
        slopes = 2 ** (-8 * torch.arange(0.5, options.heads) / options.heads)
        self.register_buffer("slopes", slopes[:, None, None], persistent=False)

    def start(self, like: Tensor, memory: Memory | None) -> tuple[Tensors, Tensors]:
        batch = like.shape[0]
        caches, _ = self.layers.start(batch, steps=self.window or 0)
        if memory is None:
            return (self.bias.new_zeros(batch, 1), *caches), ()
        sources: Tensors = ()
        for layer, projection in zip(self.layers, self.sources, strict=True):
            assert layer.crossing
            sources += layer.crossing.split(*projection(memory.states).chunk(2, 2))
        return (self.bias.new_zeros(batch, 0), *caches), (*sources, memory.mask.int())

    def forward(self, token: Tensor, state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
        if self.window:
            return super().forward(token, state, constants)
        hidden, caches = state[0], state[1:]
        inputs, cached = caches[0].shape[0], caches[0].shape[2]
        x = self.embed(token).reshape(inputs, -1, self.options.dim)
        places = torch.arange(x.shape[1], device=x.device)
        others = ((places[:, None] != places) * MASKED).expand(inputs, -1, -1).flatten(0, 1)
        hidden = torch.cat([hidden, others], 1)
        position = torch.scalar_tensor(cached, device=x.device) / (places[-1] + 1)
        bias = hidden.reshape(inputs, 1, x.shape[1], -1)
        layers, caches = self.layers(self.dropout(x + self.positions(position)), bias, caches, constants)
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
            x = self.dropout(x + self.positions(places + cached))
            layers, caches = self.layers(x, (distances < 0) * MASKED, state[1:], constants)
            return layers, (x.new_zeros(x.shape[0], cached + steps), *caches)
        reach = (state[0] + places).clamp(0.0, float(self.window))[:, None, :, None]
        bias = torch.where((distances < 0) | (distances > reach), MASKED, -self.slopes * distances)
        layers, caches = self.layers(self.dropout(x), bias, state[1:])
        return layers, (state[0] + steps, *(part.narrow(2, steps, self.window) for part in caches))  # the oldest leave
