"""A gated convolution over each token and its neighbours."""

from torch import Tensor, nn

from seqfw import plugin
from seqfw.interfaces import Encoder
from seqfw.layers import length_mask


class FrozenEncoder(Encoder):
    class Options(plugin.Options):
        hidden: int = 128
        """The output's width."""
        reach: int = 2
        """The tokens that it sees on each side."""

    def __init__(self, options: Options, input_size: int) -> None:
        super().__init__(options, input_size)
        self.size = options.hidden
        self.convolution = nn.Conv1d(input_size, 2 * self.size, 2 * options.reach + 1, padding=options.reach)

    def forward(self, vectors: Tensor, lengths: Tensor) -> Tensor:
        """[batch, steps, input_size] to [batch, steps, size]. The padding is zeroed, so that it changes nothing."""
        real = vectors * length_mask(lengths, vectors.shape[1])[:, :, None]
        values, gates = self.convolution(real.transpose(1, 2)).transpose(1, 2).chunk(2, 2)
        return values * gates.sigmoid()
