"""A cell with one gate f: h' = (1 - f) h + f tanh(W [x, f h])."""

import torch
from torch import Tensor, nn

from seqfw import plugin
from seqfw.control import Tensors
from seqfw.interfaces import Cell


class FrozenCell(Cell):
    class Options(plugin.Options):
        gate_bias: float = -1.0
        """The gate's first bias. A lower one begins by remembering more."""

    def __init__(self, options: Options, input_size: int, hidden_size: int) -> None:
        super().__init__(options, input_size, hidden_size)
        self.gate = nn.Linear(input_size + hidden_size, hidden_size)
        self.candidate = nn.Linear(input_size + hidden_size, hidden_size)
        nn.init.constant_(self.gate.bias, options.gate_bias)

    def forward(self, x: Tensor, state: Tensors) -> tuple[Tensor, Tensors]:
        """`x` is [batch, input_size], and the state one [batch, hidden_size] tensor."""
        (h,) = state
        f = self.gate(torch.cat([x, h], 1)).sigmoid()
        h = (1 - f) * h + f * self.candidate(torch.cat([x, f * h], 1)).tanh()
        return h, (h,)
