"""Texts that are tokenized once, and kept in flat arrays: in memory or, if they are many, on disk."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, pairwise
from pathlib import Path

import numpy as np
import torch

from seqfw.data.examples import in_blocks
from seqfw.data.mapped import Mapped, write_arrays
from seqfw.data.ragged import Array, Ragged, code_points, flat_code_points, padded
from seqfw.interfaces.batches import pack
from seqfw.interfaces.tokenizer import Tokenizer, Tokens
from seqfw.system.cache import cache_folder

BLOCK = 1 << 23
"""The most characters that are held in memory, unless one text has more."""
_CHUNK = 1 << 16
"""Characters that are tokenized at once: few enough to stay in the processor's cache."""


@dataclass(frozen=True)
class Tokenized:
    """Texts that are tokenized once, and read in batches. Make it with `of`."""

    characters: Ragged
    """Each text is followed by a space, so that consecutive texts can be read as one."""
    folded: Array
    keys: Ragged
    starts: Array
    """Offsets into `characters.values`."""
    ends: Array
    mapped: Mapped | None = None
    """The files that the arrays lie in, if they do."""

    @classmethod
    def of(cls, texts: Iterable[str], tokenizer: Tokenizer) -> "Tokenized":
        """What is on disk is shared by `build`, `train` and its workers."""
        texts = list(texts) if isinstance(texts, Iterator) else texts
        blocks = _in_blocks(texts)
        first, second = next(blocks, []), next(blocks, None)
        if second is None:
            return cls._in_memory(first, tokenizer)
        name = f"tokens-{_digest(chain([first, second], blocks), tokenizer)}"
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:  # a mapped file outlives its name
            folder = (cache_folder() or Path(scratch)) / name
            write_arrays(folder, cls._columns(texts, tokenizer))
            files = Mapped(folder)
        characters, keys = Ragged.of(files["characters"], files["sizes"]), Ragged.of(files["keys"], files["lengths"])
        return cls(characters, files["folded"], keys, files["starts"], files["ends"], files)

    @classmethod
    def _columns(cls, texts: Iterable[str], tokenizer: Tokenizer) -> Iterator[dict[str, Array]]:
        origin = 0
        for block in (cls._in_memory(some, tokenizer) for some in _in_blocks(texts)):
            columns = {"characters": block.characters.values, "sizes": block.characters.lengths, "folded": block.folded}
            columns |= {"keys": block.keys.values, "lengths": block.lengths}
            yield columns | {"starts": block.starts + origin, "ends": block.ends + origin}
            origin += len(block.folded)

    @classmethod
    def _in_memory(cls, texts: list[str], tokenizer: Tokenizer) -> "Tokenized":
        sizes = np.array([len(text) for text in texts], np.int64)
        characters = Ragged.of(flat_code_points(" ".join([*texts, ""])), sizes + 1)
        folded = characters.values.copy()
        lengths = np.zeros(len(texts), np.int64)
        device = next(tokenizer.buffers(), torch.zeros(0)).device
        chunks = []
        for rows in _by_length(sizes):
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
    def lengths(self) -> Array:
        return self.keys.lengths

    def batch(self, rows: Array, until: Array | None = None) -> Tokens:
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
        if self.mapped:
            self.mapped.note_reads(len(rows))
        return Tokens(*map(torch.from_numpy, arrays))

    def blocks(self) -> Iterator["Tokenized"]:
        """All the texts in order, as parts that are small enough for memory."""
        if not self.mapped:
            yield self
            return
        firsts = np.searchsorted(self.characters.offsets, np.arange(0, len(self.folded), BLOCK))
        for first, end in pairwise(np.unique([*firsts, len(self)])):
            characters, keys = self.characters.between(first, end), self.keys.between(first, end)
            origin, tokens = self.characters.offsets[first], slice(*self.keys.offsets[[first, end]])
            folded = self.folded[origin : origin + len(characters.values)].copy()
            yield Tokenized(characters, folded, keys, self.starts[tokens] - origin, self.ends[tokens] - origin)
            self.mapped.release()

    def chunks(self) -> Iterator[tuple[Array, Tokens]]:
        """All the texts, in batches of like length."""
        first = 0
        for block in self.blocks():
            for rows in _by_length(block.characters.lengths):
                yield rows + first, block.batch(rows)
            first += len(block)

    def spellings(self, tokens: Array) -> list[str]:
        """The folded text of tokens, given by their place in `keys.values`. Small letters stay as they were given."""
        given = self.characters.values
        small = [point for point in np.unique(given[given != self.folded]).tolist() if chr(point).islower()]
        text = np.where(np.isin(given, small), given, self.folded).tobytes().decode("utf-32-le", "surrogatepass")
        return [text[a:b] for a, b in zip(self.starts[tokens].tolist(), self.ends[tokens].tolist(), strict=True)]


def _in_blocks(texts: Iterable[str]) -> Iterator[list[str]]:
    return in_blocks(texts, lambda text: len(text) + 1, BLOCK)


def _by_length(sizes: Array) -> Iterator[Array]:
    """The rows of each chunk."""
    return pack(np.argsort(sizes, kind="stable"), sizes, 4096, _CHUNK)


def _digest(blocks: Iterable[list[str]], tokenizer: Tokenizer) -> str:
    digest = hashlib.sha256(f"{type(tokenizer).__qualname__} {tokenizer.part and tokenizer.part.place}".encode())
    for table in tokenizer.buffers():
        digest.update(table.cpu().numpy().tobytes())
    for block in blocks:
        digest.update(np.array(list(map(len, block))).tobytes() + "".join(block).encode(errors="surrogatepass"))
    return digest.hexdigest()[:16]
