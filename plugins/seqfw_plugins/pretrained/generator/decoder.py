"""A pretrained generator as a step decoder."""

import torch
from torch import Tensor
from torch.nn import functional

from seqfw import plugin
from seqfw.control import Tensors
from seqfw.interfaces import IGNORED, Component, GeneratorArchitecture, Memory, StepDecoder
from seqfw.layers import length_mask


class GeneratorDecoder(StepDecoder):
    """The state is the tokens that wait to be read, a mask over all the tokens so far, and the network's caches.

    A prompt waits, and the first step reads it. So a file holds the layers once, inside its loop.
    """

    def __init__(self, network: GeneratorArchitecture) -> None:
        Component.__init__(self, plugin.Options())
        self.network = network

    def start(self, like: Tensor, memory: Memory | None) -> tuple[Tensors, Tensors]:
        caches, constants = self.network.start(like.shape[0], memory)
        nothing = torch.zeros(like.shape[0], 0, dtype=torch.int64, device=like.device)
        return (nothing, nothing, *caches), constants

    def prime(self, tokens: Tensor, lengths: Tensor, state: Tensors, constants: Tensors) -> Tensors:
        return tokens, length_mask(lengths, tokens.shape[1]).long(), *state[2:]

    def read(self, tokens: Tensor, state: Tensors, constants: Tensors) -> tuple[list[Tensor], Tensors]:
        """The states at each depth, of the tokens that waited and then of these; and the next state."""
        waiting, mask, *caches = state
        mask = torch.cat([mask, torch.ones_like(tokens)], 1)
        states, longer = self.network(torch.cat([waiting, tokens], 1), mask > 0, tuple(caches), constants)
        return states, (tokens[:, :0], mask, *longer)

    def forward(self, token: Tensor, state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
        states, state = self.read(token[:, None], state, constants)
        return self.network.logits(states[-1][:, -1]), state

    def unroll(self, tokens: Tensor, state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
        states, state = self.read(tokens, state, constants)
        return self.network.logits(states[-1][:, -tokens.shape[1] :]), state

    def loss(
        self, tokens: Tensor, targets: Tensor, state: Tensors, constants: Tensors, smoothing: float = 0.0
    ) -> tuple[Tensor, Tensors]:
        states, state = self.read(tokens, state, constants)
        real = targets != IGNORED
        logits = self.network.logits(states[-1][:, -tokens.shape[1] :][real])
        return functional.cross_entropy(logits, targets[real], reduction="sum", label_smoothing=smoothing), state
