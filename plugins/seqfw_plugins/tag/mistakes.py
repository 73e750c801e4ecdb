"""The four ways in which a tagger gets an entity wrong."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from seqfw.data import Example
from seqfw.tasks import Answer
from seqfw_plugins.parts.metrics import answer_row, surest_first
from seqfw_plugins.parts.texts import Span, marked_text

NOTHING = "(none)"
KINDS = ("missed", "spurious", "wrong type", "wrong boundary")

Mistake = dict[str, Any]


def entity_mistakes(example: Example, answer: Answer) -> Iterator[Mistake]:
    """A true entity that overlaps a found one is not missed: it is the truth of that one's mistake."""
    text, gold = example["text"], [tuple(span) for span in example["spans"]]
    found = {(entity["start"], entity["end"], entity["label"]): entity["score"] for entity in answer["entities"]}
    unfound = [span for span in gold if span not in found]

    def mistake(kind: str, truths: list[Span], guesses: list[Span], score: float) -> Mistake:
        is_boundary = kind == "wrong boundary"
        sides = [
            "; ".join(f"{label}: {text[start:end]}" if is_boundary else label for start, end, label in side)
            for side in (truths, guesses)
        ]
        labels = sorted({label for _, _, label in truths + guesses})
        row = answer_row(example, "", sides[0] or NOTHING, sides[1] or NOTHING, score=score, labels=labels)
        return {"kind": kind} | row | marked_text(text, truths, guesses)

    for span in sorted(found.keys() - gold):
        touched: list[Span] = [true for true in unfound if _overlap(true, span)]
        if not touched:
            yield mistake("spurious", [], [span], found[span])
        elif touched[0][:2] == span[:2]:
            yield mistake("wrong type", touched[:1], [span], found[span])
        else:
            yield mistake("wrong boundary", touched, [span], found[span])
    for span in unfound:
        if not any(_overlap(span, other) for other in found):
            scores = (token["score"] for token in answer.get("tokens", ()) if span[0] <= token["start"] < span[1])
            yield mistake("missed", [span], [], min(scores, default=0.0))


def mistake_tables(mistakes: Sequence[Mistake]) -> dict[str, list[Mistake]]:
    counts = Counter(mistake["kind"] for mistake in mistakes)
    by_kind = [surest_first([row for row in mistakes if row["kind"] == kind]) for kind in KINDS]
    return {
        "kinds_of_mistake": [{"kind": kind, "count": counts[kind]} for kind in KINDS],
        "mistakes": in_turns(*by_kind),
    }


def in_turns(*lists: list[Mistake]) -> list[Mistake]:
    """So that the first few mistakes are of every kind."""
    return [row for rows in zip_longest(*lists) for row in rows if row]


def _overlap(first: tuple[Any, ...], second: tuple[Any, ...]) -> bool:
    return bool(first[0] < second[1] and second[0] < first[1])
