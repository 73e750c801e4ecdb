"""From a tag on each token to spans of a text, in IOB1, BIO, BIOES, BILOU or BMES."""

import re
from collections import Counter
from collections.abc import Iterable

TAGGED = ("text", "spans")
"""The kinds of a tagger's fields."""
Span = tuple[int, int, str]

_PREFIXED = re.compile(r"[BIMELSU][-_]\w.*")
_SUFFIXED = re.compile(r"(\w.*)[-_]([BIMELSU])")
_UNNAMED = "ENT"


def has_prefix(tag: str) -> bool:
    return bool(_PREFIXED.fullmatch(tag))


def is_entity_tag(tag: str) -> bool:
    return tag == "O" or has_prefix(tag)


def with_prefixes(tags: Counter[str]) -> dict[str, str] | None:
    """Each tag as B-PER is written, where a file's tags mark entities. None, where they are parts of speech."""
    total, others = tags.total(), [tag for tag in tags if tag != "O"]
    marked = sum(count for tag, count in tags.items() if has_prefix(tag))
    if not others or (marked and 2 * (marked + tags["O"]) > total):
        return {tag: tag for tag in tags}
    if all(tag == "o" or (tag[1:2] == "-" and has_prefix(tag.capitalize())) for tag in tags):
        return {tag: tag[0].upper() + tag[1:] for tag in tags}
    suffixed = [found for tag in others if (found := _SUFFIXED.fullmatch(tag))]
    if len(suffixed) == len(others):
        return {"O": "O"} | {found[0]: f"{found[2]}-{found[1]}" for found in suffixed}
    if tags["O"] and set(others) <= set("BIMELSU"):
        return {"O": "O"} | {tag: f"{tag}-{_UNNAMED}" for tag in others}
    if 4 * tags["O"] >= total:  # no part of speech that is called O is so common
        return {"O": "O"} | {tag: f"I-{tag}" for tag in others}
    return None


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
