"""Training as a tutorial writes it: packed nn.LSTM, pytorch-crf, nn.Transformer, plain Adam, shuffled batches."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence
from torchcrf import CRF


class Tagger(nn.Module):
    """The model of `tag-bilstm-crf`. An example is its words, their characters, and their tags."""

    def __init__(self, words: int, characters: int, tags: int) -> None:
        super().__init__()
        self.words, self.characters = nn.Embedding(words, 100), nn.Embedding(characters, 32)
        self.filters, self.dropout = nn.Conv1d(32, 96, 3, padding=1), nn.Dropout(0.4)
        self.lstm = nn.LSTM(196, 128, batch_first=True, bidirectional=True)
        self.emissions, self.crf = nn.Linear(256, tags), CRF(tags, batch_first=True)

    def forward(self, words: Tensor, characters: Tensor, tags: Tensor) -> Tensor:
        spelt = self.filters(self.characters(characters.flatten(0, 1)).mT).max(2).values.relu()
        x = self.dropout(torch.cat([self.words(words), spelt.unflatten(0, words.shape)], 2))
        packed = pack_padded_sequence(x, (words > 0).sum(1), batch_first=True, enforce_sorted=False)
        states, _ = pad_packed_sequence(self.lstm(packed)[0], batch_first=True)
        return -self.crf(self.emissions(self.dropout(states)), tags, words > 0, reduction="token_mean")


class Translator(nn.Module):
    """The model of `translate-transformer`. An example is its source, and its target between boundaries."""

    def __init__(self, sources: int, targets: int) -> None:
        super().__init__()
        self.source, self.target = nn.Embedding(sources, 192), nn.Embedding(targets, 192)
        self.transformer = nn.Transformer(192, 4, 3, 2, 512, batch_first=True, norm_first=True)
        self.output, self.dropout = nn.Linear(192, targets), nn.Dropout(0.1)
        self.output.weight = self.target.weight
        nn.init.normal_(self.target.weight, std=192**-0.5)
        angles = torch.arange(512)[:, None] * torch.exp(torch.arange(96) * -math.log(10_000) / 96)
        self.positions = torch.stack([angles.sin(), angles.cos()], 2).flatten(1)

    def forward(self, source: Tensor, target: Tensor) -> Tensor:
        read = target[:, :-1]
        states = self.transformer(
            self.dropout(self.source(source) + self.positions[: source.shape[1]]),
            self.dropout(self.target(read) * 192**0.5 + self.positions[: read.shape[1]]),
            tgt_mask=nn.Transformer.generate_square_subsequent_mask(read.shape[1]),
            src_key_padding_mask=source == 0,
            memory_key_padding_mask=source == 0,
        )
        logits = self.output(states).flatten(0, 1)
        return functional.cross_entropy(logits, target[:, 1:].flatten(), ignore_index=0, label_smoothing=0.1)


def epoch(model: nn.Module, examples: Sequence[Any], batch_size: int) -> None:
    def collate(rows: list[Any]) -> list[Tensor]:
        return [pad_sequence(list(column), batch_first=True) for column in zip(*rows, strict=True)]

    optimizer = torch.optim.Adam(model.parameters())
    for batch in torch.utils.data.DataLoader(examples, batch_size, shuffle=True, collate_fn=collate):
        optimizer.zero_grad()
        model(*batch).backward()
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
