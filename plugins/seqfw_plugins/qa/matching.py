"""Lets a passage attend to its question, for representations that read one text at a time."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw import plugin
from seqfw.interfaces import MASKED, Attention, Encoder, Tokens
from seqfw.layers import Dropout, Lookup, length_mask

_RADII = (2, 6, 15, 40)
_FEATURES = 7 + 3 * len(_RADII)


class Matching(nn.Module):
    """Each token of the passage is joined to its word-match features, to what it reads of the question, and to
    a summary of the question. The encoder then reads those. `rarity` is the IDF of `keys`, scaled to 0 to 1."""

    rarity: Tensor

    def __init__(
        self, size: int, encoder: plugin.Part, attention: plugin.Part, dropout: float, keys: Tensor, rarity: Tensor
    ) -> None:
        super().__init__()
        self.lookup = Lookup(keys)
        self.register_buffer("rarity", torch.cat([torch.ones(1), rarity])[:, None], persistent=False)
        self.question_encoder = encoder.create(Encoder, size + 2)
        width = self.question_encoder.size
        self.attention = attention.create(Attention, size, width)
        self.bonuses = nn.Parameter(torch.tensor([3.0, 2.0, 2.0]))
        self.summary = nn.Linear(width, 1, bias=False)
        self.read, self.asked = nn.Linear(width, size), nn.Linear(width, size)
        self.encoder = encoder.create(Encoder, 4 * size + _FEATURES)
        self.size = self.encoder.size
        self.dropout = Dropout(dropout)

    def forward(self, question: Tokens, asked: Tensor, passage: Tokens, vectors: Tensor) -> Tensor:
        same = (passage.keys[:, :, None] == question.keys[:, None]) & passage.mask[:, :, None] & question.mask[:, None]
        # [batch, passage, question] The tokens are the same; so are those before them; so are those after them.
        word = same.float()
        around = functional.pad(word, (1, 1, 1, 1))
        left, right = word * around[:, :-2, :-2], word * around[:, 2:, 2:]
        pairs = (left + right).clamp(max=1)
        noted = torch.cat([asked, word.amax(1)[:, :, None], pairs.amax(1)[:, :, None]], 2)
        states = self.dropout(self.question_encoder(noted, question.lengths))
        hidden = ~length_mask(question.lengths.clamp(min=1), word.shape[2])[:, None] * MASKED
        # A token reads most where it stands in the question, and so learns on which side the answer lies.
        scores = self.attention.scores(vectors, self.attention.keys(states))
        scores = scores + word * self.bonuses[0] + left * self.bonuses[1] + right * self.bonuses[2]
        read = self.read(self.attention.weights(scores + hidden) @ states)
        summary = self.asked((self.summary(states).mT + hidden).softmax(2) @ states)
        features = self._features(passage, word, left, right, pairs)
        joined = [vectors, read * features[:, :, :1], vectors * summary, summary.expand_as(vectors)]
        encoded: Tensor = self.encoder(torch.cat([*joined, features], 2), passage.lengths)
        return encoded

    def _features(self, passage: Tokens, word: Tensor, left: Tensor, right: Tensor, pairs: Tensor) -> Tensor:
        rarity = functional.embedding(self.lookup(passage.keys), self.rarity).squeeze(2) * passage.mask
        # A word of the question tells less about where to look, the more often the passage has it.
        alone = (word / word.sum(1, keepdim=True).clamp(min=1)).amax(2)
        paired = (pairs / pairs.sum(1, keepdim=True).clamp(min=1)).amax(2)
        features = [word.amax(2), left.amax(2), right.amax(2), (left * right).amax(2), alone, paired, rarity]
        totals = functional.pad(((alone + paired) * rarity).cumsum(1), (1, 0))
        places = torch.arange(word.shape[1], device=word.device)
        for radius in _RADII:
            before = totals[:, :-1] - totals[:, (places - radius).clamp(min=0)]
            after = totals[:, (places + radius + 1).clamp(max=word.shape[1])] - totals[:, 1:]
            near = (before + after) * passage.mask
            best = near.amax(1, keepdim=True).clamp(min=0.1)
            features += [before / best, after / best, (near / best) ** 3]
        return torch.stack(features, 2)
