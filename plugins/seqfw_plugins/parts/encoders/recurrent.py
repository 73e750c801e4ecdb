"""Any cell, stacked, in one direction or both."""

import torch
from pydantic import Field
from torch import Tensor, nn

from seqfw import plugin
from seqfw.interfaces import Cell, Encoder
from seqfw.layers import Dropout, unroll, unroll_both_ways


class Recurrent(Encoder):
    class Options(plugin.Options):
        cell: plugin.Part = plugin.slot("cell", "lstm")
        """The recurrent step."""
        hidden: int = Field(128, ge=1)
        """The state's width, in each direction."""
        layers: int = Field(1, ge=1)
        """How many are stacked."""
        bidirectional: bool = False
        """Join a forward and a backward pass."""
        dropout: float = Field(0.2, ge=0, lt=1)
        """Between layers."""

        def without_effect(self) -> dict[str, str]:
            return {"dropout": "it acts between layers, and there is one"} if self.layers == 1 else {}

    def __init__(self, options: Options, input_size: int) -> None:
        super().__init__(options, input_size)
        directions = 1 + options.bidirectional
        self.size = directions * options.hidden
        self.layers = nn.ModuleList(
            nn.ModuleList(options.cell.create(Cell, size, options.hidden) for _ in range(directions))
            for size in [input_size] + [self.size] * (options.layers - 1)
        )
        self.dropout = Dropout(options.dropout)

    def forward(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        cells: list[Cell]
        for depth, cells in enumerate(self.layers):  # type: ignore[assignment]
            x = self.dropout(vectors) if depth else vectors
            vectors = unroll_both_ways(cells[0], cells[1], x, lengths) if len(cells) == 2 else unroll(cells[0], x)[0]
        return vectors

    def last(self, states: Tensor, lengths: Tensor) -> Tensor:
        last = super().last(states, lengths)
        hidden = self.options.hidden
        # The backward pass ends at the first token.
        return torch.cat([last[:, :hidden], states[:, 0, hidden:]], -1) if self.options.bidirectional else last
