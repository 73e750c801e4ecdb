"""A Gaussian kernel for unit vectors, and random Fourier features whose dot products come near it.

A kernel machine keeps each example's vector. With the features, its weights are sums over all the examples.
"""

import math

import torch
from torch import Tensor

FREQUENCIES = 6144
"""Each gives two features. With half as many, CLINC150 loses about 0.3 points of accuracy under `head.other`."""


def gaussian_kernel(vectors: Tensor, others: Tensor) -> Tensor:
    """[vectors, others]"""
    return (2 * (vectors @ others.T - 1)).exp()


def random_frequencies(size: int) -> Tensor:
    """[size, frequencies] In orthogonal blocks, which come nearer to the kernel than independent draws do."""
    generator = torch.Generator().manual_seed(0)
    blocks = torch.randn(math.ceil(FREQUENCIES / size), size, size, generator=generator)
    directions: Tensor = torch.linalg.qr(blocks).Q.transpose(0, 1).flatten(1)[:, :FREQUENCIES]
    lengths: Tensor = torch.randn(size, FREQUENCIES, generator=generator).norm(dim=0)
    return directions * math.sqrt(2) * lengths


def fourier_features(vectors: Tensor, frequencies: Tensor) -> Tensor:
    """[vectors, 2 * frequencies] Of length 1."""
    angles = vectors @ frequencies
    return torch.cat([angles.cos(), angles.sin()], 1) / math.sqrt(frequencies.shape[1])
