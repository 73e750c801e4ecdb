"""The examples that a report lists: answers beside the true ones, and mistakes."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise

from seqfw.tasks.scores import Row
from seqfw.tasks.shortening import WORST, WORST_OF_A_LABEL

_NAMES = {"gold": "true", "predicted": "answered"}
_DRAWN = ("question", "text", "marks", "labels")


@dataclass(frozen=True)
class Card:
    question: str
    pieces: list[tuple[str, list[str]]]
    """The row's text, cut where a mark starts or ends. Each piece has the names of the marks that it is in."""
    facts: Row


@dataclass(frozen=True)
class Listing:
    cards: list[Card]
    more: int
    """How many were left out."""


def total(tables: Mapping[str, list[Row]], table: str) -> int:
    """How many rows it had before it was cut. 0, where that is not known."""
    counts = (row["count"] for row in tables.get("totals", []) if row.get("table") == table and "label" not in row)
    return int(next(counts, 0))


def listing(tables: Mapping[str, list[Row]], table: str) -> Listing:
    rows = tables.get(table, [])[:WORST]
    return Listing([_card(row) for row in rows], max(total(tables, table) - len(rows), 0))


def mistakes_by_label(tables: Mapping[str, list[Row]]) -> dict[str, Listing]:
    """The label with the most mistakes comes first."""
    counts = {row["label"]: row["count"] for row in tables.get("totals", []) if "label" in row}
    cards: dict[str, list[Card]] = {label: [] for label in counts}
    for row in tables.get("mistakes", []):
        for label in row.get("labels", ()):
            if len(cards[label]) < WORST_OF_A_LABEL:
                cards[label].append(_card(row))
    return {label: Listing(cards[label], count - len(cards[label])) for label, count in counts.items()}


def _card(row: Row) -> Card:
    text, marks = str(row.get("text", "")), row.get("marks", {})
    cuts = sorted({0, len(text), *(edge for spans in marks.values() for span in spans for edge in span)})
    pieces = [
        (text[start:end], [name for name, spans in marks.items() if any(a <= start < b for a, b in spans)])
        for start, end in pairwise(cuts)
    ]
    facts = {_NAMES.get(name, name): value for name, value in row.items() if name not in _DRAWN}
    return Card(row.get("question", ""), pieces, facts)
