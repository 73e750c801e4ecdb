"""One vector for two texts that were read apart, for a linear layer: u, v, |u − v|, u ⊙ v and their cosine."""

import torch
from torch import Tensor
from torch.nn import functional

from seqfw.interfaces import Sparse

_BLOCKS = 4
_SUMMARIES = 3


def pair_size(size: int, sparse: bool) -> int:
    return _BLOCKS * size + (_SUMMARIES if sparse else 1)


def pair_features(u: Tensor | Sparse, v: Tensor | Sparse, size: int) -> Tensor | Sparse:
    if isinstance(u, Sparse) and isinstance(v, Sparse):
        return _sparse(u, v, size)
    assert isinstance(u, Tensor) and isinstance(v, Tensor)
    return torch.cat([u, v, (u - v).abs(), u * v, functional.cosine_similarity(u, v)[:, None]], 1)


def inherit_pair_weights(weights: Tensor, earlier: Tensor) -> None:
    """Both are [sparse pair features, outputs], and `weights` is for a larger vocabulary."""
    blocks, earlier_blocks = (part[:-_SUMMARIES].view(_BLOCKS, -1, part.shape[1]) for part in (weights, earlier))
    blocks[tuple(map(slice, earlier_blocks.shape))] = earlier_blocks
    weights[-_SUMMARIES:, : earlier.shape[1]] = earlier[-_SUMMARIES:]


def _sparse(u: Sparse, v: Sparse, size: int) -> Sparse:
    """New texts share n-grams that no training pair did, so three sums over all n-grams are added."""
    indices, first, second = _aligned(u, v)
    shared = torch.minimum(first, second)
    blocks = [0.3 * first, 0.3 * second, 0.5 * (first - second).abs(), 0.5 * shared]
    overlap = shared.square().sum(1, keepdim=True)
    # The cosine, and how much of each text the other has.
    squares = [side.square().sum(1, keepdim=True).clamp(min=1e-12) for side in (first, second)]
    cosine = (first * second).sum(1, keepdim=True) / (squares[0] * squares[1]).sqrt()
    summaries = torch.cat([cosine, overlap / squares[0], overlap / squares[1]], 1)
    summary_indices = torch.arange(_SUMMARIES, device=indices.device).expand(indices.shape[0], -1) + _BLOCKS * size
    all_indices = [indices + number * size for number in range(_BLOCKS)]
    return Sparse(torch.cat([*all_indices, summary_indices], 1), torch.cat([*blocks, summaries], 1))


def _aligned(u: Sparse, v: Sparse) -> tuple[Tensor, Tensor, Tensor]:
    """The indices of both, and each side's value there. An index that is repeated has its values once."""
    indices, order = torch.cat([u.indices, v.indices], 1).sort(1, descending=True)
    opens = indices != functional.pad(indices, (1, -1), value=-1)
    group = opens.long().cumsum(1) - 1

    def summed(values: Tensor) -> Tensor:
        return torch.zeros_like(values).scatter_add(1, group, values.gather(1, order)).gather(1, group) * opens

    first = summed(torch.cat([u.values, torch.zeros_like(v.values)], 1))
    second = summed(torch.cat([torch.zeros_like(u.values), v.values], 1))
    return indices, first, second
