"""Words and their vectors: neighbours, analogies and similarities, all by cosine."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property

import numpy as np

from seqfw import SeqfwError
from seqfw.data import Array


@dataclass(frozen=True)
class Space:
    words: list[str]
    """The commonest first."""
    vectors: Array

    @cached_property
    def units(self) -> Array:
        units: Array = self.vectors / np.linalg.norm(self.vectors, axis=1, keepdims=True).clip(min=1e-12)
        return units

    @cached_property
    def rows(self) -> dict[str, int]:
        return {word: row for row, word in reversed(list(enumerate(self.words)))}

    def row(self, word: str) -> int:
        if (row := self.rows.get(word, self.rows.get(word.lower()))) is not None:
            return row
        near = get_close_matches(word.lower(), self.words[:200_000], 5, 0.5)
        raise SeqfwError(f"'{word}' has no vector." + (f" The nearest spellings: {', '.join(near)}." if near else ""))

    def nearest(self, plus: Sequence[str], minus: Sequence[str], count: int) -> list[tuple[str, float]]:
        """The words nearest to the sum of `plus` less that of `minus`, which are themselves left out."""
        added, taken = ([self.row(word) for word in words] for words in (plus, minus))
        target = self.units[added].sum(0) - self.units[taken].sum(0)
        cosines = self.units @ (target / max(np.linalg.norm(target), 1e-12))
        best = [row for row in np.argsort(-cosines)[: count + len(added + taken)] if row not in added + taken]
        return [(self.words[row], float(cosines[row])) for row in best[:count]]
