"""Which scripts some texts are in, and which other pieces such texts are likely to need."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping
from functools import cache

from fontTools import unicodedata

from seqfw.layers import CodePointTable, Kind

_OF_NO_SCRIPT = ("Zyyy", "Zinh", "Zzzz")
"""Common, inherited and unassigned."""
_FOREIGN = {2: 4.0, 3: 2.0, 4: 1.5}
"""By size: a piece is taken for this many times rarer for each of its n-grams that no word has."""


@cache
def script_of(character: str) -> str:
    """Unicode's name for it, such as Latin or Han. Digits, punctuation and symbols have "", and suit any script."""
    code = unicodedata.script(character)
    return "" if code in _OF_NO_SCRIPT else str(unicodedata.script_name(code))


def scripts_of(text: str) -> set[str]:
    return set(map(script_of, text)) - {""}


class Language:
    """`words` has counts. A script with less than `least_share` of their letters is a stray, and not in `scripts`."""

    def __init__(self, words: Mapping[str, int], least_share: float) -> None:
        letters: Counter[str] = Counter()
        for word, count in words.items():
            for script in filter(None, map(script_of, word)):
                letters[script] += count
        shares = {script: count / letters.total() for script, count in letters.most_common()}
        self.scripts = {script: share for script, share in shares.items() if share >= least_share}
        """Each with its share of the letters, the largest first."""
        self._ngrams = {ngram for word in words for ngram in _ngrams(word)}

    def rarity(self, spelling: str, index: int) -> float:
        """Of a piece of its scripts. A low `index` in the checkpoint's vocabulary stands for a common piece."""
        foreign = math.prod(_FOREIGN[len(ngram)] for ngram in _ngrams(spelling) if ngram not in self._ngrams)
        return index * foreign / min((self.scripts[script] for script in scripts_of(spelling)), default=1)


def _ngrams(word: str) -> Iterator[str]:
    """Where words are not spaced, there are thousands of characters, and an unseen pair of them says little."""
    for start, character in enumerate(word):
        if not is_unspaced(character):
            yield from (word[start : start + size] for size in _FOREIGN if start + size <= len(word))


@cache
def is_unspaced(character: str) -> bool:
    return bool(Kind.unspaced()[min(ord(character), CodePointTable.SIZE - 1)])
