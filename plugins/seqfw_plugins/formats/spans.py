"""From texts with character spans to examples."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate
from typing import Any

from seqfw.data import Example, Source, line_of
from seqfw_plugins.formats.columns import complete_examples
from seqfw_plugins.formats.marks import looks_mistyped, unmark
from seqfw_plugins.formats.records import as_offset, as_text
from seqfw_plugins.formats.schemes import Span

Rows = Iterable[tuple[int | str, list[Any]]]
"""Each row's line, and each field's value. Texts are not stripped, and spans are as the file has them."""
_ASTRAL = re.compile(r"[\U00010000-\U0010ffff]|\\u[dD][89abAB]")
_ITEM_KEYS = (("start", "start_offset"), ("end", "end_offset"), ("label", "labels", "entity", "type"))


def fits_records(source: Source, fields: tuple[str, ...]) -> bool:
    """Whether the fields are plain values, but for the spans of their one text."""
    kinds = source.kinds(fields)
    return "series" not in kinds and ("spans" not in kinds or kinds.count("spans") == kinds.count("text") == 1)


def without_spans(source: Source, fields: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(field for field, kind in zip(fields, source.kinds(fields), strict=True) if kind != "spans")


def spanned_examples(
    source: Source, fields: tuple[str, ...], rows: Callable[[], Rows], typed: bool = False
) -> Iterator[Example]:
    """As `complete_examples`, where a field may hold spans. Those that were `typed` as marks count code points.

    For others, it first goes through `rows()` to learn what the offsets count, unless `data.offset_unit` says.
    """
    kinds = source.kinds(fields)
    if "spans" not in kinds:
        yield from complete_examples(source, fields, ((line, _stripped(row)) for line, row in rows()))
        return
    at, text_at = kinds.index("spans"), kinds.index("text")
    marked = ((line, row[text_at], row[at]) for line, row in rows())
    unit = "" if typed or source.model else source.settings.get("offset_unit") or _offset_unit(source, marked)

    def with_spans(line: int | str, row: list[Any]) -> tuple[int | str, list[Any]]:
        text, values = row[text_at], _stripped(row)
        spans = [] if source.model else row[at] if typed else _parsed(source, row[at], line)
        values[at] = tidied(source, text, from_utf16(text, spans) if unit == "utf-16" else spans, line)
        values[text_at] = values[text_at] and text
        return line, values

    counts, lines = Counter[str](), dict[str, int | str]()
    for example in complete_examples(source, fields, (with_spans(*row) for row in rows())):
        for *_, name in example[fields[at]]:
            counts[name] += 1
            lines[name] = line_of(example) or ""
        yield example | {"tagging": "entities", "document": 0}
    if not counts and not source.model:
        source.note("No text has an entity. Mark them as in Fly to [Paris](city)", "the whole file")
    for name in counts:
        if counts[name] == 1 < counts.total():
            source.note(f"The type '{name}' has one example. Check its spelling, or add more", lines[name])


def unmarked(source: Source, marked: str, line: int | str) -> tuple[str, list[Span]]:
    if looks_mistyped(marked):
        source.note(r"What looks like a mistyped mark stays text. Write [Paris](city), or \[ for a bracket", line)
    return unmark(marked)


def _stripped(row: list[Any]) -> list[Any]:
    return [value.strip() if isinstance(value, str) else value for value in row]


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


def _offset_unit(source: Source, marked: Iterable[tuple[int | str, str, Any]]) -> str:
    """The two differ after an emoji, which browsers count twice. The one wins whose spans are whole words."""
    if not source.is_binary() and not any(_ASTRAL.search(line) for _, line in source.numbered()):
        return "code-points"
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
            if item.get("answer") in ("reject", "ignore"):
                source.note("Spans that were rejected or ignored in Prodigy are left out", line)
                continue
            item = [next((item[key] for key in keys if key in item), None) for keys in _ITEM_KEYS]
        match [*map(as_offset, item[:2]), *item[2:]] if isinstance(item, list) else None:
            case [int(start), int(end), name] if label := as_text(source, name, "label", line).strip():
                spans.append((start, end, label))
            case _:
                form = 'a list of [start, end, label], or of objects with "start", "end" and "label"'
                raise source.error(f"the spans must be {form}.", line)
    return spans
