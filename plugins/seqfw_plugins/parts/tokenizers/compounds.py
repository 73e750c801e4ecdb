"""Words as newswire treebanks cut them: U.S., Inc., O'Neill and Nagorno-Karabakh stay whole.

A checkpoint that learnt from such words has never been taught a tag for their inner parts.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from seqfw.interfaces import Tokens
from seqfw.layers import CodePointTable, Kind
from seqfw_plugins.parts.tokenizers.boundaries import BoundaryTokenizer

_OTHER, _SPACE, _APOSTROPHE, _HYPHEN, _STOP, _PAUSE, _DIGIT, _LOWER, _UPPER = range(9)
_SIGNS = {" ": _SPACE, "'’": _APOSTROPHE, "-": _HYPHEN, ".": _STOP, ",;:()": _PAUSE}


class Compounds(BoundaryTokenizer):
    def forward(self, characters: Tensor) -> Tokens:
        kind, folded = self.read(characters)
        form = self.table(characters, "form")[0].long()
        around = functional.pad(form, (3, 3))
        third, second, before, after, later = (around[:, i : i - 6] for i in (0, 1, 2, 4, 5))
        initial = second < _DIGIT
        ordinal = (before == _DIGIT) & (third < _DIGIT)
        sentence_goes_on = (after == _PAUSE) | ((after == _SPACE) & (later >= _STOP) & (later != _UPPER))
        inner = (after >= _DIGIT) & ((form == _HYPHEN) | (form == _STOP) | ((form == _APOSTROPHE) & initial))
        closing = (form == _STOP) & (after != _STOP) & (initial | ordinal | sentence_goes_on)
        joined = torch.where((before >= _DIGIT) & (inner | closing), int(Kind.LETTER), kind)
        return self.tokens(characters, folded, *self.boundaries(joined))

    def columns(self, line_ends: bool) -> dict[str, NDArray[np.integer]]:
        form = np.full(CodePointTable.SIZE, _OTHER, np.uint8)
        for point in np.flatnonzero(np.isin(Kind.table(), (Kind.LETTER, Kind.MARK))).tolist():
            form[point] = _DIGIT if chr(point).isdigit() else _LOWER if chr(point).islower() else _UPPER
        for signs, value in _SIGNS.items():
            form[list(map(ord, signs))] = value
        return super().columns(line_ends) | {"form": form}
