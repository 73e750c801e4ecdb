"""Which pieces a checkpoint keeps for texts like some given ones."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from seqfw import SeqfwError
from seqfw.interfaces import Architecture, GeneratorArchitecture
from seqfw.layers import Tokenized
from seqfw_plugins.pretrained.scripts import Language, script_of, scripts_of
from seqfw_plugins.pretrained.tokenizer import HubTokenizer
from seqfw_plugins.pretrained.tokenizer.subsets import merged_from, whole_tokens

_MOST_PIECES = 36_000
"""It keeps this many, or half of a smaller vocabulary; and more if the texts use more."""
_LEAST_SHARE = 0.002
_MINOR_SHARE = 0.1
_MOST_UNKNOWN = 0.1
_ALWAYS_SPELT = "Latin"
"""Names, units and addresses are written in it, whatever the language."""
_POINTS = 0x32400
"""Unicode has no letters beyond."""


@dataclass(frozen=True)
class Trimmed:
    """What `export` is told. docs/interfaces.md describes each."""

    before: int
    after: int
    scripts: list[str]
    lost: list[int]
    thinned: list[int]
    whole: list[int]


def piece_counts(tokenizer: HubTokenizer, texts: Iterable[str]) -> Counter[int]:
    counts: Counter[int] = Counter()
    for _, tokens in Tokenized.of(texts, tokenizer).chunks():
        counts.update(tokenizer.indexes(tokens)[tokens.mask].tolist())
    return counts


def trim(
    families: Sequence[Architecture | GeneratorArchitecture],
    tokenizers: Sequence[HubTokenizer],
    texts: Sequence[str],
    needed: Iterable[int],
    rehearse: Callable[[], object],
) -> Trimmed:
    """Cuts down the tokenizer and the families' tables. A second tokenizer is for targets, under the same ids.
    `needed` are ids that no text need have."""
    tokenizer, *others = tokenizers
    spellings, uses = tokenizer.spellings(), piece_counts(tokenizer, texts)
    unknown = 0 if tokenizer.unknown is None else uses[tokenizer.unknown] / max(uses.total(), 1)
    if unknown > _MOST_UNKNOWN and not others:
        raise SeqfwError(
            f"{unknown:.0%} of the pieces of the texts for --trim-vocabulary are unknown to {tokenizer.options.model}. "
            "Give texts in a language that it knows, or choose a multilingual checkpoint."
        )
    for other in others:
        uses.update(piece_counts(other, texts))
    words = Counter(f" {word}" for text in texts for word in text.lower().split())
    for family in families:
        if isinstance(family, GeneratorArchitecture):  # it needs its template, and what it writes, in any language
            read = _looked_up(family.words, rehearse, len(spellings))
            weight = max(uses.total() // max(read.total(), 1), 1)
            for index, count in read.items():
                words[spellings[index].lower()] += weight * count
            uses.update(read)
    language = Language(words, _LEAST_SHARE)
    certain = [*uses, *needed, *whole_tokens(tokenizer.stored), tokenizer.unknown or 0]
    chosen = _choose(spellings, certain, language, merged_from(tokenizer.stored["model"]))

    kept = torch.zeros(families[0].vocabulary, dtype=torch.bool)
    kept[sorted(chosen)] = True
    tokenizer.keep(kept)
    for family in families:
        family.keep_rows(kept)
    return _described(spellings, kept, language)


def _looked_up(table: nn.Module, rehearse: Callable[[], object], size: int) -> Counter[int]:
    """Each token that a generator writes is looked up at its next step."""
    counts: Counter[int] = Counter()
    with table.register_forward_pre_hook(lambda _, ids: counts.update(ids[0][ids[0] < size].tolist())):
        rehearse()
    return counts


def _choose(spellings: list[str], certain: list[int], language: Language, parts: dict[int, set[int]]) -> set[int]:
    chosen: set[int] = set()

    def choose(index: int) -> None:
        if index not in chosen:
            chosen.add(index)
            for part in parts.get(index, ()):
                choose(part)

    rarities, spelt = {}, {*language.scripts, _ALWAYS_SPELT}
    for index, spelling in enumerate(spellings):
        scripts = scripts_of(spelling)
        characters = spelling.removeprefix(" ").replace("\ufffd", "")
        if len(characters) <= 1 and (scripts <= spelt or characters in _letters_of_symbols()):
            choose(index)  # an added token, a character, or a part of one
        elif scripts <= language.scripts.keys():
            rarities[index] = language.rarity(spelling.lower(), index)
    for index in certain:
        choose(index)
    for index in sorted(rarities, key=rarities.__getitem__):
        if len(chosen) >= min(_MOST_PIECES, len(spellings) // 2):
            break
        choose(index)
    return chosen


@cache
def _letters_of_symbols() -> set[str]:
    """Many tokenizers read µ as the Greek μ, and ㈱ as (株). A symbol has no script, so nothing would mark its loss."""
    symbols = (character for character in map(chr, range(_POINTS)) if not script_of(character))
    return {letter for symbol in symbols for letter in unicodedata.normalize("NFKC", symbol) if script_of(letter)}


def _described(spellings: list[str], kept: Tensor, language: Language) -> Trimmed:
    """A script is thinned if the texts have little of it, and most of its longer pieces are gone."""
    balance: Counter[str] = Counter()
    for spelling, is_kept in zip(spellings, kept.tolist(), strict=False):
        for script in scripts_of(spelling) if len(spelling.strip()) > 1 else ():
            balance[script] += 1 if is_kept else -1
    whole = [script for script, share in language.scripts.items() if share >= _MINOR_SHARE or balance[script] >= 0]
    thinned = {*language.scripts, _ALWAYS_SPELT}.difference(whole)
    scripts = np.array([script_of(chr(point)) for point in range(_POINTS)])
    is_whole, is_thinned = np.isin(scripts, whole), np.isin(scripts, list(thinned))
    is_lost = (scripts != "") & ~is_whole & ~is_thinned
    letters = (np.flatnonzero(chosen).tolist() for chosen in (is_lost, is_thinned, is_whole))
    return Trimmed(len(kept), int(kept.sum()), whole, *letters)
