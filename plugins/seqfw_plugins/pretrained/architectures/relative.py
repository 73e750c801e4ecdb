"""Buckets for the distance between two tokens, each of which has a learnt bias on attention."""

import math

import torch
from torch import Tensor


def distance_buckets(count: int, farthest: int, both_ways: bool) -> Tensor:
    """[2 × farthest + 1] By how far a key is ahead of its query, from −farthest on.

    Half of a direction's buckets hold one distance each, and the others widen geometrically.
    """
    ahead = torch.arange(-farthest, farthest + 1)
    count, distance = (count // 2, ahead.abs()) if both_ways else (count, (-ahead).clamp(min=0))
    exact = count // 2
    widening = (
        exact + (torch.log(distance.clamp(min=exact) / exact) / math.log(farthest / exact) * (count - exact)).long()
    )
    return count * (ahead > 0) * both_ways + torch.where(distance < exact, distance, widening.clamp(max=count - 1))
