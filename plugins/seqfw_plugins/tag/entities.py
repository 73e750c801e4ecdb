"""Joins each token's tag into finished entities, so that no app has to."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from seqfw.control import dynamic_size
from seqfw_plugins.parts.sentences import preceding


class Entities(nn.Module):
    """`B-` opens an entity. `I-` extends an open one of its type, or else opens one. Its lowest score counts."""

    types: Tensor
    extends: Tensor

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        types = [name[2:] if name[:2] in ("B-", "I-") else "" for name in names]
        self.strings = sorted({"", *types})
        indexes = torch.tensor([self.strings.index(name) for name in types])
        self.register_buffer("types", indexes, persistent=False)
        extends = torch.where(torch.tensor([name[:2] == "I-" for name in names]), indexes, -1)
        self.register_buffer("extends", extends, persistent=False)

    def forward(self, tags: Tensor, starts: Tensor, ends: Tensor, confidence: Tensor) -> dict[str, Tensor]:
        """All are [batch, tokens], and `tags` are indexes into `names`."""
        types = self.types.take(tags)
        inside = types.clamp(max=1)
        begins = torch.where(self.extends.take(tags) == preceding(types), 0, inside)
        number = begins.cumsum(1)
        count = number[:, -1]
        # Column 0 takes the tokens that are not wanted, and is dropped.
        empty = tags.new_zeros(tags.shape[0], dynamic_size(count) + 1)
        firsts, members = number * begins, number * inside
        entity_starts = empty.scatter(1, firsts, starts)
        entity_ends = empty.scatter_reduce(1, members, ends, "amax")
        scores = (
            empty.to(confidence.dtype).scatter(1, firsts, confidence).scatter_reduce(1, members, confidence, "amin")
        )
        return {
            "entity_offsets": torch.stack([entity_starts, entity_ends], 2)[:, 1:],
            "entity_types": empty.scatter(1, firsts, types)[:, 1:],
            "entity_scores": scores[:, 1:],
            "entity_count": count,
        }
