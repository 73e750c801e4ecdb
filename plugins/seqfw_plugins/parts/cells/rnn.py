"""h' = tanh(W h + U x + b)"""

from typing import Literal

from torch import Tensor

from seqfw import plugin
from seqfw.control import Tensors
from seqfw.interfaces import Fused
from seqfw_plugins.parts.cells.affine import AffineCell


class Rnn(AffineCell):
    class Options(plugin.Options):
        activation: Literal["tanh", "relu", "identity"] = "tanh"
        """What is applied to the affine map."""

    def forward(self, x: Tensor, state: Tensors) -> tuple[Tensor, Tensors]:
        h = self.from_input(x) + self.from_state(state[0])
        if self.options.activation != "identity":
            h = h.tanh() if self.options.activation == "tanh" else h.relu()
        return h, (h,)

    def fused(self) -> Fused | None:
        if self.options.activation == "identity":
            return None
        return self.as_kernel("rnn_tanh" if self.options.activation == "tanh" else "rnn_relu")
