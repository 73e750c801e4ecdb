"""Draws each token by its probability.

The largest of log p / temperature + Gumbel noise is such a draw. The noise comes from an integer hash of the
seed, the step and the token, so PyTorch and onnxruntime draw the same, whatever a row's batch mates are.
"""

import torch
from pydantic import Field
from torch import Tensor

from seqfw import plugin
from seqfw.interfaces import MASKED
from seqfw_plugins.searches.greedy import Greedy

_ODD = 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D, 0x369DEA0F31A53F85


class Sample(Greedy):
    class Options(plugin.Options):
        temperature: float = Field(1.0, ge=0)
        """The default of the input `temperature`. 0 is greedy."""
        top_k: int | None = Field(None, ge=1)
        """Only this many of the likeliest tokens can be drawn."""
        top_p: float = Field(1.0, gt=0, le=1)
        """Of those, only the fewest whose probabilities reach this sum."""

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.settings = {"temperature": options.temperature, "seed": 0}

    def next_token(self, logs: Tensor, number: Tensor, **settings: Tensor) -> Tensor:
        temperature, size = settings["temperature"].clamp(0.0, 1e4), logs.shape[1]
        tokens = torch.arange(size, device=logs.device)[None]
        salts = _mixed(tokens + 1) * 2 + 1
        ranked = self.options.top_k or self.options.top_p < 1
        if ranked:
            logs, tokens = logs.topk(min(self.options.top_k or size, size))
            salts = salts[0][tokens]
        if self.options.top_p < 1:
            probabilities = (logs / temperature.clamp(min=1e-6)).softmax(1)
            logs = torch.where(probabilities.cumsum(1) - probabilities < self.options.top_p, logs, MASKED)
        uniform = (salts * _mixed(_mixed(settings["seed"] + 1) + number)).float().abs() * 2.0**-63
        chosen = (logs - temperature * (-uniform.clamp(1e-18, 1 - 1e-7).log()).log()).argmax(1, keepdim=True)
        return tokens.gather(1, chosen) if ranked else chosen


def _mixed(x: Tensor) -> Tensor:
    """Scrambles int64 values. Products wrap around, and a division brings the high bits down."""
    x = x * _ODD[0]
    for odd in _ODD[1:]:
        x = (x + x.div(2**31, rounding_mode="trunc")) * odd
    return x
