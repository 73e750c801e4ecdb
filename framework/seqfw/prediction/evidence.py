"""Finds the words that moved an answer, by asking the model again without each one."""

import math
import re
from collections.abc import Callable

from seqfw.errors import SeqfwError
from seqfw.prediction.answers import Answer, AnswerForm, Row
from seqfw.prediction.description import Description

_WORD = re.compile(r"[\u3040-\u30ff\u3400-\u9fff]|[^\s!-/:-@\[-`{-~\u3000-\u30ff\u3400-\u9fff\uff01-\uff20]+|\S")
_MOST_TRIALS = 300
_MOST_CHARACTERS = 2_000_000
"""The trials together read about this much at most, so a long text is cut into passages instead of words."""
_SHOWN = 20


def find_evidence(
    row: Row, answer: Answer, ask: Callable[[list[Row]], list[Answer]], model: Description
) -> list[Answer]:
    """Spans of the first input, the strongest support first. A weight is what the answer loses without the span."""
    measure, name = _measure(model.form, answer), model.inputs[0].name
    text = row[name]
    words = [match.span() for match in _WORD.finditer(text)]
    trials = max(min(_MOST_TRIALS, _MOST_CHARACTERS // (len(text) + 1)), 8)
    size = max(math.ceil(len(words) / trials), 1)
    spans = [(words[first][0], words[first : first + size][-1][1]) for first in range(0, len(words), size)]
    without = ask([row | {name: _without(text, start, end)} for start, end in spans])
    evidence: list[Answer] = [
        {"text": text[start:end], "start": start, "end": end, "weight": measure(answer) - measure(other)}
        for (start, end), other in zip(spans, without, strict=True)
    ]
    strongest = sorted(evidence, key=lambda span: -abs(span["weight"]))[:_SHOWN]
    return sorted(strongest, key=lambda span: -span["weight"])


def _without(text: str, start: int, end: int) -> str:
    before, after = text[:start], text[end:]
    return before + after.removeprefix(" ") if before[-1:] in ("", " ") else before + after


def _measure(form: AnswerForm, answer: Answer) -> Callable[[Answer], float]:
    """The log odds of the answer's likeliest label; or, where the answer is one number, that number."""
    keys = {view.kind: view.key for view in form.views}
    if "bars" in keys:
        scores = answer[keys["bars"]]
        label = max(scores, key=scores.__getitem__)
        return lambda other: _log_odds(other[keys["bars"]], label)
    if "numbers" in keys and isinstance(answer[keys["numbers"]], float):
        return lambda other: float(other[keys["numbers"]])
    raise SeqfwError(
        f"Only a label or a number can be explained, and this model's answers are of the kind '{form.name}'."
    )


def _log_odds(scores: dict[str, float], label: str) -> float:
    # A probability near 1 has few digits left. Where the scores sum to 1, the others' sum has all of them.
    others = sum(score for name, score in scores.items() if name != label)
    against = others if math.isclose(scores[label] + others, 1, abs_tol=1e-5) else 1 - scores[label]
    return math.log(max(scores[label], 1e-30) / max(against, 1e-30))
