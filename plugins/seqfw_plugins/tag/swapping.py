"""Makes new sentences of known ones, by swapping their entities for others of the same type."""

import numpy as np

from seqfw.data import Array, Ragged
from seqfw.layers import Tokenized
from seqfw_plugins.tag.scheme import Tagging

VARIANTS = 1 << 16


class Swapper:
    """A variant, which is a number below `VARIANTS`, settles every swap. So a batch is the same after a break."""

    def __init__(self, texts: Tokenized, tagging: Tagging, chance: float) -> None:
        self.texts, self.chance = texts, chance
        firsts, lasts, types = tagging.spans()
        # A span stays where a piece of one of its characters lies outside it.
        apart = np.r_[True, texts.ends[:-1] <= texts.starts[1:], True]
        firsts, lasts, types = (column[apart[firsts] & apart[lasts + 1]] for column in (firsts, lasts, types))
        # [entities, 2, 2] Where each begins and ends, as a token and as a character.
        self.bounds = np.stack([firsts, texts.starts[firsts], lasts + 1, texts.ends[lasts]], 1).reshape(-1, 2, 2)
        self.before = np.searchsorted(firsts, texts.keys.offsets)  # the number of entities before each text
        self.types = types
        self.by_type = Ragged.of(np.argsort(types, kind="stable"), np.bincount(types))
        self.draws = np.random.default_rng(0).random(len(types) + VARIANTS)

    def lengths(self, variant: int) -> Array:
        """Each text's number of tokens."""
        sizes = self.bounds[:, 1, 0] - self.bounds[:, 0, 0]
        gained = sizes[self._replacements(np.arange(len(sizes)), variant)] - sizes
        return np.asarray(self.texts.lengths + np.diff(np.r_[0, gained.cumsum()][self.before]))

    def swapped(self, rows: Array) -> tuple[Tokenized, Array]:
        """A text for each (first text, end, variant) of `rows`; and the place that each token had in `texts`."""
        texts, by_row = self.texts, [self._stretches(*row) for row in rows]
        stretches = np.concatenate(by_row)
        sizes = stretches[:, 1] - stretches[:, 0]
        origins = sizes.cumsum(0) - sizes
        shifts = stretches[:, 0] - origins
        tokens, characters = (np.repeat(shifts[:, i], sizes[:, i]) + np.arange(sizes[:, i].sum()) for i in (0, 1))
        moved = np.repeat(shifts[:, 1], sizes[:, 0])
        lengths, widths = np.array([(some[:, 1] - some[:, 0]).sum(0) for some in by_row]).T
        points, keys = (
            Ragged.of(texts.characters.values[characters], widths),
            Ragged.of(texts.keys.values[tokens], lengths),
        )
        starts, ends = texts.starts[tokens] - moved, texts.ends[tokens] - moved
        return Tokenized(points, texts.folded[characters], keys, starts, ends), tokens

    def _stretches(self, first: int, end: int, variant: int) -> Array:
        """What lies around the entities, in turn with what replaces them. It is laid out as `bounds`."""
        entities = np.arange(self.before[first], self.before[end])
        edges = np.stack([self.texts.keys.offsets[[first, end]], self.texts.characters.offsets[[first, end]]], 1)
        around = np.concatenate([edges[:1], self.bounds[entities].reshape(-1, 2), edges[1:]]).reshape(-1, 2, 2)
        return np.insert(around, np.arange(1, len(around)), self.bounds[self._replacements(entities, variant)], 0)

    def _replacements(self, entities: Array, variant: int) -> Array:
        draws = self.draws[entities + variant] / self.chance
        first, end = (self.by_type.offsets[self.types[entities] + step] for step in (0, 1))
        others = self.by_type.values[first + (draws % 1 * (end - first)).astype(np.int64)]
        return np.where(draws < 1, others, entities)
