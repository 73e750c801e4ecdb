"""An affine map that takes dense or sparse vectors."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw.interfaces.representation import Sparse

_NARROW = 4
"""onnxruntime picks so many single numbers faster than it picks one row."""


class SparseLinear(nn.Module):
    """x W + b for a `Sparse` x: the rows that its entries name, weighted and summed."""

    def __init__(self, input_size: int, output_size: int, scale: float = 0.01) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(input_size, output_size) * scale)
        self.bias = nn.Parameter(torch.zeros(output_size))

    def forward(self, x: Sparse) -> Tensor:
        return self._product(x) + self.bias

    def of_lines(self, x: Sparse, owners: Tensor, size: int) -> Tensor:
        """For `size` vectors, each the sum of the lines of `x` [lines, entries] that `owners` [lines, 1] gives it."""
        outputs = len(self.bias)
        if outputs <= _NARROW:
            places = x.indices * outputs + torch.arange(outputs, device=owners.device)[:, None, None]
            terms = (self.weight.flatten().gather(0, places.flatten()).reshape_as(places) * x.values).sum(2).T
        else:
            terms = self._product(x).to(self.bias.dtype)
        return self.bias.expand(size, -1).scatter_add(0, owners.expand_as(terms), terms)

    def _product(self, x: Sparse) -> Tensor:
        rows = functional.embedding(x.indices, self.weight)  # [..., entries, output_size]
        return (x.values.unsqueeze(-2) @ rows).squeeze(-2)


def affine(input_size: int, output_size: int, sparse: bool) -> nn.Module:
    """A module from [..., input_size] to [..., output_size]. If `sparse`, it takes a `Sparse`."""
    return SparseLinear(input_size, output_size) if sparse else nn.Linear(input_size, output_size)
