"""What the tasks share that read a text or a pair of texts, or write one."""

from collections.abc import Sequence
from typing import Any

from seqfw.data import Example, Field
from seqfw.tasks import AnswerForm, Description, Joined, Output, Setting, View

TEXTS = (Field("text"), Field("text_pair", optional=True, caption="Second text"))
TEXT_INPUTS = {"text": "text", "text_pair": "text_pair"}

SAMPLES = (
    {"text": "My order came late, but it is lovely.", "text_pair": "The parcel was delayed."},
    {"text": "东西到得很晚，不过质量很好。", "text_pair": "包裹迟到了。"},
)

GENERATED = AnswerForm(
    "pieces", {"text": Joined("pieces"), "score": Output("score")}, [View("text", "text", caption="Generated text")]
)
SETTINGS = (
    Setting("max_length", 0, is_length=True, caption="The most tokens to write"),
    Setting("temperature", 0, caption="0 takes the likeliest token, and more gives more variety"),
    Setting("seed", 0, caption="Another number draws another text"),
    Setting("top_k", 0, caption="Draws from this many of the likeliest tokens; 0 for all"),
    Setting("top_p", 0, 1, caption="Draws from the likeliest tokens that add up to this"),
    Setting("repetition_penalty", 0.01, 100, caption="Above 1, makes repeats less likely"),
)
"""The answer and the settings of the tasks that generate a text."""

Span = Sequence[Any]
"""Its start and end come first."""

_AROUND, _LONGEST_SHOWN = 120, 1500
_STUDENT_BYTES = 8_400_000
_KEY_BYTES = 28
"""What a file spends on finding one n-gram."""
_FEWEST_NGRAMS = 4000


def shortened(text: str, most: int = 300) -> str:
    return text if len(text) <= most else f"{text[:most]}…"


def shown_text(example: Example) -> str:
    """For a table of mistakes."""
    return "\n".join(shortened(example[field.name]) for field in TEXTS if field.name in example)


def marked_text(text: str, gold: Sequence[Span], predicted: Sequence[Span]) -> dict[str, Any]:
    """For such a table: the `text` around some spans, and their `marks` in it."""
    spans = [*predicted, *gold]
    first = max(min(span[0] for span in spans) - _AROUND, 0)
    last = max(span[1] for span in spans) + _AROUND
    if last - first > _LONGEST_SHOWN:
        first = max(spans[0][0] - _AROUND, 0)
        last = min(spans[0][1] + _AROUND, first + _LONGEST_SHOWN)
    before, after = "…" * (first > 0), "…" * (last < len(text))

    def moved(spans: Sequence[Span]) -> list[list[int]]:
        inside = [(max(span[0], first), min(span[1], last)) for span in spans]
        return [[start - first + len(before), end - first + len(before)] for start, end in inside if start < end]

    return {"text": before + text[first:last] + after, "marks": {"gold": moved(gold), "predicted": moved(predicted)}}


def try_a_checkpoint(model: Description, recipe: str) -> str:
    """Advice for a model that started from nothing."""
    return "" if model.sources else f"The recipe {recipe} starts from a public checkpoint, and would likely do better."


def small_vocabulary(teacher: Description) -> dict[str, Any]:
    """Keeps a linear student's file under 10 MB, unless it has very many labels."""
    blocks = 4 if len(teacher.inputs) == 2 else 1  # a pair has four weights for each n-gram and label
    ngrams = _STUDENT_BYTES // (4 * blocks * max(len(teacher.labels), 1) + _KEY_BYTES)
    return {"representation.max_features": max(ngrams // 2, _FEWEST_NGRAMS)}  # of words, and as many of characters
