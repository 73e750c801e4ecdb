"""Scores tags by their parts, so that `E-city` learns from every city and from every entity's end."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw import SeqfwError
from seqfw.interfaces import TagDecoder


class FactoredEmissions(nn.Module):
    """A tag's weights are the sum of its own, its prefix's and its type's."""

    parts: Tensor

    def __init__(self, input_size: int, names: Sequence[str]) -> None:
        super().__init__()
        by_tag = [(("tag", name), ("prefix", name[:2]), ("type", name[2:])) for name in names]
        distinct = list(dict.fromkeys(part for parts in by_tag for part in parts))  # a new tag's come last
        has_part = torch.tensor([[part in parts for part in distinct] for parts in by_tag])
        self.register_buffer("parts", has_part.float(), persistent=False)
        self.weight = nn.Parameter(torch.zeros(len(distinct), input_size))
        self.bias = nn.Parameter(torch.zeros(len(distinct)))

    def forward(self, vectors: Tensor) -> Tensor:
        """[..., input_size] → [..., tags]"""
        return functional.linear(functional.linear(vectors, self.weight, self.bias), self.parts)


def factor_emissions(decoder: TagDecoder, names: Sequence[str]) -> None:
    plain = getattr(decoder, "emissions", None)
    if not isinstance(plain, nn.Linear):
        raise SeqfwError(f"{decoder.title} has no linear layer named `emissions`, so set head.factored=false.")
    decoder.emissions = FactoredEmissions(plain.in_features, names)
