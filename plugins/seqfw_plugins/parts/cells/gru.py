"""h' = (1 − z) ⊙ h + z ⊙ h̃, where the candidate h̃ sees the state through the reset gate r."""

from typing import Literal

from torch import Tensor

from seqfw import plugin
from seqfw.control import Tensors
from seqfw.interfaces import Fused
from seqfw_plugins.parts.cells.affine import AffineCell


class Gru(AffineCell):
    class Options(plugin.Options):
        reset: Literal["after", "before"] = "after"
        """Whether r acts after the state's affine map, as in PyTorch and cuDNN, or before, as in textbooks."""

    blocks = 3

    def gates(self, x: Tensor, state: Tensors) -> dict[str, Tensor]:
        x_r, x_z, x_candidate = self.from_input(x).chunk(3, -1)
        h_r, h_z, h_candidate = self.from_state(state[0]).chunk(3, -1)
        r = (x_r + h_r).sigmoid()
        z = 1 - (x_z + h_z).sigmoid()  # the fused kernels' weights give 1 − z
        if self.options.reset == "after":
            candidate = (x_candidate + r * h_candidate).tanh()
        else:
            candidate = (x_candidate + self.from_state(r * state[0]).chunk(3, -1)[2]).tanh()
        return {"reset": r, "update": z, "candidate": candidate}

    def forward(self, x: Tensor, state: Tensors) -> tuple[Tensor, Tensors]:
        _, z, candidate = self.gates(x, state).values()
        h = (1 - z) * state[0] + z * candidate
        return h, (h,)

    def fused(self) -> Fused:
        return self.as_kernel("gru" if self.options.reset == "after" else "gru_reset_before")
