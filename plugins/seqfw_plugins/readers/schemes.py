"""From a tag on each token to spans of a text, in IOB1, BIO, BIOES, BILOU or BMES."""

import re
from collections.abc import Iterable

TAGGED = ("text", "spans")
"""The kinds of a tagger's fields."""
Span = tuple[int, int, str]

_PREFIXED = re.compile(r"[BIMELSU][-_]\w.*")


def has_prefix(tag: str) -> bool:
    return bool(_PREFIXED.fullmatch(tag))


def join_tokens(tokens: Iterable[tuple[str, str, bool]]) -> tuple[str, list[Span]]:
    """The text and each token's span, from each token's form, its tag, and whether a space follows it."""
    pieces, spans, start = [], [], 0
    for form, tag, spaced in tokens:
        pieces += [form, " " * spaced]
        spans.append((start, start + len(form), tag))
        start += len(form) + spaced
    return "".join(pieces[:-1]), spans


def entities(tokens: Iterable[Span]) -> list[Span]:
    """One rule for every scheme: I, M, E and L extend an open entity of their type, or else open one."""
    spans: list[Span] = []
    open_label = None
    for start, end, tag in tokens:
        prefix, label = tag[0], tag[2:]
        if prefix in "IMEL" and label == open_label:
            spans[-1] = (spans[-1][0], end, label)
        elif prefix != "O":
            spans.append((start, end, label))
        open_label = label if prefix in "BIM" else None
    return spans
