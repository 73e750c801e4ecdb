"""AdamW, and Muon for the matrices inside a network."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from seqfw.interfaces.representation import Representation
from seqfw.spec.train import TrainOptions

_MOMENTUM = 0.95


class Optimizer:
    def __init__(self, model: nn.Module, options: TrainOptions, bf16: bool) -> None:
        self.weight_decay = options.weight_decay
        self.dtype = torch.bfloat16 if bf16 else torch.float32
        hidden = _hidden_matrices(model) if options.optimizer == "muon" else []
        self.factors = _rate_factors(model, options)
        by_shape = defaultdict(list)
        for weights in hidden:
            by_shape[min(weights.shape), max(weights.shape)].append(weights)
        self.stacks = [(stack, stack[0].new_zeros(len(stack), *shape)) for shape, stack in by_shape.items()]
        taken = set(hidden)
        others = [weights for weights in model.parameters() if weights.requires_grad and weights not in taken]
        groups = []
        for factor in sorted(set(self.factors.values())):
            alike = [p for p in others if self.factors[p] == factor]
            groups += [
                {"params": [p for p in alike if p.dim() > 1], "weight_decay": options.weight_decay, "factor": factor},
                {"params": [p for p in alike if p.dim() <= 1], "weight_decay": 0, "factor": factor},
            ]
        self.adam = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        for group in self.adam.param_groups:
            group["lr"] = rate * group["factor"]
        self.adam.step()
        for stack, momentum in self.stacks:
            gradient = torch.stack([_wide(torch.zeros_like(w) if w.grad is None else w.grad) for w in stack])
            momentum.lerp_(gradient, 1 - _MOMENTUM)
            updates = orthogonalised(gradient.lerp_(momentum, _MOMENTUM).to(self.dtype))
            size = 0.2 * momentum.shape[2] ** 0.5  # makes an update as large as Adam's, so that one rate serves both
            for weights, update in zip(stack, updates, strict=True):
                own_rate = rate * self.factors[weights]
                _wide(weights).mul_(1 - own_rate * self.weight_decay).sub_(update, alpha=own_rate * size)

    def state(self) -> dict[str, Any]:
        return {
            "adam": {str(index): state for index, state in self.adam.state_dict()["state"].items()},
            "muon": {str(index): momentum for index, (_, momentum) in enumerate(self.stacks)},
        }

    def restore(self, state: dict[str, Any]) -> None:
        moments = {int(index): values for index, values in state["adam"].items()}
        self.adam.load_state_dict(self.adam.state_dict() | {"state": moments})
        for index, saved in state["muon"].items():
            _, momentum = self.stacks[int(index)]
            momentum.copy_(saved)


def orthogonalised(x: Tensor) -> Tensor:
    """[matrices, rows, columns] with singular values near 1, by Newton-Schulz steps (Jordan et al. 2024).

    `torch.optim.Muon` takes these steps in bf16, which is very slow on a processor without it.
    """
    x = x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
    for step in range(4):
        gram = x @ x.mT
        if not step:  # a tighter bound on the largest singular value, which saves a step
            bound = gram.norm(dim=(1, 2), keepdim=True).clamp(min=1e-12)
            x, gram = x / bound.sqrt(), gram / bound
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


def _rate_factors(model: nn.Module, options: TrainOptions) -> dict[Tensor, float]:
    """What each weight's rate is, as a multiple of `learning_rate`."""
    head_factor = (options.head_learning_rate or options.learning_rate) / options.learning_rate
    representations = [part for part in model.modules() if isinstance(part, Representation)]
    below = {weights for part in representations for weights in part.parameters()}
    return {weights: 1.0 if weights in below else head_factor for weights in model.parameters()}


def _hidden_matrices(model: nn.Module) -> list[Tensor]:
    """A matrix of very unequal sides is an input or an output layer, which Adam suits better."""
    linear = dict.fromkeys(part.weight for part in model.modules() if isinstance(part, nn.Linear))
    return [w for w in linear if w.requires_grad and min(w.shape) >= max(32, max(w.shape) / 8)]


def _wide(matrix: Tensor) -> Tensor:
    return matrix.T if matrix.shape[0] > matrix.shape[1] else matrix
