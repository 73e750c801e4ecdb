"""Any cell as a decoder.

The encoder's last state starts it. With no attention, that state is also fed to every step, and is all that
it knows of the source. With attention, each step's output is joined to what it reads of the encoder's states.
"""

import torch
from pydantic import Field
from torch import Tensor, nn

from seqfw import SeqfwError, plugin
from seqfw.control import Tensors, where_rows
from seqfw.interfaces import Attention, Cell, Memory
from seqfw.layers import Dropout, Vocabulary, unroll
from seqfw_plugins.parts.decoders.neural import NeuralDecoder, NeuralOptions


class Recurrent(NeuralDecoder):
    class Options(NeuralOptions):
        cell: plugin.Part = plugin.slot("cell", "lstm")
        """The recurrent step."""
        attention: plugin.Part | None = plugin.slot("attention", "none")
        """How a step reads the source."""
        dim: int = Field(192, ge=1)
        """The width of a token's embedding."""
        hidden: int = Field(256, ge=1)
        """The state's width."""
        layers: int = Field(1, ge=1)
        """How many are stacked."""
        dropout: float = Field(0.2, ge=0, lt=1)
        """On each layer's input, and on the output."""

    def __init__(self, options: Options, vocabulary: Vocabulary, memory_size: int | None) -> None:
        super().__init__(options, vocabulary, memory_size, options.dim)
        if options.attention and not memory_size:
            raise SeqfwError(f"{options.attention} has no source to read here. Set {options.attention.place}=none.")
        read_size = (memory_size or 0) if options.attention else 0
        fed_size = (memory_size or 0) - read_size
        sizes = [options.dim + fed_size] + [options.hidden] * (options.layers - 1)
        self.cells: list[Cell] = nn.ModuleList(options.cell.create(Cell, size, options.hidden) for size in sizes)  # type: ignore[assignment]
        self.bridge = nn.Linear(memory_size, options.layers * options.hidden) if memory_size else None
        self.attention = options.attention and options.attention.create(Attention, options.hidden, memory_size)
        joined = options.hidden + read_size
        self.output = nn.Linear(joined, options.dim) if joined != options.dim else nn.Identity()
        self.dropout = Dropout(options.dropout)

    def start(self, like: Tensor, memory: Memory | None) -> tuple[Tensors, Tensors]:
        states = [list(cell.initial_state(self.bias.new_zeros(like.shape[0], 1))) for cell in self.cells]
        constants: Tensors = ()
        if memory and self.bridge:
            for state, first in zip(states, self.bridge(memory.last).tanh().chunk(len(states), 1), strict=True):
                state[0] = first
            constants = (memory.last[:, None],)
            if self.attention:
                constants = self.attention.keys(memory.states), memory.states, memory.mask
        return tuple(part for state in states for part in state), constants

    def read(self, tokens: Tensor, state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
        layers, state = self._layers(tokens, state, constants, None)
        x = layers[-1]
        if self.attention:
            x = torch.cat([x, self.attention(x, *constants)], 2)
        return self.output(self.dropout(x)), state

    def prime(self, tokens: Tensor, lengths: Tensor, state: Tensors, constants: Tensors) -> Tensors:
        return where_rows(lengths > 0, self._layers(tokens, state, constants, lengths.clamp(min=1))[1], state)

    def layer_states(self, tokens: Tensor) -> list[Tensor]:
        return self._layers(tokens, *self.start(tokens, None), None)[0]

    def _layers(
        self, tokens: Tensor, state: Tensors, constants: Tensors, lengths: Tensor | None
    ) -> tuple[list[Tensor], Tensors]:
        x = self.embed(tokens)
        if constants and not self.attention:
            x = torch.cat([x, constants[0].expand(-1, x.shape[1], -1)], 2)
        after: list[Tensor] = []
        layers, each = [x], len(state) // len(self.cells)
        for depth, cell in enumerate(self.cells):
            x, last = unroll(cell, self.dropout(x), state[depth * each : (depth + 1) * each], lengths)
            layers.append(x)
            after += last
        return layers, tuple(after)
