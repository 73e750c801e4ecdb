"""Kernel ridge regression, whose leave-one-out answers come from one matrix inverse."""

from dataclasses import dataclass

import torch
from torch import Tensor

from seqfw_plugins.parts.linear.calibration import sharpness


@dataclass(frozen=True)
class KernelFit:
    duals: Tensor
    """[examples, labels] A text's logits are its similarity to each example, times these."""
    held_out: Tensor
    """[examples, labels] Each example's logits from all the others."""
    loss: float
    """Their mean log loss."""
    sharpness: float
    """The factor that calibrated both."""


def fit_kernel(similarity: Tensor, labels: Tensor, count: int, ridge: float, scored: Tensor) -> KernelFit:
    """`similarity` is [examples, examples], and `labels` index `count` labels. The `scored` examples calibrate it."""
    targets = torch.eye(count, dtype=similarity.dtype)[labels] - 1 / count
    inverse = torch.cholesky_inverse(torch.linalg.cholesky(similarity + ridge * torch.eye(len(labels))))
    duals = inverse @ targets
    held_out = targets - duals / inverse.diagonal()[:, None]
    # A margin of 1 divides labels here, where an SVM's is 2, and a softmax over many labels needs more again.
    factor = 3 * sharpness(3 * held_out[scored].float().numpy(), labels[scored].numpy())
    loss = torch.nn.functional.cross_entropy(factor * held_out[scored], labels[scored]).nan_to_num()
    return KernelFit((factor * duals).float(), (factor * held_out).float(), float(loss), factor)
