"""A linear-chain CRF. A path scores the sum of its emission, transition, start and end scores."""

import math
from typing import Literal

import torch
from torch import Tensor, nn

from seqfw import plugin
from seqfw.control import Tensors, scan
from seqfw.interfaces import Grammar, TagDecoder
from seqfw.layers import at_last, flip, length_mask

# The sums over paths are products of matrices, not log-sum-exps, which is several times as fast. These
# bounds keep the products within float32, whatever the weights.
_LARGEST_TRANSITION = 15
_LOWEST_EMISSION = -30
_TINY = 1e-37


class Crf(TagDecoder):
    class Options(plugin.Options):
        confidence: Literal["marginal", "local"] = "marginal"
        """`marginal` is a tag's probability over all paths. `local`, its emissions' softmax, is quicker."""

    forbidden: Tensor

    def __init__(self, options: Options, input_size: int, grammar: Grammar) -> None:
        super().__init__(options, input_size, grammar)
        tags = len(grammar.first)
        self.emissions = nn.Linear(input_size, tags)
        # From each tag to each tag; then a row of start scores, and one of end scores.
        self.transitions = nn.Parameter(torch.zeros(tags + 2, tags))
        self.register_buffer("forbidden", forbidding(grammar), persistent=False)

    def forward(self, vectors: Tensor, lengths: Tensor) -> tuple[Tensor, Tensor]:
        emissions = relative(self.emissions(vectors))
        scores = self._bounded() + self.forbidden
        tags = viterbi(emissions, lengths, scores)
        if self.options.confidence == "local":
            return tags, emissions.softmax(2)
        return tags, tag_marginals(emissions, lengths, scores)

    def loss(self, vectors: Tensor, lengths: Tensor, tags: Tensor) -> Tensor:
        emissions, scores = self.emissions(vectors).float(), self._bounded()
        mask = length_mask(lengths, tags.shape[1])
        with torch.no_grad(), torch.autocast(vectors.device.type, enabled=False):
            log_z, marginals, expected = partition(emissions, lengths, scores + self.forbidden)
            gold = torch.zeros_like(emissions).scatter(2, tags[:, :, None], mask[:, :, None].float())
            used = torch.cat([torch.einsum("bti,btj->ij", gold[:, :-1], gold[:, 1:]), _ends(gold, lengths)])
            value = log_z.sum() - (gold * emissions).sum() - (used * scores).sum()
        # The gradient of log Z is each score's expected count, so autograd need not walk the recursion.
        slope = ((marginals - gold) * emissions).sum() + ((expected - used) * scores).sum()
        return (value + slope - slope.detach()) / lengths.sum().clamp(min=1)  # type: ignore[no-any-return]

    def inherit(self, name: str, weights: Tensor, earlier: Tensor) -> None:
        if name == "transitions":  # the start and end scores stay the last two rows
            super().inherit(name, weights[-2:], earlier[-2:])
            earlier = earlier[:-2]
        super().inherit(name, weights, earlier)

    def _bounded(self) -> Tensor:
        return self.transitions.clamp(-_LARGEST_TRANSITION, _LARGEST_TRANSITION)


def forbidding(grammar: Grammar) -> Tensor:
    """Scores that are laid out as `Crf.transitions`, and do nothing but forbid ill-formed paths."""
    allowed = torch.cat([grammar.follows, grammar.first[None], grammar.last[None]])
    return torch.where(allowed, 0.0, -math.inf)


def relative(emissions: Tensor) -> Tensor:
    """Each token's best is 0."""
    return (emissions - emissions.amax(2, keepdim=True)).clamp(min=-1e4)


def viterbi(emissions: Tensor, lengths: Tensor, scores: Tensor) -> Tensor:
    """The best path [batch, tokens]. `scores` is laid out as `Crf.transitions`.

    The first scan goes from each row's end, and finds the best score from each tag on. The second then
    picks tags from the start. So padding needs no mask, and there are no back-pointers.
    """
    batch, tags = emissions.shape[0], emissions.shape[2]
    (_, (best,)) = scan(_best_from, (scores[-1].expand(batch, -1),), (flip(emissions, lengths),), (scores[:-2],))
    start = torch.full((batch,), tags, device=emissions.device)
    (_, (path,)) = scan(_pick, (start,), (flip(best, lengths),), (scores,))
    return path


def _best_from(state: Tensors, x: Tensors, constants: Tensors) -> tuple[Tensors, Tensors]:
    best = state[0] + x[0]
    return ((constants[0] + best[:, None]).amax(2),), (best,)


def _pick(state: Tensors, x: Tensors, constants: Tensors) -> tuple[Tensors, Tensors]:
    tag = (constants[0].index_select(0, state[0]) + x[0]).argmax(1)
    return (tag,), (tag,)


def tag_marginals(emissions: Tensor, lengths: Tensor, scores: Tensor) -> Tensor:
    """[batch, tokens, tags] Each tag's probability over all paths. `emissions` are `relative`."""
    odds = emissions.clamp(min=_LOWEST_EMISSION).exp()
    before, after = forward_backward(odds, lengths, scores.exp())
    weights = before * odds * after
    return weights / weights.sum(2, keepdim=True).clamp(min=_TINY)


def forward_backward(odds: Tensor, lengths: Tensor, factors: Tensor) -> tuple[Tensor, Tensor]:
    """The weight of all paths up to each tag, and on from it, each scaled token by token.

    `odds` and `factors` are the exponentials of the emissions and the scores. One scan runs both ways.
    """
    matrices = torch.stack([factors[:-2], factors[:-2].T])
    ends = factors[-2:, None].expand(-1, odds.shape[0], -1)  # [2, batch, tags]
    both = torch.stack([odds, flip(odds, lengths)]).transpose(1, 2)  # [2, tokens, batch, tags]
    (_, (weights,)) = scan(_sum_step, (ends,), (both,), (matrices,))
    before, after = weights.transpose(1, 2)
    return before, flip(after, lengths)


def _sum_step(state: Tensors, x: Tensors, constants: Tensors) -> tuple[Tensors, Tensors]:
    weights = state[0] * x[0]
    return ((weights / weights.sum(2, keepdim=True)) @ constants[0],), state


def partition(emissions: Tensor, lengths: Tensor, scores: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """log Z [batch], the marginals [batch, tokens, tags], and how often each of `scores` is expected."""
    mask = length_mask(lengths, emissions.shape[1])[:, :, None]
    highest = emissions.amax(2, keepdim=True)
    odds, factors = (emissions - highest).clamp(min=_LOWEST_EMISSION).exp(), scores.exp()
    before, after = forward_backward(odds, lengths, factors)
    scales = (before * odds).sum(2, keepdim=True)
    arriving = before * odds / scales
    closing = (at_last(arriving, lengths) * factors[-1]).sum(1).log() * (lengths > 0)
    leaving = odds * after * mask / (before * odds * after).sum(2, keepdim=True).clamp(min=_TINY)
    marginals = before * leaving
    pairs = torch.einsum("bti,btj->ij", arriving[:, :-1], leaving[:, 1:]) * factors[:-2]
    log_z = ((scales.log() + highest) * mask).sum((1, 2)) + closing
    return log_z, marginals, torch.cat([pairs, _ends(marginals, lengths)])


def _ends(weights: Tensor, lengths: Tensor) -> Tensor:
    """[2, tags] The batch's total at the first tokens, and at the last."""
    return torch.stack([weights[:, 0].sum(0), at_last(weights, lengths).sum(0)])
