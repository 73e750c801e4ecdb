"""Notes what passes through a model's tokenizers, cells and attention for one input."""

from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from torch import Tensor, nn

from seqfw.interfaces import StepDecoder, Tokenizer, Tokens, Trace
from seqfw.interfaces.attention import AttentionWeights
from seqfw.interfaces.run import Run
from seqfw.layers.recurrence import Unrolled, unroll_log
from seqfw.prediction.answers import Row
from seqfw.training.run import evaluating


@dataclass
class Activations:
    names: dict[nn.Module, str]
    decoding: set[nn.Module]
    """The modules inside a step decoder."""
    tokens: list[list[Row]] = field(default_factory=list)
    """For each text that was tokenized."""
    cells: list[Unrolled] = field(default_factory=list)
    attention: list[tuple[nn.Module, Tensor]] = field(default_factory=list)
    trace: Trace = field(default_factory=Trace)

    def title(self, unrolled: Unrolled) -> str:
        return self.names[unrolled.cell] + " (backward)" * unrolled.backward


def capture(run: Run, row: Row) -> Activations:
    names = {module: name.removeprefix("stack.").removesuffix(".weights") for name, module in run.head.named_modules()}
    decoding = {part for module in names if isinstance(module, StepDecoder) for part in module.modules()}
    seen = Activations(names, decoding)
    if run.head.normal_form:  # what the model's parts see
        row = {name: run.head.normal_form.normalize(text) for name, text in row.items()}
    inputs, settings = run.tensors([row], {})
    with evaluating(run.head), ExitStack() as hooks:
        outputs = run.head(*inputs, **settings)
        for module in names:
            if isinstance(module, Tokenizer | AttentionWeights):
                hooks.enter_context(module.register_forward_hook(partial(_note, seen)))
        hooks.callback(unroll_log.reset, unroll_log.set(seen.cells))
        seen.trace = run.head.trace(inputs, outputs)
    return seen


def _note(seen: Activations, module: nn.Module, arguments: Any, result: Tokens | Tensor) -> None:
    if isinstance(result, Tensor):
        seen.attention.append((module, result[0]))
        return
    text = "".join(map(chr, result.characters[0].tolist()))
    count = int(result.lengths[0])
    spans = zip(result.starts[0, :count].tolist(), result.ends[0, :count].tolist(), strict=True)
    tokens = [{"token": text[start:end], "start": start, "end": end} for start, end in spans]
    if tokens and tokens not in seen.tokens:
        seen.tokens.append(tokens)
