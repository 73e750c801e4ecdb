"""Gives a head one spelling of the texts that Unicode holds equal: composed (NFC), and of the usual width."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from seqfw.control import Tensors, branch, dynamic_size
from seqfw.layers.composition import Composition
from seqfw.layers.flat import repeat
from seqfw.tensors.unicode import CodePointTable

_FIRST_MARK = 0x300
"""A text whose code points are all lower is in normal form."""
_TABLE_SIZE = 0x30000
_MOST_PARTS = 4
_HANGUL = range(0xAC00, 0xD7A4)
"""These syllables take no marks, so they need no decomposing."""
_WIDTHS = {
    character: chr(int(unicodedata.decomposition(character).split()[1], 16))
    for character in map(chr, (0x3000, *range(0xFF01, 0xFFEF)))
    if unicodedata.decomposition(character)
}


def normalizer(verbatim: str) -> Callable[[str], str]:
    """What `NormalForm` does, for training data. The characters in `verbatim` keep their width."""
    unusual = re.compile(f"[{''.join(_WIDTHS.keys() - set(verbatim))}]")

    def normalize(text: str) -> str:
        return text if text.isascii() else unicodedata.normalize("NFC", unusual.sub(lambda c: _WIDTHS[c[0]], text))

    return normalize


def other_spellings(characters: Iterable[str]) -> set[str]:
    """The characters that may become some of these, or parts of them. A file must tell those apart too."""
    parts = set(unicodedata.normalize("NFD", "".join(characters)))
    wholes = {whole for whole, form in _decompositions().items() if len(form) > 1 or form in parts}
    return parts.union(wholes, *(unicodedata.normalize("NFD", whole) for whole in wholes), *_WIDTHS.items())


class NormalForm(nn.Module):
    """`offsets` names the head's outputs that are places in a text, each with the number of that input."""

    parts: Tensor
    sizes: Tensor

    def __init__(self, tables: Mapping[str, Any], offsets: Mapping[str, int]) -> None:
        super().__init__()
        self.offsets, self.normalize = offsets, normalizer(tables["verbatim"])
        self.table, self.composition = CodePointTable(tables["table"]), Composition(**tables["composition"])
        self.register_buffer("parts", tables["parts"].flatten(), persistent=False)
        self.register_buffer("sizes", (tables["parts"] > 0).sum(1).clamp(min=1), persistent=False)

    def forward(self, head: Callable[..., dict[str, Tensor]], texts: Sequence[Tensor]) -> dict[str, Tensor]:
        """The head's outputs for the texts in normal form, with offsets into the texts as they were given."""
        normal = [self.convert(text, number in self.offsets.values()) for number, text in enumerate(texts)]
        outputs = head(*(converted[0] for converted in normal))
        for name, number in self.offsets.items():
            outputs[name] = normal[number][1].gather(1, outputs[name].flatten(1)).reshape(outputs[name].shape)
        return outputs

    def convert(self, text: Tensor, with_places: bool) -> Tensors:
        """[batch, characters] → the same in normal form; and if asked, where each character and the end were given."""
        places = torch.arange(text.shape[1] + 1, device=text.device).expand(text.shape[0], -1)
        return branch(text.max() >= _FIRST_MARK, self._replace, (text, places) if with_places else (text,))

    def _replace(self, state: Tensors) -> Tensors:
        change, unsettled = self.table(state[0], "change", "unsettled")
        return branch(unsettled.long().max() > 0, self._compose, (state[0] + change, *state[1:]))

    def _compose(self, state: Tensors) -> Tensors:
        # What is made from a size alone would be computed outside the branch, for every text.
        margin = state[0][:, :1] * 0
        text = torch.cat([margin, state[0], margin], 1)  # no mark joins the padding, so the rows can be read as one
        points, width = text.flatten(), (text[0] >= 0).long().sum()
        form = self.table(points, "form")[0].long()
        source, number = repeat(self.sizes.gather(0, form))
        form, points = form.gather(0, source), points.gather(0, source)
        points = torch.where(form > 0, self.parts.gather(0, form * _MOST_PARTS + number), points)
        points, given = self.composition(points, number == 0)

        rows = given.div(width, rounding_mode="trunc")
        counts = margin[:, 0].scatter_add(0, rows, torch.ones_like(rows))[:, None]
        columns = torch.arange(dynamic_size(counts), device=text.device) + 1
        chosen = counts.cumsum(0) - counts + torch.minimum(columns, counts - 1)
        pick = partial(torch.gather, dim=0, index=chosen.flatten())
        return (pick(points).reshape_as(chosen), pick(given - rows * width - 1).reshape_as(chosen))[: len(state)]


@cache
def normal_form_tables(verbatim: str) -> dict[str, Any]:
    """A run stores them, so that a later version of Unicode does not change its answers."""
    nfc = partial(unicodedata.normalize, "NFC")
    forms = _decompositions()
    syllables = {chr(point): unicodedata.normalize("NFD", chr(point)) for point in _HANGUL}
    composites = {nfc(form[:-1]) + form[-1]: whole for whole, form in (forms | syllables).items() if nfc(form) == whole}
    combining = np.array([unicodedata.combining(chr(point)) for point in range(_TABLE_SIZE)], np.uint8)
    unsettled = (combining > 0).astype(np.uint8)
    unsettled[[ord(pair[1]) for pair in composites]] = 1
    unsettled[[ord(whole) for whole in forms if len(nfc(whole)) > 1]] = 1

    points = np.arange(_TABLE_SIZE, dtype=np.int32)
    replaced, numbers = points.copy(), np.zeros(_TABLE_SIZE, np.int16)
    for character in {*forms, *_WIDTHS} - set(verbatim):
        if len(other := nfc(_WIDTHS.get(character, character))) == 1:
            replaced[ord(character)] = ord(other)
    several = {whole: form for whole, form in forms.items() if len(form) > 1}
    numbers[list(map(ord, several))] = range(1, len(several) + 1)
    parts = [list(map(ord, form.ljust(_MOST_PARTS, "\0"))) for form in ("", *several.values())]
    return {
        "verbatim": verbatim,
        "table": CodePointTable.paged(change=replaced - points, unsettled=unsettled[replaced], form=numbers),
        "parts": torch.tensor(parts, dtype=torch.int32),
        "composition": Composition.tables(combining, composites),
    }


@cache
def _decompositions() -> dict[str, str]:
    characters = (chr(point) for point in range(_TABLE_SIZE) if point not in _HANGUL)
    return {c: unicodedata.normalize("NFD", c) for c in characters if not unicodedata.is_normalized("NFD", c)}
