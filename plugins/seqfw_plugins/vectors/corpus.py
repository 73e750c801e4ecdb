"""Tokenizes a corpus once, into a file of indexes. Memory follows the vocabulary alone."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import torch

from seqfw import SeqfwError
from seqfw.data import Array, code_points
from seqfw.interfaces import Stream, Tokenizer, Tokens
from seqfw.layers import word_keys
from seqfw_plugins.parts.tokenizers.matching import MARK

_BLOCK = 30_000
"""Characters that are tokenized at once. On fewer than 32,768 elements, torch starts no threads of its own."""
_SLOTS = 2**22 - 3
_CHUNK = 1 << 22


def index_corpus(texts: Iterable[str], tokenizer: Tokenizer, path: Path, min_count: int, most: int) -> dict[str, Any]:
    """Writes the `Stream` to `path`, and returns the words' keys, counts and spellings, the commonest first."""
    numbers = _Numbers()
    with path.open("w+b") as file:
        for tokens in _tokenized(_blocks(texts), tokenizer):
            file.write(numbers.of(tokens).data)
        counts = np.zeros(len(numbers.spellings), np.int64)
        file.seek(0)
        while chunk := file.read(4 * _CHUNK):
            counts += np.bincount(np.frombuffer(chunk, np.int32), minlength=len(counts))
        counts[0] = 0
        kept = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts >= min_count))]
        if not len(kept):
            raise SeqfwError(
                f"No word occurs {min_count} times or more in the corpus; the commonest occurs {counts.max()}. "
                "Give more text, or lower head.min_count."
            )
        index = np.full(len(counts), Stream.RARE, np.int32)
        index[kept], index[0] = np.arange(len(kept)), Stream.LINE_END
        file.seek(0)
        while chunk := file.read(4 * _CHUNK):
            file.seek(-len(chunk), 1)
            file.write(index[np.frombuffer(chunk, np.int32)].data)
    keys = np.array(list(numbers.by_key))[kept]
    spellings = [numbers.spellings[number] for number in kept]
    marked = word_keys([MARK + spelling for spelling in spellings]).numpy() == keys
    return {
        "keys": torch.from_numpy(keys),
        "counts": torch.from_numpy(counts[kept]),
        "tokens": int(counts.sum()),
        "spellings": [MARK * mark + spelling for mark, spelling in zip(marked.tolist(), spellings, strict=True)],
    }


class _Numbers:
    """Numbers tokens as they first appear. Two arrays remember recent ones, so that few reach the dict."""

    def __init__(self) -> None:
        self.by_key = {int(word_keys(["\n"])): 0}
        self.spellings = ["\n"]
        self._keys, self._numbers = np.zeros(_SLOTS, np.int64), np.zeros(_SLOTS, np.int32)

    def of(self, tokens: Tokens) -> Array:
        keys, starts, ends = (
            part[0, : tokens.lengths[0]].numpy() for part in (tokens.keys, tokens.starts, tokens.ends)
        )
        slots = keys % _SLOTS
        numbers: Array = self._numbers[slots]
        missed = np.flatnonzero(self._keys[slots] != keys)
        text = tokens.folded[0].int().numpy().tobytes().decode("utf-32-le", "surrogatepass")
        found = []
        for key, start, end in zip(*(part[missed].tolist() for part in (keys, starts, ends)), strict=True):
            found.append(self.by_key.setdefault(key, len(self.spellings)))
            if found[-1] == len(self.spellings):
                self.spellings.append(text[start:end])
        numbers[missed] = self._numbers[slots[missed]] = found
        self._keys[slots[missed]] = keys[missed]
        return numbers


def _blocks(texts: Iterable[str]) -> Iterator[str]:
    """Joins short lines, and cuts long ones, at a space where there is one."""
    lines: list[str] = []
    size = 0
    for text in texts:
        if size + len(text) >= _BLOCK and lines:
            yield "".join(lines)
            lines, size = [], 0
        start = 0
        while len(text) - start > _BLOCK:
            space = text.rfind(" ", start + 1, start + _BLOCK)
            end = space if space > 0 else start + _BLOCK
            yield text[start:end]
            start = end
        lines.append(text[start:] + "\n")
        size += len(lines[-1])
    if lines:
        yield "".join(lines)


def _tokenized(blocks: Iterable[str], tokenizer: Tokenizer) -> Iterator[Tokens]:
    def tokenize(block: str) -> Tokens:
        tokens: Tokens = tokenizer(torch.from_numpy(code_points([block])).long())
        return tokens

    threads = torch.get_num_threads()
    waiting: deque[Future[Tokens]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for block in blocks:
            waiting.append(pool.submit(tokenize, block))
            if len(waiting) > 4 * threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
