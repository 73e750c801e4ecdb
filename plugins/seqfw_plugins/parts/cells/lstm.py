"""C' = f ⊙ C + i ⊙ g, and h' = o ⊙ tanh(C')."""

from torch import Tensor

from seqfw.control import Tensors
from seqfw.interfaces import Fused
from seqfw.plugin import Options
from seqfw_plugins.parts.cells.affine import AffineCell


class Lstm(AffineCell):
    states = 2
    blocks = 4

    def __init__(self, options: Options, input_size: int, hidden_size: int) -> None:
        super().__init__(options, input_size, hidden_size)
        self.from_state.bias.data[hidden_size : 2 * hidden_size] += 1  # begin by remembering

    def gates(self, x: Tensor, state: Tensors) -> dict[str, Tensor]:
        i, f, g, o = (self.from_input(x) + self.from_state(state[0])).chunk(4, -1)
        return {"input": i.sigmoid(), "forget": f.sigmoid(), "candidate": g.tanh(), "output": o.sigmoid()}

    def forward(self, x: Tensor, state: Tensors) -> tuple[Tensor, Tensors]:
        i, f, g, o = self.gates(x, state).values()
        c = f * state[1] + i * g
        h = o * c.tanh()
        return h, (h, c)

    def fused(self) -> Fused:
        return self.as_kernel("lstm")
