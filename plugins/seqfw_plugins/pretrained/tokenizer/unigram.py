"""Unigram: the pieces of each word whose scores have the greatest sum, by Viterbi."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw.control import Tensors, dynamic_size, scan
from seqfw.layers.flat import last_chosen, places_of, positions, previous
from seqfw_plugins.parts.tokenizers.matching import walk
from seqfw_plugins.pretrained.tokenizer.pieces import Pieces, piece_tables
from seqfw_plugins.pretrained.tokenizer.refusals import check_options, unsupported
from seqfw_plugins.pretrained.tokenizer.stream import GAP, Stored, Stream

_UNKNOWN_PENALTY = 10.0
_IMPOSSIBLE = -1e30


class Unigram(nn.Module):
    """`pieces` are spelt backwards, so that they are found where they end. `scores` has an unknown character's,
    and then theirs. It is float64, as the library's sums are: rounding decides between equal paths.
    """

    scores: Tensor
    barred: Tensor

    def __init__(self, pieces: Stored, scores: Tensor, unknown: int) -> None:
        super().__init__()
        self.pieces, self.longest, self.unknown = Pieces(**pieces), pieces["longest"], unknown
        self.register_buffer("scores", scores, persistent=False)
        barred = torch.tensor([_IMPOSSIBLE] * (self.longest - 1) + [float(scores[0])], dtype=torch.float64)
        self.register_buffer("barred", barred, persistent=False)  # the score of no piece, by size, falling

    def forward(self, stream: Stream) -> tuple[Stream, Tensor, Tensor]:
        boundary = stream.points >= GAP
        # [places, longest] The pieces that end at each place. The longest is first, and so wins a tie.
        matches = self.pieces.matches(stream.points.flip(0)).flip(0, 1)
        scores = self.scores.gather(0, matches.flatten()).reshape_as(matches)
        choices = self._viterbi(torch.where(matches > 0, scores, self.barred), boundary)
        # Back from each boundary, along the best path.
        closes = walk((self.longest - choices).flip(0)[None], boundary.flip(0)[None])[0].flip(0)
        lasts = places_of(closes)
        chosen = matches.gather(1, choices[:, None]).flatten().gather(0, lasts)
        unknown = (chosen == 0) & ~boundary.gather(0, lasts)
        kept = places_of(~(unknown & previous(unknown)))  # unknown neighbours are one token
        firsts = previous(lasts, -1) + 1
        return stream, firsts.gather(0, kept), self.pieces.ids.gather(0, chosen.gather(0, kept))

    def _viterbi(self, scores: Tensor, boundary: Tensor) -> Tensor:
        """[places] The column of `scores` that ends the best path to each place.

        Windows of the stream are scanned side by side. One starts every `stride` places and is twice that long, so
        its second half holds only words that began in it. Memory is then linear, whatever the words' lengths.
        """
        place = positions(boundary)
        stride = (place - last_chosen(boundary)).max() + 1
        window = (place.div(stride, rounding_mode="trunc") - 1).clamp(min=0)
        step = place - window * stride
        windows, steps = (torch.arange(dynamic_size(part + 1), device=place.device) for part in (window, step))
        read = (windows[:, None] * stride + steps).minimum(place[-1:])  # [windows, steps]
        inside = (~boundary).to(scores.dtype)[:, None]
        start = scores.new_zeros(windows.shape[0], self.longest)
        columns = tuple(functional.embedding(read, part) for part in (scores, inside))
        _, (choices,) = scan(_extend, (start,), columns)
        return choices.flatten().gather(0, window * steps.shape[0] + step)


def _extend(state: Tensors, x: Tensors, constants: Tensors) -> tuple[Tensors, Tensors]:
    """The state is [windows, longest]: the best sums up to the latest places. At a boundary the sum returns to 0."""
    (sums,), (scores, inside) = state, x
    paths = sums + scores
    choice = paths.argmax(1, keepdim=True)
    return (torch.cat([sums[:, 1:], paths.gather(1, choice) * inside], 1),), (choice,)


def read_unigram(layout: dict[str, Any], special: set[int]) -> Stored:
    check_options(layout, "vocab", "unk_id", byte_fallback=(False,))
    vocabulary, unknown = layout["vocab"], layout["unk_id"]
    if unknown is None:
        raise unsupported("Unigram with no unk_id")
    ids = {piece[::-1]: index for index, (piece, _) in enumerate(vocabulary) if piece and index not in special}
    scores = [min(score for _, score in vocabulary) - _UNKNOWN_PENALTY, *(vocabulary[i][1] for i in ids.values())]
    return {
        "kind": "unigram",
        "pieces": piece_tables(ids, unknown),
        "scores": torch.tensor(scores, dtype=torch.float64),
        "unknown": unknown,
    }
