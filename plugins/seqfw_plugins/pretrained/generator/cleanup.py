"""transformers' `clean_up_tokenization_spaces`, which takes away the space before a punctuation mark or a clitic."""

import torch
from torch import Tensor
from torch.nn import functional

from seqfw_plugins.pretrained.generator.spelling import Spelling

_PATTERNS = (" .", " ?", " !", " ,", " ' ", " n't", " 'm", " 's", " 've", " 're")
"""Each loses its spaces, in this order."""


class CleanSpelling(Spelling):
    """A pattern may span pieces, so here each unit is one character."""

    def __init__(self, spellings: list[str], opens_with_space: bool, strips: bool = False) -> None:
        super().__init__(spellings, opens_with_space=False, strips=strips)
        self.opens_with_space = opens_with_space
        characters = sorted(set("".join([*spellings, *_PATTERNS])))
        self.unit_of = {character: unit for unit, character in enumerate(characters, len(self.strings))}
        self.strings += characters
        width = max(map(len, spellings))
        rows = [[self.unit_of[character] for character in text] + [0] * (width - len(text)) for text in spellings]
        self.units = torch.tensor(rows, dtype=torch.int32)

    def forward(self, ids: Tensor, real: Tensor, opening: bool) -> Tensor:
        units = super().forward(ids, real, opening=False)
        if opening and self.opens_with_space:
            is_first = torch.arange(units.shape[1], device=units.device) == 0
            units = _without(units, is_first & (units == self.unit_of[" "]))
        for pattern in _PATTERNS:
            found = units == self.unit_of[" "]
            for step, character in enumerate(pattern[1:], 1):
                later = functional.pad(functional.pad(units, (0, step)), (-step, 0))
                found = found & (later == self.unit_of[character])
            if pattern.endswith(" "):
                step = len(pattern) - 1
                found = found | (functional.pad(functional.pad(found.long(), (step, 0)), (0, -step)) > 0)
            units = _without(units, found)
        return units


def _without(units: Tensor, dropped: Tensor) -> Tensor:
    """The others move up, and padding fills the end."""
    places = (~dropped).long().cumsum(1) * ~dropped  # column 0 takes those that are dropped
    return functional.pad(torch.zeros_like(units), (1, 0)).scatter(1, places, units)[:, 1:]
