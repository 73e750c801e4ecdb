"""Training text, tokenized once and kept in flat arrays."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from seqfw.data.ragged import Array, Ragged, code_points, flat_code_points, padded
from seqfw.interfaces.batches import Rows, pack
from seqfw.interfaces.tokenizer import Tokenizer, Tokens
from seqfw.tensors.counting import KeyCounter

_CHUNK = 1 << 16
"""Characters that are tokenized at once: few enough to stay in the processor's cache."""


@dataclass(frozen=True)
class Words:
    """Distinct tokens, the commonest first."""

    keys: torch.Tensor
    counts: torch.Tensor
    spellings: list[str]


@dataclass(frozen=True)
class Corpus:
    """Texts and their tokenizer. Nothing is read until it is used, so it is free where a run is opened."""

    texts: Iterable[str]
    tokenizer: Tokenizer

    @cached_property
    def tokenized(self) -> "Tokenized":
        return Tokenized.of(list(self.texts), self.tokenizer)

    def words(self, min_count: int = 1, max_size: int | None = None) -> Words:
        counter = KeyCounter()
        counter.add(self.tokenized.keys.values)
        keys, counts = counter.commonest(min_count, max_size)
        distinct, first = np.unique(self.tokenized.keys.values, return_index=True)
        spellings = self.tokenized.spellings(first[np.searchsorted(distinct, keys)])
        return Words(torch.from_numpy(keys), torch.from_numpy(counts), spellings)


@dataclass(frozen=True)
class Tokenized:
    characters: Ragged
    """Each text is followed by a space, so that consecutive texts can be read as one."""
    folded: Array
    keys: Ragged
    starts: Array
    """Offsets into `characters.values`."""
    ends: Array

    @classmethod
    def of(cls, texts: Sequence[str], tokenizer: Tokenizer) -> "Tokenized":
        sizes = np.array([len(text) for text in texts], np.int64)
        characters = Ragged.of(flat_code_points(" ".join([*texts, ""])), sizes + 1)
        folded = characters.values.copy()
        lengths = np.zeros(len(texts), np.int64)
        device = next(tokenizer.buffers(), torch.zeros(0)).device
        chunks = []
        for rows in pack(np.argsort(sizes, kind="stable"), sizes, 4096, _CHUNK):
            batch = torch.from_numpy(code_points([texts[row] for row in rows]))
            tokens = Tokens(*(part.cpu() for part in tokenizer(batch.to(device, torch.int64))))
            origin = characters.offsets[rows, None]
            real = np.arange(batch.shape[1]) < sizes[rows, None]
            folded[(origin + np.arange(batch.shape[1]))[real]] = tokens.folded.numpy()[real]
            lengths[rows] = tokens.lengths.numpy()
            columns = tokens.keys.numpy(), tokens.starts.numpy() + origin, tokens.ends.numpy() + origin
            chunks.append((rows, np.stack(columns)[:, tokens.mask.numpy()]))
        table = np.empty((3, lengths.sum()), np.int64)
        keys = Ragged.of(table[0], lengths)
        for rows, values in chunks:
            table[:, keys.positions(rows)] = values
        return cls(characters, folded, keys, table[1], table[2])

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def lengths(self) -> Rows:
        return self.keys.lengths

    def batch(self, rows: Rows, until: Rows | None = None) -> Tokens:
        """The texts at `rows`; or, with `until`, the texts from each row until that one, joined."""
        until = rows + 1 if until is None else until
        first, last = self.keys.offsets[rows], self.keys.offsets[until]
        origin, end = self.characters.offsets[rows], self.characters.offsets[until] - 1
        starts, ends = (padded(offsets, first, last) - origin[:, None] for offsets in (self.starts, self.ends))
        arrays = (
            padded(self.characters.values, origin, end),
            padded(self.folded, origin, end),
            padded(self.keys.values, first, last),
            starts.clip(min=0),
            ends.clip(min=0),
            last - first,
        )
        return Tokens(*map(torch.from_numpy, arrays))

    def chunks(self) -> Iterator[tuple[Rows, Tokens]]:
        """All the texts, in batches of like length."""
        sizes = self.characters.lengths
        for rows in pack(np.argsort(sizes, kind="stable"), sizes, 4096, _CHUNK):
            yield rows, self.batch(rows)

    def spellings(self, tokens: Rows) -> list[str]:
        """The folded text of tokens, given by their place in `keys.values`."""
        text = self.folded.tobytes().decode("utf-32-le", "surrogatepass")
        return [text[a:b] for a, b in zip(self.starts[tokens].tolist(), self.ends[tokens].tolist(), strict=True)]
