"""Word lists. A phrase is kept as a hash of its characters, so a list's size costs no time."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from seqfw import SeqfwError
from seqfw.control import dynamic_size
from seqfw.data import Source, code_points
from seqfw.layers import POWERS, CodePointTable, Kind, Lookup, word_keys
from seqfw_plugins.parts.sentences import preceding
from seqfw_plugins.parts.tokenizers.boundaries import lower_case
from seqfw_plugins.tag.rules.matches import LONGEST, RULES, USUAL_WIDTH

MOST_PHRASES = 100_000


def read_word_list(path: Path, match_case: bool) -> dict[str, Any]:
    """What a run keeps of a file with one phrase a line. An exported file gets no `phrases`."""
    source = Source([path.expanduser()])
    source.encoding_hint = ""
    spaces = dict.fromkeys(np.flatnonzero(Kind.table() == Kind.SPACE).tolist(), " ")
    usual, phrases = spaces | {point: chr(other) for point, other in USUAL_WIDTH.items()}, set()
    for number, line in source.numbered():
        phrase = unicodedata.normalize("NFC", " ".join(line.translate(usual).split()))
        if len(phrase) > LONGEST:
            raise source.error(f"The phrase has {len(phrase):,} characters, and a match has {LONGEST} at most.", number)
        if phrase:
            phrases.add(phrase)
        if len(phrases) > MOST_PHRASES:
            raise SeqfwError(f"{path} has more than {MOST_PHRASES:,} phrases, which is the limit for one list.")
    if not phrases:
        raise SeqfwError(f"{path} is empty. Write one word or phrase on each line.")
    # A model with no normal form, as an imported one is, may be given accents apart from their letters.
    forms = {*phrases, *(unicodedata.normalize("NFD", phrase) for phrase in phrases)}
    # A space adds nothing to a key, but takes a place.
    spellings = [form.replace(" ", "\0") for form in forms if len(form) <= LONGEST]
    spellings = spellings if match_case else list(map(lower_case, spellings))
    return {
        "keys": word_keys(spellings).unique(),
        "phrases": sorted(phrases),
        "longest": max(map(len, spellings)),
        "characters": "".join(sorted(set("".join(spellings)))),
    }


def folding_table(match_case: bool) -> dict[str, Tensor]:
    change = np.subtract(_folded(match_case), np.arange(CodePointTable.SIZE, dtype=np.int32))
    return CodePointTable.paged(change=change)


@cache
def _folded(match_case: bool) -> NDArray[np.int32]:
    characters = "".join(map(chr, range(CodePointTable.SIZE))).translate(USUAL_WIDTH)
    return code_points([characters if match_case else lower_case(characters)]).ravel()


class WordLists(nn.Module):
    """`lists` are the rules from `first_rule` on."""

    rules: Tensor
    powers: Tensor

    def __init__(self, lists: Sequence[dict[str, Any]], first_rule: int, folding: dict[str, Tensor]) -> None:
        super().__init__()
        self.folding = CodePointTable(folding)
        self.longest = max(words["longest"] for words in lists)
        self.spelt_with = "".join(words["characters"] for words in lists)
        keys, numbers = torch.cat([words["keys"] for words in lists]).unique(return_inverse=True)
        rules = torch.cat([torch.full_like(words["keys"], rule) for rule, words in enumerate(lists, first_rule)])
        self.lookup = Lookup(keys)
        rules = rules.new_zeros(self.lookup.size).scatter_reduce(0, numbers + 1, rules, "amax")
        self.register_buffer("rules", rules.int(), persistent=False)
        self.register_buffer("powers", torch.tensor([1, *POWERS.tolist()]), persistent=False)

    def characters(self) -> str:
        """Those that are folded into the phrases' own."""
        points = torch.arange(CodePointTable.SIZE)
        is_used = torch.isin(points + self.folding(points, "change")[0], torch.tensor(list(map(ord, self.spelt_with))))
        return self.spelt_with + "".join(map(chr, points[is_used].tolist()))

    def forward(self, text: Tensor, starts: Tensor, ends: Tensor) -> Tensor:
        """[batch × tokens] The highest rank of a match from each token, or 0. Each row ends with padding."""
        real = (ends > 0).long()
        sizes = ends - starts
        # Where each token would begin, were each gap one space.
        places = ((sizes + (starts > preceding(ends))).cumsum(1) - sizes) * real
        begun = functional.pad(torch.zeros_like(text), (0, self.longest)).scatter_add(1, places, real).cumsum(1)
        most_tokens = dynamic_size((begun.gather(1, places + self.longest) - begun.gather(1, places)) * real) + 1

        firsts = torch.ones_like(starts).cumsum(1)[:, :, None] - 1
        lasts = (firsts + torch.arange(most_tokens, device=text.device)).clamp(max=starts.shape[1] - 1)

        def runs(values: Tensor) -> Tensor:
            """[batch, tokens] → [batch, tokens, most tokens] The values from each token on."""
            return values.gather(1, lasts.flatten(1)).reshape_as(lasts)

        shifts = self._power(runs(places) - places[:, :, None])
        keys = (runs(self._token_keys(text, starts, ends, real)) * shifts).cumsum(2)
        rules = self.rules.gather(0, self.lookup(keys).flatten()).reshape_as(keys).long()
        run_ends = runs(ends)
        found = (rules > 0) & (run_ends > 0) & (run_ends - starts[:, :, None] <= LONGEST)
        after = runs(torch.ones_like(starts).flatten().cumsum(0).reshape_as(starts))
        return ((after * RULES + rules) * found).amax(2).flatten()

    def _token_keys(self, text: Tensor, starts: Tensor, ends: Tensor, real: Tensor) -> Tensor:
        """The model's own keys may not tell digits apart, or may tell cases apart."""
        numbers = (torch.zeros_like(text).scatter_add(1, starts, real).cumsum(1) - 1).clamp(min=0)
        positions = torch.ones_like(text).cumsum(1) - 1
        depths = positions - starts.gather(1, numbers)
        terms = (text + self.folding(text, "change")[0]) * self._power(depths + 1)
        totals = functional.pad(terms.cumsum(1), (1, 0))  # see POWERS
        return (totals.gather(1, ends) - totals.gather(1, starts)) * real

    def _power(self, exponents: Tensor) -> Tensor:
        return self.powers.gather(0, exponents.flatten().clamp(0, LONGEST)).reshape_as(exponents)
