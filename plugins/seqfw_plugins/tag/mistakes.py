"""The four ways in which a tagger gets an entity wrong."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from seqfw.data import Example, place_of
from seqfw.tasks import Answer
from seqfw_plugins.parts.metrics import most_confident

NOTHING = "(none)"
KINDS = ("missed", "spurious", "wrong type", "wrong boundary")
_SHOWN, _AROUND = 8, 120
"""The mistakes of each kind, and the most characters on each side of one."""

Mistake = dict[str, Any]


def entity_mistakes(example: Example, answer: Answer) -> Iterator[Mistake]:
    """A true entity that overlaps a found one is not missed: it is the truth of that one's mistake."""
    text, gold = example["text"], [tuple(span) for span in example["spans"]]
    found = {(entity["start"], entity["end"], entity["label"]): entity["score"] for entity in answer["entities"]}
    unfound = [span for span in gold if span not in found]

    def mistake(kind: str, span: tuple[Any, ...], truth: str, predicted: str, score: float) -> Mistake:
        row = {"kind": kind, "text": in_sentence(text, *span[:2]), "gold": truth, "predicted": predicted}
        return row | {"score": score, "place": place_of(example)}

    for span in sorted(found.keys() - gold):
        touched = [true for true in unfound if _overlap(true, span)]
        if not touched:
            yield mistake("spurious", span, NOTHING, span[2], found[span])
        elif touched[0][:2] == span[:2]:
            yield mistake("wrong type", span, touched[0][2], span[2], found[span])
        else:
            truth = "; ".join(f"{label}: {text[start:end]}" for start, end, label in touched)
            yield mistake("wrong boundary", span, truth, f"{span[2]}: {text[span[0] : span[1]]}", found[span])
    for span in unfound:
        if not any(_overlap(span, other) for other in found):
            scores = (token["score"] for token in answer.get("tokens", ()) if span[0] <= token["start"] < span[1])
            yield mistake("missed", span, span[2], NOTHING, min(scores, default=0.0))


def mistake_tables(mistakes: Sequence[Mistake]) -> dict[str, list[Mistake]]:
    counts = Counter(mistake["kind"] for mistake in mistakes)
    surest = [row for kind in KINDS for row in most_confident([m for m in mistakes if m["kind"] == kind])[:_SHOWN]]
    return {"kinds_of_mistake": [{"kind": kind, "count": counts[kind]} for kind in KINDS], "mistakes": surest}


def in_sentence(text: str, start: int, end: int) -> str:
    return f"{text[max(start - _AROUND, 0) : start]}[{text[start:end]}]{text[end : end + _AROUND]}"


def _overlap(first: tuple[Any, ...], second: tuple[Any, ...]) -> bool:
    return bool(first[0] < second[1] and second[0] < first[1])
