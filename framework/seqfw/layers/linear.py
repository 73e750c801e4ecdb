"""An affine map that takes dense or sparse vectors."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw.interfaces.representation import Sparse


class SparseLinear(nn.Module):
    """x W + b for a `Sparse` x: the rows that its entries name, weighted and summed."""

    def __init__(self, input_size: int, output_size: int, scale: float = 0.01) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(input_size, output_size) * scale)
        self.bias = nn.Parameter(torch.zeros(output_size))

    def forward(self, x: Sparse) -> Tensor:
        rows = functional.embedding(x.indices, self.weight)  # [..., entries, output_size]
        return (x.values.unsqueeze(-2) @ rows).squeeze(-2) + self.bias


def affine(input_size: int, output_size: int, sparse: bool) -> nn.Module:
    """A module from [..., input_size] to [..., output_size]. If `sparse`, it takes a `Sparse`."""
    return SparseLinear(input_size, output_size) if sparse else nn.Linear(input_size, output_size)
