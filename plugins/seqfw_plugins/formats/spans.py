"""From texts with character spans to examples."""

from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import Any

from seqfw.data import Example, Source
from seqfw_plugins.formats.records import as_offset, as_text
from seqfw_plugins.formats.schemes import Span

Marked = Iterable[tuple[int | str, str, Any]]
"""Each text's line, the text, and its spans as the file has them."""


def spanned_examples(source: Source, fields: tuple[str, ...], marked: Callable[[], Marked]) -> Iterator[Example]:
    """It goes through `marked()` twice, unless `data.offset_unit` is set: first to learn what the offsets count."""
    unit = source.settings.get("offset_unit") or _offset_unit(source, marked())
    for line, text, items in marked():
        if not text.strip():
            source.skip("Rows with no text are left out", line)
            continue
        spans = _parsed(source, items, line)
        if unit == "utf-16":
            spans = from_utf16(text, spans)
        example = {fields[0]: text, fields[1]: tidied(source, text, spans, line), "tagging": "entities", "document": 0}
        yield from source.located(example, line)


def tidied(source: Source, text: str, given: Iterable[Span], line: int | str) -> list[Span]:
    """In order, without outer spaces, and without those that overlap or lie outside the text."""
    trimmed = set()
    for start, end, label in given:
        piece = text[start:end]
        if start < 0 or end > len(text) or start >= end or not piece.strip():
            source.note("Spans that are empty or reach outside their text are left out", line)
            continue
        start += len(piece) - len(piece.lstrip())
        trimmed.add((start, start + len(piece.strip()), label))
    spans: list[Span] = []
    for span in sorted(trimmed, key=lambda span: (span[0], -span[1], span[2])):
        if spans and span[0] < spans[-1][1]:
            source.note("Spans that overlap an earlier or longer one are left out", line)
        else:
            spans.append(span)
    return spans


def from_utf16(text: str, spans: list[Span]) -> list[Span]:
    """An offset that is inside a character or past the end becomes -1."""
    units = accumulate((1 + (character > "\uffff") for character in text), initial=0)
    places = {unit: place for place, unit in enumerate(units)}
    return [(places.get(start, -1), places.get(end, -1), label) for start, end, label in spans]


def _offset_unit(source: Source, marked: Marked) -> str:
    """The two differ after an emoji, which browsers count twice. The one wins whose spans are whole words."""
    only_points = only_units = 0
    first = None
    for line, text, items in marked:
        if max(text, default="") > "\uffff":
            spans = _parsed(source, items, line)
            for as_points, as_units in zip(spans, from_utf16(text, spans), strict=True):
                if as_points != as_units:
                    first = first or line
                    only_points += _fits(text, as_points) and not _fits(text, as_units)
                    only_units += _fits(text, as_units) and not _fits(text, as_points)
    source.take_notes()  # the second pass makes them again
    source.skipped = 0
    if only_units > 4 * only_points:
        return "utf-16"
    if first and only_points <= 4 * only_units:
        source.note("Offsets are read as code points. If they count an emoji twice, set data.offset_unit=utf-16", first)
    return "code-points"


def _fits(text: str, span: Span) -> bool:
    start, end, _ = span
    if not 0 <= start < end <= len(text) or text[start:end] != text[start:end].strip():
        return False
    # Chinese and Japanese, from U+3000 up, have no spaces between their words.
    sides = (text[place - 1 : place + 1] for place in (start, end) if 0 < place < len(text))
    return not any(side.isalnum() and max(side) < "\u3000" for side in sides)


def _parsed(source: Source, items: Any, line: int | str) -> list[Span]:
    spans = []
    for item in items if isinstance(items, list) else [None]:
        if isinstance(item, dict):
            item = [item.get(key, item.get(f"{key}_offset")) for key in ("start", "end", "label")]
        match [*map(as_offset, item[:2]), *item[2:]] if isinstance(item, list) else None:
            case [int(start), int(end), name] if label := as_text(source, name, "label", line).strip():
                spans.append((start, end, label))
            case _:
                form = 'a list of [start, end, label], or of objects with "start", "end" and "label"'
                raise source.error(f"the spans must be {form}.", line)
    return spans
