"""What the heads that generate text share."""

from torch import Tensor

from seqfw.control import Tensors
from seqfw.interfaces import Decoding, StepDecoder
from seqfw.layers import Vocabulary


def decoding(
    decoder: StepDecoder,
    vocabulary: Vocabulary,
    token: Tensor,
    started: tuple[Tensors, Tensors],
    limits: Tensor,
    end: int | None,
) -> Decoding:
    """The decoder as a search sees it: never offering the unknown token."""

    def step(token: Tensor, state: Tensors, constants: Tensors) -> tuple[Tensor, Tensors]:
        logits, state = decoder(token, state, constants)
        return logits + vocabulary.forbidden, state

    return Decoding(step, token, *started, limits, end)
