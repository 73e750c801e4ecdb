"""Keys for WordPiece tokens that are hashes of their spellings."""

import torch
from torch import Tensor, nn

from seqfw.layers import POWERS
from seqfw.layers.flat import positions, previous
from seqfw_plugins.parts.tokenizers.matching import marked_keys
from seqfw_plugins.pretrained.tokenizer.flat import following
from seqfw_plugins.pretrained.tokenizer.pieces import Pieces
from seqfw_plugins.pretrained.tokenizer.stream import GAP, Stored, Stream


class SpellingKeys(nn.Module):
    """For a run whose other parts have stored such keys, where a piece's key is otherwise its id plus 1."""

    powers: Tensor

    def __init__(self, pieces: Stored) -> None:
        super().__init__()
        self.pieces = Pieces(**pieces)
        self.register_buffer("powers", torch.tensor(POWERS), persistent=False)

    def forward(self, stream: Stream, firsts: Tensor) -> Tensor:
        piece = torch.zeros_like(stream.points).scatter(0, firsts, torch.ones_like(firsts)).cumsum(0) - 1
        depth = (positions(piece) - firsts.gather(0, piece)).clamp(max=len(POWERS) - 1)
        terms = stream.points * self.powers.gather(0, depth)
        to_the_end = terms.flip(0).cumsum(0).flip(0).gather(0, firsts)  # see POWERS
        keys = to_the_end - following(to_the_end)
        return marked_keys(keys, previous(stream.points).gather(0, firsts) < GAP)

    def indexes(self, keys: Tensor) -> Tensor:
        return self.pieces.ids.gather(0, self.pieces.matching.lookup(keys.flatten())).reshape(keys.shape)
