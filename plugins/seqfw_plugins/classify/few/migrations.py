"""A run of format 2 is a kernel machine, which holds each example's vector. Its file must not."""

import torch
from torch import Tensor
from torch.nn import functional

from seqfw_plugins.classify.few.features import fourier_features, gaussian_kernel

_MIXTURES, _NEIGHBOURS, _NOISE = 1000, 20, 0.8
_RIDGE = 1e-6


def fourier_weights(examples: Tensor, duals: Tensor, frequencies: Tensor) -> Tensor:
    """[features, labels] Weights that give nearly the logits of `duals`, which is [examples, labels].

    They are the same sum over the examples, corrected by ridge regression at vectors such as new texts may have.
    """
    examples, duals, frequencies = examples.double(), duals.double(), frequencies.double()
    weights = fourier_features(examples, frequencies).T @ duals
    vectors = torch.cat([examples[:: len(examples) // _MIXTURES + 1], _mixtures(examples)])
    features = fourier_features(vectors, frequencies)
    errors = gaussian_kernel(vectors, examples) @ duals - features @ weights
    gram = features @ features.T + _RIDGE * torch.eye(len(vectors))
    correction: Tensor = features.T @ torch.linalg.solve(gram, errors)
    return (weights + correction).float()


def _mixtures(examples: Tensor) -> Tensor:
    """Each lies between an example and one of its neighbours, with noise that varies as the examples do."""
    generator, count = torch.Generator().manual_seed(0), len(examples)
    nearest = (examples @ examples.T).topk(min(_NEIGHBOURS, count)).indices
    rows, ranks = (torch.randint(size, (_MIXTURES,), generator=generator) for size in nearest.shape)
    draws = torch.randn(_MIXTURES, count, generator=generator, dtype=examples.dtype)
    noise = draws @ (examples - examples.mean(0)) / count**0.5
    return functional.normalize(examples[rows] + examples[nearest[rows, ranks]] + _NOISE * noise, dim=1)
