"""The tokens that a generation config bans, forces or makes less likely, as transformers' logits processors do."""

import torch
from torch import Tensor, nn

from seqfw.control import Tensors
from seqfw.interfaces import MASKED
from seqfw_plugins.pretrained.checkpoint.generation import ConstraintConfig

_NONE = -1
"""Stands before a text's first token."""


class Constraints(nn.Module):
    """Its state is the text so far [rows, steps], and [rows, 3] how many tokens the text has, how many of those were
    written, and how many more may be. A prompt counts as a part of the text, and an encoder's source does not.
    """

    banned: Tensor
    ending: Tensor
    opening: Tensor
    forced_first: Tensor
    forced_last: Tensor
    phrases: Tensor
    counted: Tensor

    def __init__(self, config: ConstraintConfig, ends: list[int], vocabulary: int) -> None:
        super().__init__()
        self.config = config
        words = [word for word in config.bad_words_ids if len(word) > 1 or word[0] not in ends]
        singles = [word[0] for word in words if len(word) == 1] + config.suppress_tokens
        phrases = [word for word in words if len(word) > 1]
        self.bans, width = bool(singles), max(map(len, phrases), default=1)

        def without(tokens: list[int]) -> Tensor:
            return torch.zeros(vocabulary).index_fill(0, torch.tensor(tokens, dtype=torch.int64), MASKED)

        tables = {
            "banned": without(singles),
            "ending": without(ends),
            "opening": without(config.begin_suppress_tokens),
            "forced_first": MASKED - without(config.forced_bos_token_id),
            "forced_last": MASKED - without(config.forced_eos_token_id),
            "phrases": torch.tensor([[_NONE] * (width - len(phrase)) + phrase for phrase in phrases]),
            "counted": torch.tensor([1, 1, -1]),
        }
        for name, table in tables.items():
            self.register_buffer(name, table, persistent=False)

    def start(self, prompt: Tensor, lengths: Tensor, limits: Tensor) -> Tensors:
        """Each row of `prompt` has `lengths` tokens. The last of those is left for the first step."""
        places = torch.arange(prompt.shape[1], device=prompt.device) + lengths[:, None] - 1 - prompt.shape[1]
        text = torch.where(places >= 0, prompt.gather(1, places.clamp(min=0)), _NONE)
        return text, torch.stack([lengths, torch.zeros_like(lengths), limits], 1)

    def forward(self, scores: Tensor, token: Tensor, state: Tensors) -> tuple[Tensor, Tensors]:
        """`scores` [rows, vocabulary] are those of the token after `token` [rows]."""
        config, (text, counts) = self.config, state
        text = torch.cat([text, token[:, None]], 1)
        total, written, room = counts.split(1, 1)
        if config.repetition_penalty != 1:
            seen = torch.where(text == _NONE, token[:, None], text)
            old, penalty = scores.gather(1, seen), config.repetition_penalty
            scores = scores.scatter(1, seen, torch.where(old < 0, old * penalty, old / penalty))
        if config.no_repeat_ngram_size:
            scores = scores.scatter_add(1, text.clamp(min=0), _would_repeat(text, config.no_repeat_ngram_size) * MASKED)
        if len(self.phrases):
            beginnings, lasts = self.phrases[:, :-1], self.phrases[:, -1]
            differs = (_latest(text, beginnings.shape[1]) != beginnings) & (beginnings != _NONE)
            scores = scores.scatter_add(1, lasts.expand(text.shape[0], -1), (differs.long().sum(2) == 0) * MASKED)
        if config.min_new_tokens is not None:
            scores = scores + (written < config.min_new_tokens) * self.ending
        elif config.min_length:
            scores = scores + (total < config.min_length) * self.ending
        if self.bans:
            scores = scores + self.banned
        if config.begin_suppress_tokens:
            was_forced = (total - written == 1).long() if config.forced_bos_token_id else 0
            scores = scores + (written == was_forced) * self.opening
        if config.forced_bos_token_id:
            scores = torch.where(total == 1, self.forced_first, scores)
        if config.forced_eos_token_id:
            scores = torch.where(room == 1, self.forced_last, scores)
        return scores, (text, counts + self.counted)


def _latest(text: Tensor, count: int) -> Tensor:
    """[rows, 1, count] The last tokens. The first column of `text` is `_NONE`, and stands for all before it."""
    places = torch.arange(count, device=text.device) + text.shape[1] - count
    return text.index_select(1, places.clamp(min=0))[:, None]


def _would_repeat(text: Tensor, size: int) -> Tensor:
    """[rows, steps] Whether each token follows the `size` - 1 tokens that the text now ends with."""
    if size == 1:
        return text != _NONE
    places = torch.arange(text.shape[1], device=text.device)[:, None] + torch.arange(1 - size, 0, device=text.device)
    before = text.index_select(1, places.clamp(min=0).flatten()).reshape(*text.shape, size - 1)
    return (before != _latest(text, size - 1)).long().sum(2) == 0
