"""An affine map over sparse vectors, in which each feature keeps only its strongest outputs.

With hundreds of labels, nearly all of an n-gram's weights are close to 0.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw.interfaces import Sparse


class PrunedLinear(nn.Module):
    """Feature i adds `weight[i, k]` to the output `places[i, k]`. Only a solver can fit it."""

    def __init__(self, input_size: int, output_size: int, kept: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(input_size, kept))
        self.bias = nn.Parameter(torch.zeros(output_size))
        dtype = torch.uint8 if output_size <= 2**8 else torch.int16 if output_size <= 2**15 else torch.int32
        # A parameter, so that `train --from` carries it over as it grows.
        self.places = nn.Parameter(torch.zeros(input_size, kept, dtype=dtype), requires_grad=False)

    def forward(self, x: Sparse) -> Tensor:
        places, terms = self._terms(x)
        return self.bias.expand(terms.shape[0], -1).scatter_add(1, places, terms)

    def of_lines(self, x: Sparse, owners: Tensor, size: int) -> Tensor:
        """For `size` vectors, each the sum of the lines of `x` [lines, entries] that `owners` [lines, 1] gives it."""
        places, terms = self._terms(x)
        cells = (places + owners * len(self.bias)).flatten()
        return self.bias.repeat(size).scatter_add(0, cells, terms.flatten()).reshape(size, -1)

    def _terms(self, x: Sparse) -> tuple[Tensor, Tensor]:
        terms = functional.embedding(x.indices, self.weight) * x.values[:, :, None]
        return functional.embedding(x.indices, self.places).long().flatten(1), terms.flatten(1)
