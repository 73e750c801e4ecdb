"""An affine map of a bag of n-grams, as a sum over the occurrences in `Joined` texts. Nothing is sorted."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from seqfw.interfaces import Sparse
from seqfw.layers.flat import positions, repeat
from seqfw_plugins.parts.joined import UNIT, Joined, chosen, differences, totals
from seqfw_plugins.parts.linear.pruned import PrunedLinear
from seqfw_plugins.parts.representations.bow import LEAST_NORM, BagOfWords

_FEW_OUTPUTS, _FEW_WEIGHTS = 8, 2_000_000
"""Up to these, all that an n-gram adds is put into one table, which PyTorch makes anew for each batch."""
_LINE = 8
"""Places that one product adds up."""


def logits_of(joined: Joined, bag: BagOfWords, output: Any, mirrored: bool = False) -> Tensor:
    """[batch, outputs] What `output(bag(tokens))` gives. `output` is a sparse `affine`, or a `PrunedLinear`.

    If `mirrored`, it has two outputs, and the first one's weights are minus the second's.
    """
    if len(output.bias) > _FEW_OUTPUTS or output.weight.numel() > _FEW_WEIGHTS or isinstance(output, PrunedLinear):
        return _by_lines(joined, bag, output)
    indices, marks = bag.occurrences(joined)
    weights = output.weight.transpose(0, 1)[int(mirrored) :]
    to_outputs = [[-1.0, 1.0], [0.0, 0.0]] if mirrored else np.eye(len(weights) + 1, len(weights)).tolist()
    # What an n-gram adds to each output, and last to the squared norm. onnxruntime makes this as it loads the file.
    table = torch.cat([weights, bag.weights[None]]) * (bag.weights * UNIT)
    steps = table.gather(1, indices.expand(len(table), -1)).reshape(len(table), bag.orders, -1).sum(1)
    sums = totals(steps, marks).reshape(len(table), -1)  # [rows, blocks × batch]
    scales = bag.scales / UNIT
    if bag.options.norm == "l2":
        sums, scales = sums / (sums[-1] + LEAST_NORM).sqrt(), scales * UNIT**0.5
    mixing = torch.tensor(to_outputs, device=sums.device)[:, None] * scales[:, None]  # [rows, blocks, outputs]
    return torch.addmm(output.bias, sums.reshape(len(table) * len(scales), -1).T, mixing.flatten(0, 1))


def _by_lines(joined: Joined, bag: BagOfWords, output: Any) -> Tensor:
    """Wide rows of weights are best added up by products, so each text is cut into lines, once for each block."""
    indices, marks = bag.occurrences(joined)
    places, owners, last_lines = _lines(torch.cat(marks))
    lines = functional.embedding(places, indices.reshape(bag.orders, -1).T).flatten(1).long()
    values = bag.weights.gather(0, lines.flatten()).reshape_as(lines)
    scales = bag.scales[:, None].expand(-1, joined.size).flatten()
    if bag.options.norm == "l2":
        squares = torch.full_like(scales, LEAST_NORM**2).scatter_add(0, owners, (values * values).sum(1))
        scales = scales / squares.sqrt()
    values = values * scales.gather(0, owners)[:, None]
    if isinstance(output, PrunedLinear):
        texts = torch.arange(joined.size, device=lines.device).repeat(len(bag.scales))
        return output.of_lines(Sparse(lines, values), texts.gather(0, owners)[:, None], joined.size)
    steps = ((values * UNIT)[:, None] @ functional.embedding(lines, output.weight)).squeeze(1)
    sums = differences(steps.long().cumsum(0).index_select(0, last_lines))
    logits: Tensor = sums.reshape(len(bag.scales), -1, len(output.bias)).sum(0) / UNIT + output.bias
    return logits


def _lines(marks: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """[lines, _LINE] places; [lines] the number of each one's text; and [texts] the last line of each."""
    bounds = chosen(positions(marks), marks).reshape(-1, 2)
    firsts, lasts = bounds[:, 0], bounds[:, 1]
    counts = (lasts - firsts + _LINE - 1).div(_LINE, rounding_mode="trunc")
    owners, numbers = repeat(counts, least=1)
    places = (firsts.gather(0, owners) + numbers * _LINE)[:, None] + torch.arange(_LINE, device=marks.device)
    # A last line is filled up with its text's second mark, where no known n-gram starts.
    return torch.minimum(places, lasts.gather(0, owners)[:, None]), owners, counts.cumsum(0) - 1
