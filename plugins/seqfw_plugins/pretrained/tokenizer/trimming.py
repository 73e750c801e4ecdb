"""Byte-level post-processors leave the spaces at a piece's ends out of its offsets."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw_plugins.pretrained.tokenizer.characters import members
from seqfw_plugins.pretrained.tokenizer.refusals import unsupported
from seqfw_plugins.pretrained.tokenizer.stream import Stored


class Trimming(nn.Module):
    """`spaces` is [ids, 2]: how many each piece begins and ends with. With `prefixed`, a text's first was put there."""

    spaces: Tensor

    def __init__(self, spaces: Tensor, prefixed: bool) -> None:
        super().__init__()
        self.prefixed = prefixed
        self.register_buffer("spaces", spaces, persistent=False)

    def forward(self, ids: Tensor, starts: Tensor, ends: Tensor) -> tuple[Tensor, Tensor]:
        """All are [batch, tokens]."""
        leading, trailing = functional.embedding(ids, self.spaces).long().unbind(2)
        if self.prefixed:
            first = (torch.arange(ids.shape[1], device=ids.device) == 0) | (starts == 0)
            leading = torch.where(first & (leading == 1), 0, leading)
        starts = (starts + leading).minimum(ends)
        trimmed = torch.where(ends >= trailing, (ends - trailing).maximum(starts), ends)
        return starts, trimmed.clamp(min=1)  # an end of 0 would mean padding


def read_trimming(processors: list[dict[str, Any]], vocabulary: dict[str, int]) -> Stored | None:
    trimming = [layout for layout in processors if layout.get("trim_offsets")]
    if len(trimming) > 1:
        raise unsupported("a Sequence of post-processors that trims offsets twice")
    if not trimming:
        return None
    white = members(r"\s") + "Ġ"  # a space, as a byte
    counts = [(0, 0)] * (max(vocabulary.values()) + 1)
    for piece, index in vocabulary.items():
        counts[index] = len(piece) - len(piece.lstrip(white)), len(piece) - len(piece.rstrip(white))
    spaces = torch.tensor(counts, dtype=torch.int32)
    return {"spaces": spaces, "prefixed": trimming[0]["add_prefix_space"]} if spaces.any() else None
