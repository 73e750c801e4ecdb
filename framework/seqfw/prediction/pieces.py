"""Answers a long text in overlapping pieces, where the answer is made of its spans. Memory then stays flat."""

from collections.abc import Callable, Iterator

from seqfw.prediction.answers import AnswerForm, MergedSpans, Row, Spans

PIECE, MARGIN = 16_000, 1000
"""In characters. A span is taken from a piece that has the margin on both sides of it."""


def spans_rule(form: AnswerForm) -> Spans | None:
    """The rule that all of the answer comes from, if there is one."""
    rules = [rule for rule in form.keys.values() if not isinstance(rule, MergedSpans)]
    return rules[0] if len(rules) == 1 and isinstance(rules[0], Spans) else None


def in_pieces(rule: Spans, row: Row, compute: Callable[[Row], Row]) -> Row:
    """The outputs that the rule reads, as plain values. `compute` gives those of one input."""
    text = row[rule.input]
    outputs: Row = {name: [] for name in (rule.offsets, *rule.values.values())}
    for start, end in _cuts(text):
        origin = max(start - MARGIN, 0)
        found = compute(row | {rule.input: text[origin : end + MARGIN]})
        covered = outputs[rule.offsets][-1][1] if outputs[rule.offsets] else 0
        for index, (first, last) in enumerate(found[rule.offsets][: found[rule.length]]):
            if max(start, covered) <= origin + first < end:
                outputs[rule.offsets].append([origin + first, origin + last])
                for name in rule.values.values():
                    outputs[name].append(found[name][index])
    return outputs | {rule.length: len(outputs[rule.offsets])}


def _cuts(text: str) -> Iterator[tuple[int, int]]:
    """At a space, where there is one."""
    start = 0
    while start < len(text):
        space = text.rfind(" ", start + PIECE // 2, start + PIECE) if start + PIECE < len(text) else -1
        end = space if space > 0 else start + PIECE
        yield start, end
        start = end
