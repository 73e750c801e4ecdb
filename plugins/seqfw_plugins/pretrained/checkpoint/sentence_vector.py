"""An encoder's states → the vector that sentence-transformers gives for a text."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from seqfw.interfaces import MASKED
from seqfw_plugins.pretrained.checkpoint.repository import Repository
from seqfw_plugins.pretrained.checkpoint.sentence import Mode, SentenceConfig, Step
from seqfw_plugins.pretrained.checkpoint.weights import fill, read_weights


class SentenceVector(nn.Module):
    """`prompt_length` counts the steps of the prompt, and of the special tokens before it."""

    def __init__(self, config: SentenceConfig, state_size: int, prompt_length: int) -> None:
        super().__init__()
        self.config = config
        self.skipped = 0 if config.include_prompt else prompt_length
        self.size = state_size * len(config.pooling_mode)
        self.steps = nn.Sequential()
        for step in config.steps:
            if step.type == "Dense":
                self.steps.append(_Dense(self.size, step))
                self.size = step.out_features
            else:
                self.steps.append(_Normalize())
        self.size = min(self.size, config.truncate_dim or self.size)

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        """[batch, steps, width] → [batch, size]. `mask` [batch, steps] is false at padding."""
        pooled = torch.cat([pool(mode, states, mask, self.skipped) for mode in self.config.pooling_mode], 1)
        vector: Tensor = self.steps(pooled)
        return vector[:, : self.size]

    def load(self, repository: Repository) -> None:
        for step, module in zip(self.config.steps, self.steps, strict=True):
            if step.type == "Dense":
                fill(module, read_weights(repository, step.folder), str, f"{step.folder} of {repository.name}")


def pool(mode: Mode, states: Tensor, mask: Tensor, skipped: int = 0) -> Tensor:
    """Over the real steps, but for the first `skipped`."""
    positions = mask.long().cumsum(1)  # from 1
    if skipped:
        mask = mask & (positions > skipped)
    if mode == "max":
        return states.masked_fill(~mask[:, :, None], MASKED).amax(1)
    weights = mask.to(states.dtype)
    if mode == "cls":
        weights = weights * (positions == skipped + 1)
    elif mode == "lasttoken":
        weights = weights * (positions == positions[:, -1:])
    elif mode == "weightedmean":
        weights = weights * positions
    total = weights.sum(1, keepdim=True).clamp(min=1)
    return (states * weights[:, :, None]).sum(1) / (total.sqrt() if mode == "mean_sqrt_len_tokens" else total)


class _Dense(nn.Module):
    def __init__(self, input_size: int, step: Step) -> None:
        super().__init__()
        self.linear = nn.Linear(input_size, step.out_features, step.bias)
        self.activation = getattr(nn, step.activation_function)()

    def forward(self, x: Tensor) -> Tensor:
        output: Tensor = self.activation(self.linear(x))
        return output


class _Normalize(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return functional.normalize(x, dim=1)
