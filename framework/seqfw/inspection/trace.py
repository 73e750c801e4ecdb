"""Follows one input through a run, as tables and heat maps."""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from seqfw.inspection.activations import Activations, capture
from seqfw.interfaces.run import Run
from seqfw.layers.recurrence import Unrolled
from seqfw.prediction.answers import Row

_SHOWN_UNITS = 4


@dataclass(frozen=True)
class HeatMap:
    title: str
    rows: list[str]
    columns: list[str]
    """Empty where they are a layer's units."""
    values: list[list[float]]


@dataclass
class Traced:
    tables: dict[str, list[Row]] = field(default_factory=dict)
    maps: list[HeatMap] = field(default_factory=list)


@torch.no_grad()
def trace_input(run: Run, row: Row) -> Traced:
    seen = capture(run, row)
    found = Traced({f"tokens {n}".removesuffix(" 1"): tokens for n, tokens in enumerate(seen.tokens, 1)})
    for unrolled in seen.cells:
        _add_cell(found, seen, unrolled)
    for module, weights in seen.attention:
        _add_attention(found, seen, module, weights)
    for title, table in seen.trace.tables.items():
        if table:
            found.tables[title] = table
            name, *others = table[0]
            if numbers := [key for key in others if isinstance(table[0][key], float)]:
                values = [[line[key] for key in numbers] for line in table]
                found.maps.append(HeatMap(title, [str(line[name]) for line in table], numbers, values))
    return found


def _add_cell(found: Traced, seen: Activations, unrolled: Unrolled) -> None:
    cell, state, steps = unrolled.cell, unrolled.state, []
    for x in unrolled.x.unbind(1):
        gates = cell.gates(x, state)
        output, state = cell(x, state)
        later = {f"state {number}": part for number, part in enumerate(state[1:], 2) if part.shape == output.shape}
        steps.append({"state": output} | later | gates)
    labels = _labels(seen, len(steps), cell in seen.decoding)[:: -1 if unrolled.backward else 1]
    title = _unused(found, seen.title(unrolled))
    found.tables[title] = [
        {"token": label, "state": " ".join(f"{value:+.2f}" for value in step["state"][0, :_SHOWN_UNITS]) + " …"}
        | {"its norm": float(step["state"].norm())}
        | {f"mean {name}": float(values.mean()) for name, values in step.items() if name != "state"}
        for label, step in zip(labels, steps, strict=True)
    ]
    for name in steps[0]:
        found.maps.append(HeatMap(f"{title}: {name}", labels, [], [step[name][0].tolist() for step in steps]))


def _add_attention(found: Traced, seen: Activations, module: nn.Module, weights: Tensor) -> None:
    weights = weights.mean(0) if weights.dim() == 3 else weights  # over the heads
    rows = _labels(seen, len(weights), module in seen.decoding)
    latest = weights[:, -len(rows) :]
    if module in seen.decoding and len(rows) <= weights.shape[1] and not latest.triu(1).any() and latest[0, 0] > 0.999:
        weights, columns = latest, rows  # causal self-attention, less the empty part of its cache
    else:
        columns = _labels(seen, weights.shape[1], False)
    title = _unused(found, f"attention in {seen.names[module]}")
    found.tables[title] = []
    for label, row in zip(rows, weights, strict=True):
        best = row.topk(min(3, len(columns))).indices.tolist()
        ranked = {str(rank): f"{columns[index]} {row[index]:.0%}" for rank, index in enumerate(best, 1)}
        found.tables[title].append({"token": label, **ranked})
    found.maps.append(HeatMap(title, rows, columns, weights.tolist()))


def _labels(seen: Activations, count: int, decoding: bool) -> list[str]:
    """The tokens of a sequence that is `count` long; or, where none fits, its positions."""
    texts = [[token["token"] for token in tokens] for tokens in seen.tokens]
    marked = [["<start>", *text, "<end>"] for text in texts]
    candidates = [list(seen.trace.steps)] * decoding + texts + marked
    if len(texts) > 1:
        candidates.append([*marked[0], *texts[1], "<end>"])
    return next((labels for labels in candidates if len(labels) == count), [str(i + 1) for i in range(count)])


def _unused(found: Traced, title: str) -> str:
    """A part runs more than once where a long text is read in windows."""
    before = sum(other.partition(" #")[0] == title for other in found.tables)
    return f"{title} #{before + 1}" if before else title
