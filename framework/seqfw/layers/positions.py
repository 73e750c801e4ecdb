"""What tells attention where a step is: its position, the causal mask, and rotary angles."""

import torch
from torch import Tensor, nn

from seqfw.interfaces.attention import MASKED

Rotation = tuple[Tensor, Tensor]


def step_positions(mask: Tensor, steps: int) -> Tensor:
    """[batch, steps] Of the last `steps` steps of `mask` [batch, all steps]. Padding takes no position."""
    latest = torch.arange(steps, device=mask.device) + mask.shape[1] - steps
    return (mask.long().cumsum(1).index_select(1, latest) - 1).clamp(min=0)


def causal_bias(mask: Tensor, steps: int, groups: int = 1) -> Tensor:
    """[batch, 1, steps × groups, all steps] The last `steps` steps see no padding, and nothing after themselves."""
    every = torch.arange(mask.shape[1], device=mask.device)
    queries = torch.arange(steps * groups, device=mask.device).div(groups, rounding_mode="trunc")
    latest = queries + mask.shape[1] - steps
    return torch.where(mask[:, None, None] & (every <= latest[:, None]), 0.0, MASKED)


class Rotary(nn.Module):
    """Rotary positions: dimension i of a head turns with dimension i + size / 2, by an angle for each position."""

    frequencies: Tensor

    def __init__(self, head_size: int, theta: float) -> None:
        super().__init__()
        frequencies = 1.0 / theta ** (torch.arange(0, head_size, 2) / head_size)
        # The first half turns the other way, so the sines carry the rotation's signs.
        self.register_buffer("frequencies", torch.cat([-frequencies, frequencies]), persistent=False)

    def forward(self, positions: Tensor) -> Rotation:
        """[batch, steps] → what a layer takes as its `rotation`."""
        angles = positions[:, :, None, None] * self.frequencies  # [batch, steps, 1, head_size]
        return angles.cos(), angles.sin()


def rotate(x: Tensor, rotation: Rotation) -> Tensor:
    """`x` is [batch, steps, heads × head_size]."""
    cosines, sines = rotation
    heads = torch.unflatten(x, 2, (x.shape[2] // cosines.shape[3], cosines.shape[3]))
    first, second = heads.chunk(2, -1)
    return (heads * cosines + torch.cat([second, first], -1) * sines).flatten(2)
