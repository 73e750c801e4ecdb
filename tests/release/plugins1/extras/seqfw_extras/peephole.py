"""An LSTM whose gates also see its memory C."""

import torch
from torch import Tensor, nn

from seqfw.control import Tensors
from seqfw.interfaces import Cell
from seqfw.plugin import Options


class Peephole(Cell):
    states = 2

    def __init__(self, options: Options, input_size: int, hidden_size: int) -> None:
        super().__init__(options, input_size, hidden_size)
        self.affine = nn.Linear(input_size + hidden_size, 4 * hidden_size)
        self.peepholes = nn.Parameter(torch.zeros(3, hidden_size))

    def forward(self, x: Tensor, state: Tensors) -> tuple[Tensor, Tensors]:
        h, c = state
        i, f, g, o = self.affine(torch.cat([x, h], 1)).chunk(4, 1)
        c = (f + 1 + self.peepholes[0] * c).sigmoid() * c + (i + self.peepholes[1] * c).sigmoid() * g.tanh()
        h = (o + self.peepholes[2] * c).sigmoid() * c.tanh()
        return h, (h, c)
