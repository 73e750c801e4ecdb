"""The kinds of answer that a file of format 1 named."""

from collections.abc import Sequence
from typing import Any

from seqfw.errors import SeqfwError, suggest
from seqfw.prediction import answers
from seqfw.prediction.answers import AnswerForm, View
from seqfw.prediction.description import Setting

RELEASED_SETTINGS = (Setting("max_length", minimum=0, is_length=True),)


def released_form(kind: str, inputs: Sequence[str], labels: Sequence[str]) -> AnswerForm:
    first, last, score = (inputs or [""])[0], (inputs or [""])[-1], answers.Output("score")
    shown: Any = "entities" if any(label.startswith("B-") for label in labels) else "tokens"
    forms: dict[str, Any] = {
        "label": (
            {
                "label": answers.Output("label"),
                "score": answers.ScoreOfLabel("scores", "label"),
                "scores": answers.ByLabel("scores"),
            },
            [View("text", "label"), View("probability", "score"), View("bars", "scores")],
        ),
        "tags": (
            {
                "tokens": answers.Spans(first, "offsets", "length", {"tag": "tags", "score": "confidence"}),
                "entities": answers.MergedSpans(first, "tokens", "B-", "I-"),
            },
            [View(shown, shown, first)],
        ),
        "pieces": ({"text": answers.Joined("pieces"), "score": score}, [View("text", "text")]),
        "span": (
            {
                "text": answers.Excerpt(last, "offsets"),
                "start": answers.Item("offsets", 0),
                "end": answers.Item("offsets", 1),
                "score": score,
            },
            [View("excerpt", "text", last)],
        ),
        "vector": ({}, [View("numbers", "vector")]),
        "series": ({}, [View("rows", "forecast", first)]),
        "raw": ({}, []),
    }
    if kind not in forms:
        raise SeqfwError(f"There is no kind of answer '{kind}'. {suggest(kind, forms)} A `Task` can declare its own.")
    return AnswerForm(kind, *forms[kind])
