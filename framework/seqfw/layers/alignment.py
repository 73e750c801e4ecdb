"""Relates the tokens that two tokenizers found in the same texts."""

import torch
from torch import Tensor

from seqfw.interfaces.tokenizer import Tokens


def token_at(tokens: Tokens, offsets: Tensor) -> Tensor:
    """For each of `offsets` [batch, any], the index of the last token that starts there or before; or 0."""
    begun = torch.zeros_like(tokens.characters).scatter_add(1, tokens.starts, tokens.mask.long()).cumsum(1)
    return (begun.gather(1, offsets.clamp(min=0)) - 1).clamp(min=0)
