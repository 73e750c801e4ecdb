"""Translates a text sentence by sentence. A model that learnt single sentences would stop after the first."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from seqfw.control import Tensors, dynamic_size, loop
from seqfw.data import Example, code_points
from seqfw.interfaces import Dataset, Head
from seqfw_plugins.parts.sentences import SentenceSplitter, preceding

_JOINTS = ["", " ", "\n", "\n\n"]
_FIRST_IDEOGRAPHIC, _HANGUL = "\u2e80", range(0xAC00, 0xD7A4)
_ROOM = 4
"""Sentences are decoded together while their padded size is within this many times the input's."""
_SAMPLE, _LONGEST = 2000, 1000
_RARELY = 0.05


def reads_sentences(head: Head, data: Dataset, with_no_data: bool = False) -> bool:
    """The head's option `by_sentence`, or else what its training data showed."""
    if head.options.by_sentence is not None:
        return bool(head.options.by_sentence)
    return head.fitted("by_sentence", lambda: are_sentences(data.train) if data.train else with_no_data)


def are_sentences(pairs: Iterable[Example]) -> bool:
    """Whether most sources are one sentence, and the others rarely have a target of only one, as a summary is."""
    sample = list(islice(pairs, 0, None, sum(1 for _ in pairs) // _SAMPLE + 1))
    if not sample:
        return False
    splitter = SentenceSplitter()

    def has_several(field: str) -> Tensor:
        texts = [pair[field][:_LONGEST] for pair in sample]
        chunks = (code_points(texts[first : first + 128]) for first in range(0, len(texts), 128))
        return torch.cat([splitter(torch.from_numpy(chunk).long()).rows.bincount() > 1 for chunk in chunks])

    sources, targets = has_several("source"), has_several("target")
    return bool(sources.float().mean() < 0.5 and (sources & ~targets).float().mean() < _RARELY)


class BySentence(nn.Module):
    """`strings` spell a translator's pieces, and the first is empty. Its own `strings` add what joins sentences.

    If it `takes_codes`, a text may open with the code of a language to write, such as >>fra<<. Each sentence gets it.
    No more than `most_together` sentences are decoded at once.
    """

    spacing: Tensor

    def __init__(self, strings: Sequence[str], takes_codes: bool = False, most_together: int | None = None) -> None:
        super().__init__()
        self.splitter, self.takes_codes, self.most_together = SentenceSplitter(), takes_codes, most_together
        self.strings = [*strings, *_JOINTS]
        self.first_joint = len(strings)
        self.register_buffer("spacing", torch.tensor(np.array(list(map(_spacing, self.strings)), np.uint8)), False)

    def translate(self, whole: Callable[..., dict[str, Tensor]], text: Tensor, **settings: Tensor) -> dict[str, Tensor]:
        """`whole(text, **settings)` gives the `pieces`, `score` and `truncated` of each row, and so does this."""
        in_code = _in_code(text) if self.takes_codes else None
        rows, starts, ends, line_ends = self.splitter(text if in_code is None else text.masked_fill(in_code, ord(" ")))
        codes = None if in_code is None else in_code.long().sum(1)
        has_next = torch.cat([rows[1:], rows[:1] * 0 - 1]) == rows
        # An index into the joints, where a space is taken for granted.
        joints = (torch.cat([line_ends[1:], line_ends[:1]]).clamp(max=2) + 1) * has_next
        together = (_ROOM * torch.ones_like(text).sum()).div((ends - starts).max().clamp(min=1), rounding_mode="trunc")
        if self.most_together:
            together = together.clamp(max=self.most_together)

        def step(state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
            done, pieces, owners, score, truncated = state
            text, rows, starts, ends, joints, together, *values = constants
            left = torch.ones_like(rows).sum() - done
            chosen = done + torch.arange(dynamic_size(torch.minimum(left, together)), device=text.device)
            rows, starts, ends, joints = (part.gather(0, chosen) for part in (rows, starts, ends, joints))
            found = whole(_excerpts(text, rows, starts, ends, codes), **dict(zip(settings, values, strict=True)))
            joined = self._with_joints(found["pieces"], joints)
            return left > together, (
                done + together,
                torch.cat([pieces, joined.flatten()]),
                torch.cat([owners, rows[:, None].expand_as(joined).flatten()]),
                score.scatter_add(0, rows, found["score"]),
                truncated.scatter_add(0, rows, found["truncated"]),
            )

        zeros = text[:, 0] * 0
        state = (together * 0, rows * 0, rows.clone(), zeros.float(), zeros)  # it begins with some empty pieces
        constants = (text, rows, starts, ends, joints, together, *settings.values())
        _, pieces, owners, score, truncated = loop(step, state, constants)
        return {"pieces": self._by_row(pieces, owners, zeros), "score": score, "truncated": truncated.clamp(max=1)}

    def _with_joints(self, pieces: Tensor, joints: Tensor) -> Tensor:
        spacing = self.spacing.gather(0, pieces.flatten()).reshape_as(pieces).long()
        places = (spacing > 0) * torch.ones_like(pieces).cumsum(1)
        last = places.float().argmax(1, keepdim=True)  # onnxruntime 1.17 has no ArgMax of int64
        needless = (joints[:, None] == 1) & (spacing.gather(1, last) != 1)
        return torch.cat([pieces, self.first_joint + joints[:, None] * ~needless], 1)

    def _by_row(self, pieces: Tensor, owners: Tensor, zeros: Tensor) -> Tensor:
        """Pieces in the order of their rows → [batch, pieces], without the empty ones."""
        kept = (self.spacing.gather(0, pieces).long() > 0).long()
        counts = zeros.scatter_add(0, owners, kept)
        columns = (kept.cumsum(0) - (counts.cumsum(0) - counts).gather(0, owners)) * kept
        table = pieces.new_zeros(zeros.shape[0], dynamic_size(counts) + 1)
        return table.flatten().scatter(0, owners * table.shape[1] + columns, pieces).reshape_as(table)[:, 1:]


def _in_code(text: Tensor) -> Tensor:
    """[batch, characters] True from an opening >> to the first <<."""
    earlier = preceding(text)
    closes = ((text == ord("<")) & (earlier == ord("<"))).long()
    leading = ((text != ord(">")).long().cumsum(1) == 0).long().sum(1, keepdim=True)
    return (leading >= 2) & (closes.sum(1, keepdim=True) > 0) & (closes.cumsum(1) - closes == 0)


def _excerpts(text: Tensor, rows: Tensor, starts: Tensor, ends: Tensor, codes: Tensor | None) -> Tensor:
    """Each opens with as many of its row's first characters as `codes` [batch] says, unless it is empty."""
    if codes is not None:
        codes = codes.gather(0, rows) * (ends > starts)
        starts = starts - codes
    columns = torch.arange(dynamic_size(ends - starts), device=text.device)
    places = starts[:, None] + columns
    inside = places < ends[:, None]
    if codes is not None:
        places = torch.where(columns < codes[:, None], columns, places)
    flat = (rows[:, None] * text.shape[1] + places) * inside
    return text.flatten().gather(0, flat.flatten()).reshape_as(places) * inside


def _spacing(piece: str) -> int:
    """0 for an empty piece; 1 where a space would follow it at a sentence's end; 2 for Chinese and Japanese."""
    if not piece:
        return 0
    last = piece[-1]
    return 2 if _FIRST_IDEOGRAPHIC <= last < "\U0001f000" and ord(last) not in _HANGUL else 1
