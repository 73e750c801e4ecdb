"""What the heads that generate text share."""

from torch import Tensor

from seqfw.control import Tensors
from seqfw.interfaces import Decoding, StepDecoder, Trace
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


def trace_steps(
    decoder: StepDecoder, vocabulary: Vocabulary, tokens: Tensor, started: tuple[Tensors, Tensors]
) -> Trace:
    """Reads `tokens` [1, steps], and lists the likeliest tokens after each."""
    names = ["<unknown>", vocabulary.strings[1] or "<boundary>", *vocabulary.strings[vocabulary.size + 2 :]]
    probabilities = (decoder.unroll(tokens, *started)[0][0] + vocabulary.forbidden).softmax(1)
    steps, table = [names[token] for token in tokens[0]], []
    for step, values, indexes in zip(steps, *probabilities.topk(min(5, vocabulary.size - 1)), strict=True):
        ranked = enumerate(zip(indexes, values, strict=True), 1)
        table.append(
            {"after": step} | {str(rank): f"{names[i]} {probability:.0%}" for rank, (i, probability) in ranked}
        )
    return Trace(steps, {"likeliest next tokens": table})
