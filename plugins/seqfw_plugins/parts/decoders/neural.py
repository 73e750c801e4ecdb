"""What the recurrent and the Transformer decoder share: tokens in, through a table, and logits out."""

from abc import abstractmethod

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from seqfw import plugin
from seqfw.control import Tensors
from seqfw.interfaces import IGNORED, StepDecoder
from seqfw.layers import Vocabulary


class NeuralOptions(plugin.Options):
    tied: bool = True
    """One table both embeds the tokens and scores them."""
    sampled: int | None = Field(None, ge=1)
    """In training, the softmax covers a batch's targets and a sample of about this many other tokens.
    With a large vocabulary that is several times as fast."""


class NeuralDecoder(StepDecoder):
    draw_rates: Tensor

    def __init__(self, options: NeuralOptions, vocabulary: Vocabulary, memory_size: int | None, dim: int) -> None:
        super().__init__(options, vocabulary, memory_size)
        self.scale: float = dim**0.5
        self.table = nn.Parameter(torch.randn(vocabulary.size, dim) * 0.5 / self.scale)
        self.untied = None if options.tied else nn.Parameter(self.table.detach().clone())
        odds = vocabulary.counts + 1.0
        self.bias = nn.Parameter((odds / odds.sum()).log())
        draw_rates = (options.sampled or vocabulary.size) * odds.sqrt() / odds.sqrt().sum()
        self.register_buffer("draw_rates", draw_rates.clamp(max=1), persistent=False)

    @abstractmethod
    def read(self, tokens: Tensor, state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
        """[batch, steps] → the vectors [batch, steps, dim] that score the next tokens, and the last state."""

    @abstractmethod
    def layer_states(self, tokens: Tensor) -> list[Tensor]:
        """A language model's embeddings and each layer's output, [batch, steps, its width], from the start."""

    def embed(self, tokens: Tensor) -> Tensor:
        return functional.embedding(tokens, self.table) * self.scale

    def logits(self, vectors: Tensor) -> Tensor:
        return functional.linear(vectors, self.table if self.untied is None else self.untied, self.bias)

    def forward(self, token: Tensor, state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
        vectors, state = self.read(token[:, None], state, constants)
        return self.logits(vectors.squeeze(1)), state

    def unroll(self, tokens: Tensor, state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
        vectors, state = self.read(tokens, state, constants)
        return self.logits(vectors), state

    def loss(
        self, tokens: Tensor, targets: Tensor, state: Tensors, constants: Tensors, smoothing: float = 0.0
    ) -> tuple[Tensor, Tensors]:
        vectors, state = self.read(tokens, state, constants)
        real = (targets.flatten() != IGNORED).nonzero()[:, 0]
        vectors, targets = vectors.flatten(0, 1).index_select(0, real), targets.flatten()[real]
        table, bias = self.table if self.untied is None else self.untied, self.bias
        shares = torch.ones_like(bias)
        if self.training and self.options.sampled:
            # Dividing each term by its chance of being drawn leaves the softmax's sum right on average.
            draw_rates = self.draw_rates.index_fill(0, targets, 1)
            drawn = (torch.rand_like(draw_rates) < draw_rates).nonzero()[:, 0]
            shares, targets = 1 / draw_rates[drawn], torch.searchsorted(drawn, targets)
            table, bias = table.index_select(0, drawn), bias.index_select(0, drawn) + shares.log()  # type: ignore[assignment]
        logits = functional.linear(vectors, table, bias)
        return _CrossEntropy.apply(logits, targets, smoothing, shares / shares.sum()), state  # type: ignore[no-untyped-call]


class _CrossEntropy(torch.autograd.Function):
    """As `functional.cross_entropy`, summed, in half as many passes over the logits.

    `spread` [tokens] is the distribution that takes the share `smoothing` from the target.
    """

    @staticmethod
    def forward(
        ctx: torch.autograd.function.BackwardCFunction,
        logits: Tensor,
        targets: Tensor,
        smoothing: float,
        spread: Tensor,
    ) -> Tensor:
        with torch.autocast(logits.device.type, enabled=False):
            logs = logits.log_softmax(1, torch.float32)
            loss = -(1 - smoothing) * logs.gather(1, targets[:, None]).sum()
            if smoothing:
                loss -= smoothing * (logs @ spread).sum()
        ctx.save_for_backward(logs, targets, spread * smoothing, torch.tensor(smoothing - 1))
        return loss

    @staticmethod
    def backward(ctx: torch.autograd.function.BackwardCFunction, slope: Tensor) -> tuple[Tensor, None, None, None]:
        logs, targets, smoothed, at_target = ctx.saved_tensors  # type: ignore[misc]
        gradient = logs.exp_()
        gradient[torch.arange(len(targets)), targets] += at_target
        return torch.add(-slope * smoothed, gradient, alpha=float(slope), out=gradient), None, None, None
