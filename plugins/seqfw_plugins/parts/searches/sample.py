"""Draws each token by its probability.

The largest of log p / temperature + Gumbel noise is such a draw. The noise comes from an integer hash of the
seed, the step and the token, so PyTorch and onnxruntime draw the same, whatever a row's batch mates are.
"""

import torch
from pydantic import Field
from torch import Tensor

from seqfw import plugin
from seqfw.control import Tensors, branch, dynamic_size
from seqfw.interfaces import MASKED
from seqfw_plugins.parts.searches.greedy import Greedy

_ODD = 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D, 0x369DEA0F31A53F85


class Sample(Greedy):
    class Options(plugin.Options):
        temperature: float = Field(1.0, ge=0)
        """The default of the input `temperature`. 0 is greedy."""
        top_k: int | None = Field(None, ge=1)
        """The default of the input `top_k`: only this many of the likeliest tokens can be drawn. There, 0 is all."""
        top_p: float = Field(1.0, gt=0, le=1)
        """The default of the input `top_p`: of those, only the fewest whose probabilities reach this sum."""
        repetition_penalty: float = Field(1.0, ge=0.01, le=100)
        """The default of that input. Above 1, it lowers the logits of the tokens that the text has already."""

    reads_prompt = True

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        filters = {"top_k": options.top_k or 0, "top_p": options.top_p}
        penalty = {"repetition_penalty": options.repetition_penalty}
        self.settings = {"temperature": options.temperature, "seed": 0, **filters, **penalty}

    def next_token(self, logits: Tensor, tokens: Tensor, number: Tensor, **settings: Tensor) -> Tensor:
        defaults = {
            name: torch.tensor([value], device=logits.device)
            for name, value in self.settings.items()
            if name not in settings
        }
        settings, size = defaults | settings, logits.shape[1]
        temperature, penalty = settings["temperature"].clamp(0.0, 1e4), settings["repetition_penalty"]
        ranked = (settings["top_k"] > 0) | (settings["top_p"] < 1)
        count = dynamic_size(torch.where(settings["top_k"] > 0, settings["top_k"], size).clamp(max=size))
        torch._check(count <= size)
        salts = _mixed(torch.arange(size, device=logits.device)[None] + 1) * 2 + 1

        def drawn(scores: Tensor, salts: Tensor, number: Tensor) -> Tensor:
            uniform = (salts * _mixed(_mixed(settings["seed"] + 1) + number)).float().abs() * 2.0**-63
            exponential = -uniform.clamp(1e-18, 1 - 1e-7).log()
            return (scores - temperature * exponential.log()).argmax(1, keepdim=True)

        def penalise(state: Tensors) -> Tensors:
            logits, tokens = state
            seen = torch.cat([settings["prompt"], tokens], 1) if "prompt" in settings else tokens
            old = logits.gather(1, seen)
            return logits.scatter(1, seen, torch.where(old < 0, old * penalty, old / penalty)), tokens

        def draw_from_all(state: Tensors) -> Tensors:
            return drawn(state[1], salts, state[2]), *state[1:]

        def draw_from_the_likeliest(state: Tensors) -> Tensors:
            best, places = state[1].topk(count)
            probabilities = (best / temperature.clamp(min=1e-6)).softmax(1)
            likelier, top_p = probabilities.cumsum(1) - probabilities, settings["top_p"]
            beyond = (likelier >= top_p.clamp(min=1e-9)) & (top_p < 1)
            chosen = drawn(torch.where(beyond, MASKED, best), salts[0][places], state[2])
            return places.gather(1, chosen), *state[1:]

        # Each of these takes far longer than choosing the likeliest token, so only what is asked for runs.
        logits, _ = branch((penalty != 1)[0], penalise, (logits, tokens))
        state: Tensors = logits.argmax(1, keepdim=True), logits, number
        state = branch(((temperature > 0) & ~ranked)[0], draw_from_all, state)
        return branch(((temperature > 0) & ranked)[0], draw_from_the_likeliest, state)[0]


def _mixed(x: Tensor) -> Tensor:
    """Scrambles int64 values. Products wrap around, and a division brings the high bits down."""
    x = x * _ODD[0]
    for odd in _ODD[1:]:
        x = (x + x.div(2**31, rounding_mode="trunc")) * odd
    return x
