"""The weights that the standard cells share, laid out as PyTorch's kernels take them."""

from typing import Literal

from torch import nn

from seqfw.interfaces import Cell, Fused
from seqfw.plugin import Options


class AffineCell(Cell):
    """`blocks` affine maps of the input, and as many of the state."""

    blocks = 1

    def __init__(self, options: Options, input_size: int, hidden_size: int) -> None:
        super().__init__(options, input_size, hidden_size)
        self.from_input = nn.Linear(input_size, self.blocks * hidden_size)
        self.from_state = nn.Linear(hidden_size, self.blocks * hidden_size)

    def as_kernel(self, kernel: Literal["rnn_tanh", "rnn_relu", "lstm", "gru", "gru_reset_before"]) -> Fused:
        return Fused(kernel, self.from_input.weight, self.from_state.weight, self.from_input.bias, self.from_state.bias)
