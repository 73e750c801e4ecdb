"""Buckets for the distance between two tokens, each of which has a learnt bias on attention."""

import math

import torch
from torch import Tensor


def distance_buckets(count: int, farthest: int, both_ways: bool) -> Tensor:
    """[2 × farthest + 1] By how far a key is ahead of its query, from −farthest on.

    Half of a direction's buckets hold one distance each, and the others widen geometrically.
    """
    ahead = torch.arange(-farthest, farthest + 1)
    if both_ways:
        count //= 2
    distance = ahead.abs() if both_ways else (-ahead).clamp(min=0)
    exact = count // 2
    share = torch.log(distance.clamp(min=exact) / exact) / math.log(farthest / exact)
    widening = (exact + (share * (count - exact)).long()).clamp(max=count - 1)
    buckets = torch.where(distance < exact, distance, widening)
    return buckets + count * (ahead > 0) if both_ways else buckets
