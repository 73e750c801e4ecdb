"""Answers a long text in overlapping pieces, where the answer is made of its spans. Memory then stays flat."""

from collections import Counter
from collections.abc import Callable, Iterator

import numpy as np

from seqfw.prediction.answers import FLAGS, AnswerForm, ByLabel, MergedSpans, Output, Row, ScoreOfLabel, Spans

PIECE, MARGIN = 16_000, 1000
"""In characters. A span is taken from a piece that has the margin on both sides of it."""


def divisible_input(form: AnswerForm) -> str | None:
    """The input that may be read in pieces: the answer holds spans of it, and at most a label with its scores."""
    rules = [rule for rule in form.keys.values() if not isinstance(rule, Spans | MergedSpans)]
    if label := _label_rule(form):
        rules = [rule for rule in rules if rule not in (label, Output(label.label), ByLabel(label.scores))]
    inputs = {rule.input for rule in form.keys.values() if isinstance(rule, Spans)}
    return inputs.pop() if len(inputs) == 1 and not rules else None


def in_pieces(form: AnswerForm, row: Row, compute: Callable[[Row], Row]) -> Row:
    """The outputs that the form reads, as plain values. `compute` gives those of one input."""
    rules = [rule for rule in form.keys.values() if isinstance(rule, Spans)]
    text, label = row[rules[0].input], _label_rule(form)
    spans: list[list[Row]] = [[] for _ in rules]
    votes = []
    outputs: Row = {}
    for start, end in _cuts(text):
        origin = _origin(max(start - MARGIN, 0), spans)
        found = compute(row | {rules[0].input: text[origin : end + MARGIN]})
        for rule, kept in zip(rules, spans, strict=True):
            for index, (first, last) in enumerate(found[rule.offsets][: found[rule.length]]):
                if start < origin + last and origin + first < end:
                    values = {name: found[name][index] for name in rule.values.values()}
                    _keep(kept, origin + first, origin + last, values)
        if label:
            votes.append((found[label.label], found[label.scores], len(text[start:end])))
        outputs |= {name: outputs.get(name) or found[name] for name in FLAGS if name in found}
    for rule, kept in zip(rules, spans, strict=True):
        outputs |= {name: [span["values"][name] for span in kept] for name in rule.values.values()}
        outputs |= {rule.offsets: [[span["start"], span["end"]] for span in kept], rule.length: len(kept)}
    if label:
        outputs[label.label], outputs[label.scores] = _majority(votes)
    return outputs


def _label_rule(form: AnswerForm) -> ScoreOfLabel | None:
    return next((rule for rule in form.keys.values() if isinstance(rule, ScoreOfLabel)), None)


def _origin(place: int, spans: list[list[Row]]) -> int:
    """Moves a piece's start out of any span that is known there, so that the piece sees none cut in two."""
    covering = (span["start"] for kept in spans for span in kept[-2 * MARGIN :] if span["start"] < place < span["end"])
    return max(min(covering, default=place), place - MARGIN)


def _keep(kept: list[Row], start: int, end: int, values: Row) -> None:
    """A span that overlaps the one before is that span as the next piece sees it, and may see more of."""
    if kept and start < kept[-1]["end"]:
        kept[-1]["end"] = max(kept[-1]["end"], end)
    else:
        kept.append({"start": start, "end": end, "values": values})


def _majority(votes: list[tuple[str | int, list[float], int]]) -> tuple[str | int, list[float]]:
    """The label that most of the text gets, and the mean scores of the pieces that get it."""
    characters = Counter[str | int]()
    for label, _, size in votes:
        characters[label] += size
    [(winner, _)] = characters.most_common(1)
    scores, sizes = zip(*((scores, size) for label, scores, size in votes if label == winner), strict=True)
    return winner, np.average(scores, axis=0, weights=sizes).tolist()


def _cuts(text: str) -> Iterator[tuple[int, int]]:
    """At a space, where there is one."""
    start = 0
    while start < len(text):
        space = text.rfind(" ", start + PIECE // 2, start + PIECE) if start + PIECE < len(text) else -1
        end = space if space > 0 else start + PIECE
        yield start, end
        start = end
