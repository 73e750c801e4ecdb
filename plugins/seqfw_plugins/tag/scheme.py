"""Carries a file's spans over to our tokens, as BIOES tags."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import torch
from numpy.typing import NDArray

from seqfw.data import Example
from seqfw.interfaces import Grammar
from seqfw.layers import Tokenized

OUTSIDE = "O"


@dataclass(frozen=True)
class Tagging:
    names: list[str]
    tags: NDArray[np.int32]
    """An index into `names` for each token of all the texts."""
    counts: Counter[str]
    """The spans of each label."""
    cut: int
    """Spans that begin or end inside one of our tokens."""

    def spans(self) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int32]]:
        """Each span's first token, its last, and the number of its label."""
        prefixes = np.array([name[:2] for name in self.names])
        firsts = np.flatnonzero(np.isin(prefixes, ["B-", "S-"])[self.tags])
        lasts = np.flatnonzero(np.isin(prefixes, ["E-", "S-"])[self.tags])
        return firsts, lasts, (self.tags[firsts] - 1) // 4


def carry_over(examples: Iterable[Example], texts: Tokenized) -> Tagging:
    """A token belongs to the first span that it overlaps."""
    counts = Counter(label for example in examples for _, _, label in example["spans"])
    number = {label: index for index, label in enumerate(sorted(counts))}
    stream = iter(examples)
    blocks = [_tags(islice(stream, len(block)), block, number) for block in texts.blocks()]
    names = [OUTSIDE, *(f"{prefix}-{label}" for label in number for prefix in "IEBS")]
    return Tagging(names, np.concatenate([tags for tags, _ in blocks]), counts, sum(cut for _, cut in blocks))


def _tags(examples: Iterable[Example], texts: Tokenized, number: Mapping[str, int]) -> tuple[NDArray[np.int32], int]:
    flat = [
        (origin + start, origin + end, number[label])
        for example, origin in zip(examples, texts.characters.offsets.tolist(), strict=False)
        for start, end, label in example["spans"]
    ]
    beyond = len(texts.folded) + 1
    starts, ends, label_of = np.array([*flat, (beyond, beyond, 0)]).T
    span = np.searchsorted(ends, texts.starts, side="right")
    span[starts[span] >= texts.ends] = -1
    begins, finishes = span != np.r_[-2, span[:-1]], span != np.r_[span[1:], -2]
    tags = np.where(span < 0, 0, 1 + 4 * label_of[span] + 2 * begins + finishes)

    def inside_a_token(offsets: NDArray[np.int64]) -> NDArray[np.bool_]:
        return np.searchsorted(texts.starts, offsets) > np.searchsorted(texts.ends, offsets, side="right")

    return tags.astype(np.int32), int((inside_a_token(starts) | inside_a_token(ends)).sum())


def grammar(names: Sequence[str]) -> Grammar:
    """After B or I comes I or E of the same label, and those come after nothing else.

    In BIO, which has no E, any tag may end a sequence.
    """
    unfinished = torch.tensor([name[:2] in ("B-", "I-") for name in names])
    continuing = torch.tensor([name[:2] in ("I-", "E-") for name in names])
    alike = torch.tensor([[a[2:] == b[2:] for b in names] for a in names])
    closing = ~unfinished | all(name[:2] != "E-" for name in names)
    follows = (unfinished[:, None] & continuing & alike) | (closing[:, None] & ~continuing)
    return Grammar(follows, ~continuing, closing)


def as_bio(name: str) -> str:
    return {"S-": "B-", "E-": "I-"}.get(name[:2], name[:2]) + name[2:]


def as_bioes(name: str) -> str:
    """From BILOU or BMES."""
    return {"M-": "I-", "L-": "E-", "U-": "S-"}.get(name[:2], name[:2]) + name[2:]
